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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from stc_core.errors import StcError
from stc_core.threads import map_threads

FORMAT = 1
MANIFEST = "manifest.json"
DERIVED = "derived"  # a build's subfolder of parts that can be made again from it
ALWAYS_VERIFIED_BYTES = 256 << 20  # in a larger part, only the files written to since are verified on opening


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
    checksums: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # each file's, and when it was written
    replaced: Mapping[str, np.ndarray] = field(default_factory=dict)  # arrays that stand in for their files

    def array(self, name: str) -> np.ndarray:
        return self.replaced[name] if name in self.replaced else map_array(self.folder, name)

    def changed_files(self, thorough: bool = True) -> list[str]:
        """Those whose bytes are no longer what was written."""
        stats = {name: (self.folder / name).stat() for name in self.checksums}
        thorough = thorough or sum(stat.st_size for stat in stats.values()) <= ALWAYS_VERIFIED_BYTES
        names = [name for name, (_, time) in self.checksums.items() if thorough or stats[name].st_mtime_ns != time]
        found = map_threads(_checksum, [self.folder / name for name in names])
        return [name for name, checksum in zip(names, found, strict=True) if checksum != self.checksums[name][0]]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]


def map_array(folder: Path, name: str) -> np.ndarray:
    # A plain view: np.memmap's own indexing is several times slower.
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def map_arrays(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: map_array(folder, path.stem) for path in folder.iterdir() if path.suffix == ".npy"}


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
    for each in map_threads(_sha256, sorted(files)):
        digest.update(each)
    return digest.hexdigest()[:16]


def _sha256(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def open_part(home: Path, cure: str, verify: bool = False) -> Part:
    """Open a part and check its files' sizes, or to `verify` it their bytes. `cure` is the command that rebuilds it."""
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
        part = Part(
            folder, manifest["fingerprint"], manifest["built_from"], manifest["facts"], manifest.get("checksums", {})
        )
        damaged = [name for name, size in manifest["files"].items() if _size(folder / name) != size]
        if verify and not damaged:
            damaged = part.changed_files(thorough=False)
    except FileNotFoundError:
        return open_part(home, cure, verify)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedPartError(f"{path} is damaged: run `{cure}`.") from None
    if damaged and path.read_bytes() != written:  # rebuilt while we looked
        return open_part(home, cure, verify)
    if damaged:
        raise DamagedPartError(f"{folder / damaged[0]} is missing, cut short or changed: run `{cure}`.")
    return part


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def build_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and folder / DERIVED not in path.parents)


class Build:
    """A folder being filled. It is thrown away unless `commit` is called."""

    def __init__(self, home: Path) -> None:
        self.folder = home / f"build-{secrets.token_hex(4)}"
        self.folder.mkdir()

    def files(self) -> list[Path]:
        return build_files(self.folder)

    def commit(self, facts: Mapping[str, Any], built_from: Mapping[str, str], digest: str | None = None) -> None:
        files = self.files()
        names = [path.relative_to(self.folder).as_posix() for path in files]

        def sealed(path: Path) -> tuple[str, int]:
            _sync(path)
            return _checksum(path), path.stat().st_mtime_ns

        manifest = {
            "format": FORMAT,
            "build": self.folder.name,
            "fingerprint": digest or fingerprint(files, facts),
            "built_from": built_from,
            "files": {name: path.stat().st_size for name, path in zip(names, files, strict=True)},
            "checksums": dict(zip(names, map_threads(sealed, files), strict=True)),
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
