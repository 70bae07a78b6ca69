"""The one rule for the files that users name: an output replaces only its own kind of file, and never an input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from stc_core.errors import StcError
from stc_core.parts import replace_file

File = str | PathLike[str]
_HEAD = 4096  # bytes


@dataclass(frozen=True)
class OutputKind:
    name: str  # completes "is not ...", as in "a run file"
    recognises: Callable[[Path], object]  # true for a file of this kind; raising StcError counts as false


def marked(name: str, mark: bytes) -> OutputKind:
    """The kind whose files hold `mark` near their start."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(_HEAD)

    return OutputKind(name, recognises)


def check_output(path: File, kind: OutputKind, inputs: Iterable[File | None] = ()) -> Path:
    """Refuse a path that must not be replaced. Call it before any long work; `write_output` checks again."""
    path = Path(path)
    folder = next(parent for parent in path.absolute().parents if parent.exists()) if path.name else path
    if not folder.is_dir():
        raise StcError(f"{folder} is a file, not a folder; give the output another name")
    if not path.exists():
        return path
    if not path.is_file():
        raise StcError(f"{path} is a folder or a device; name a file for the output")
    if any(given is not None and Path(given).exists() and path.samefile(given) for given in inputs):
        raise StcError(f"{path} is also an input; give the output another name")
    try:
        replaceable = path.stat().st_size == 0 or kind.recognises(path)
    except StcError:
        replaceable = False
    if not replaceable:
        raise StcError(f"{path} exists and is not {kind.name}; give the output another name, or move that file away")
    return path


def write_output(path: File, content: str | bytes, kind: OutputKind, inputs: Iterable[File | None] = ()) -> Path:
    """Write all of `content` or nothing, making the folder if need be. Text is written as UTF-8."""
    target = check_output(path, kind, inputs).resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    with replace_file(target) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(path)
