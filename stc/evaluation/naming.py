"""Which file a run goes into. A team has five retrieval and five generation slots."""

import re
from pathlib import Path

from stc_core.errors import StcError
from stc_core.progress import log

_TEAM = r"[^-/\\\s]+"
_SLOT = re.compile(r"[RG][1-5]")
RUN_NAME = re.compile(rf"{_TEAM}-C-(?P<kind>[RG])[1-5]")
SYSDESC = re.compile(r"<SYSDESC>(.*)</SYSDESC>")
_SYSTEM = re.compile(r"([^\s:(]+(?:\(.*?\))?): .*\.")


def system_of(description: str) -> str | None:
    """The name with which stc opens a SYSDESC."""
    return match[1] if (match := _SYSTEM.fullmatch(description)) else None


def shown_name(run_name: str, system: str | None) -> str:
    """A run is shown by its system, unless its name says that already (Us-C-R2) or was the user's own choice."""
    if system is None or (run_name.endswith(f"-C-{system}") and _SLOT.fullmatch(system)):
        return run_name
    return system if re.match(f"{_TEAM}-C-", run_name) else run_name


def check_team(team: str) -> None:
    if not re.fullmatch(_TEAM, team):
        raise StcError(f"team {team!r}: a team's name holds no '-', '/' or space; give another with --team")


def choose_path(folder: Path, team: str, system: str, kind: str, name: str | None) -> Path:
    """`kind` is R or G. Only an explicit `name` replaces another system's file."""
    check_team(team)
    if folder.is_file():
        raise StcError(f"{folder} is a file; give --out a folder for the run files")
    if name is not None:
        return folder / f"{_named(team, kind, name.removesuffix('.txt'))}.txt"
    if _SLOT.fullmatch(system):
        slots = [system]
    else:  # from the far end, which the numbered systems claim last
        slots = [f"{kind}{number}" for number in range(5, 0, -1)] + [re.sub(r"[^\w.=+-]+", "_", system).strip("_")]
    paths = [folder / f"{team}-C-{slot}.txt" for slot in slots]
    usable = [path for path in paths if _written_by(system, path)] or [path for path in paths if not path.exists()]
    if not usable:
        raise StcError(f"{paths[-1]} holds another system's run; move it away, or choose a slot with --name")
    if not RUN_NAME.fullmatch(usable[0].stem):
        log.warning(f"All five {kind} slots are taken: {usable[0].name} can be scored, but not submitted")
    return usable[0]


def _named(team: str, kind: str, name: str) -> str:
    if not re.fullmatch(r"[^/\\\s]+", name):
        raise StcError(f"run name {name!r}: give a slot such as R4, or a name without spaces and slashes")
    stem = f"{team}-C-{name}" if _SLOT.fullmatch(name) else name
    if kind == "G" and (slot := RUN_NAME.fullmatch(stem)) and slot["kind"] == "R":
        raise StcError(f"run name {name!r}: this run holds generated replies; use G1 to G5, or --no-generate")
    return stem


def _written_by(system: str, path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline().startswith(f"<SYSDESC>{system}: ".encode())
