"""Saving folders safely.

A part is `<name>/manifest.json` and the build folder that it names. A new build is written beside the old one and
becomes the part when one rename replaces the manifest, so a reader sees the old part or the new, never a mixture.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stc_core.errors import StcError

FORMAT = 1
MANIFEST = "manifest.json"


class MissingPartError(StcError):
    """The part was never built."""


class DamagedPartError(StcError):
    """The part's files are not as they were written."""


@dataclass(frozen=True)
class Part:
    folder: Path
    fingerprint: str
    built_from: Mapping[str, str]  # the fingerprints of other parts
    facts: Mapping[str, Any]

    def array(self, name: str) -> np.ndarray:
        return map_array(self.folder, name)


def map_array(folder: Path, name: str) -> np.ndarray:
    # A plain view: np.memmap's own indexing is several times slower.
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends well."""
    temporary = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield temporary
        _sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def fingerprint(files: Iterable[Path], settings: Any = None) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for path in sorted(files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def open_part(home: Path, cure: str) -> Part:
    """Open a part and check that its files are whole. `cure` is the command that would rebuild it."""
    path = home / MANIFEST
    try:
        written = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise MissingPartError(f"{home.parent} has no {home.name}: run `{cure}`.") from None
    try:
        manifest = json.loads(written)
        if manifest["format"] > FORMAT:
            raise StcError(f"{path} has format {manifest['format']}, and this stc reads up to {FORMAT}: upgrade stc.")
        folder = home / Path(manifest["build"]).name
        part = Part(folder, manifest["fingerprint"], manifest["built_from"], manifest["facts"])
        damaged = [name for name, size in manifest["files"].items() if _size(folder / name) != size]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedPartError(f"{path} is damaged: run `{cure}`.") from None
    if damaged and path.read_bytes() != written:  # rebuilt while we looked
        return open_part(home, cure)
    if damaged:
        raise DamagedPartError(f"{folder / damaged[0]} is missing or cut short: run `{cure}`.")
    return part


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


class Build:
    """A folder being filled. It is thrown away unless `commit` is called."""

    def __init__(self, home: Path) -> None:
        self.folder = home / f"build-{secrets.token_hex(4)}"
        self.folder.mkdir()

    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    def commit(self, facts: Mapping[str, Any], built_from: Mapping[str, str], digest: str | None = None) -> None:
        files = self.files()
        for path in files:
            _sync(path)
        manifest = {
            "format": FORMAT,
            "build": self.folder.name,
            "fingerprint": digest or fingerprint(files, facts),
            "built_from": built_from,
            "files": {path.relative_to(self.folder).as_posix(): path.stat().st_size for path in files},
            "facts": facts,
        }
        with replace_file(self.folder.parent / MANIFEST) as temporary:
            temporary.write_text(json.dumps(manifest, ensure_ascii=False, indent=1), encoding="utf-8")


@contextmanager
def building(home: Path) -> Iterator[Build]:
    """Hold a part's write lock and yield a new build. Builds that the manifest does not name are removed."""
    from filelock import FileLock, Timeout

    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(home / ".lock").acquire(blocking=False)
    except Timeout:
        raise StcError(f"Another stc process is writing {home}: wait until it has finished.") from None
    with lock:
        with suppress(MissingPartError, DamagedPartError):
            open_part(home, "")  # never write over a later format
        _remove_unused_builds(home)
        try:
            yield Build(home)
        finally:
            _remove_unused_builds(home)


def _remove_unused_builds(home: Path) -> None:
    path = home / MANIFEST
    manifest = path.read_bytes() if path.exists() else b""
    for folder in home.glob("build-" + "[0-9a-f]" * 8):
        if folder.name.encode() not in manifest:
            shutil.rmtree(folder, ignore_errors=True)
