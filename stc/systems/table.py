"""The table of systems and the table of parts."""

from stc.systems import dialogue, generation, ranking, retrieval
from stc.systems.rows import PartKind, System
from stc_core.errors import StcError

_FAMILIES = (retrieval, ranking, generation, dialogue)
SYSTEMS: dict[str, System] = {system.name: system for family in _FAMILIES for system in family.SYSTEMS}
PARTS: dict[str, PartKind] = {part.name: part for family in _FAMILIES for part in family.PARTS}


def find_system(name: str) -> System:
    """By its name, in any letter case."""
    for system in SYSTEMS.values():
        if system.name.lower() == name.lower():
            return system
    raise StcError(f"There is no system {name!r}: choose from {', '.join(SYSTEMS)}.")


def trained_by(part: str) -> str:
    """The name to give `stc train` to have a part trained."""
    owners = [system.name for system in SYSTEMS.values() if system.parts[-1:] == (part,)]
    return owners[0] if owners else part
