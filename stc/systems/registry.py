"""The built-in systems and parts, and how a system's name is read."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from stc.systems import dialogue, generation, hybrid, llm, ranking, retrieval, screening
from stc.systems.custom import System, load_system, spec_of
from stc.systems.spec import DerivedKind, PartKind, Spec
from stc_core.errors import StcError
from stc_core.settings import changed, declared

DEFAULT = "hybrid"
_FAMILIES = (retrieval, ranking, hybrid, generation, dialogue, llm)
SYSTEMS: dict[str, Spec] = {system.name: system for family in _FAMILIES for system in family.SYSTEMS}
PARTS: dict[str, PartKind] = {part.name: part for family in _FAMILIES for part in family.PARTS}
DERIVED: dict[str, DerivedKind] = {
    kind.name: kind for family in (ranking, hybrid, screening) for kind in family.DERIVED
}

SystemLike = str | System | Spec | None
_CALL = re.compile(r"([\w-]+)\s*(?:\((.*)\))?", re.DOTALL)
_SETTING = re.compile(r"""\s*([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,]*?))\s*(?:,|$)""")


def find_system(system: SystemLike) -> Spec:
    """A System; a name in any letter case, with settings or without; `file.py:name`; or `package.module:name`."""
    if isinstance(system, Spec):
        return system
    if isinstance(system, System):
        return spec_of(system, find_system(system.over) if system.over else None)
    if not isinstance(system, str | None):
        raise StcError(f"A system is a name or a stc.System, not {system!r:.60}: try stc.System(name, score=function).")
    own = own_system(system)
    return find_system(own) if isinstance(own, System) else _built_in((system or DEFAULT).strip())


def own_system(system: SystemLike) -> SystemLike:
    """The System that `file.py:name` or `package.module:name` refers to; anything else as it is."""
    refers = isinstance(system, str) and ":" in system and not _CALL.fullmatch(system.strip())
    return load_system(str(system).strip()) if refers else system


def find_systems(systems: Sequence[SystemLike] | None) -> list[Spec]:
    """Each once; the default if none is named."""
    specs: dict[str, Spec] = {}
    for spec in map(find_system, systems or [None]):
        if specs.setdefault(spec.name, spec) != spec:
            raise StcError(f"Two of these systems are called {spec.name}: give each a name of its own.")
    return list(specs.values())


@lru_cache(256)
def _built_in(text: str) -> Spec:
    call = _CALL.fullmatch(text)
    spec = call and next((spec for spec in SYSTEMS.values() if spec.name.lower() == call[1].lower()), None)
    if not call or not spec:
        raise StcError(f"There is no system {text!r}: choose from {', '.join(SYSTEMS)}, or give file.py:name.")
    if not (given := (call[2] or "").strip()):
        return spec
    if _SETTING.sub("", given):
        raise StcError(f"{text}: write settings as in R2(k1=0.9, b=0.4).")
    texts = {name.replace("-", "_"): "".join(values) for name, *values in _SETTING.findall(given)}
    hints = {name: hint for name, (hint, _) in declared(type(spec.settings)).items()}  # type: ignore[arg-type]
    values = {
        name: text if hints.get(name) in (str, str | None) else setting_value(text) for name, text in texts.items()
    }
    name = f"{spec.name}({', '.join(f'{name}={text}' for name, text in texts.items())})"
    return replace(spec, name=name, settings=changed(spec.settings, values, f"{spec.name} setting"))


def setting_value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text


def trained_by(part: str) -> str:
    """The name to give `stc train` to have a part trained."""
    owners = [spec.name for spec in SYSTEMS.values() if (spec.parts + spec.adapts)[-1:] == (part,)]
    return owners[0] if owners else part
