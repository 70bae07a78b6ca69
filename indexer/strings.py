"""Many strings as one run of UTF-8, each ended by a line feed: compact on disk, and quick to hand to a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np

from stc_core.parts import map_array, save_arrays
from stc_core.ragged import Ragged, offsets_of

LINE_FEED = 10
INNER_BREAK = 0xFF  # stands for a line feed inside a string: UTF-8 never uses this byte


@dataclass(frozen=True, eq=False)
class Strings:
    lines: Ragged  # uint8

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Strings":
        data = "\n".join([*texts, ""]).encode(errors="ignore")
        if data.count(b"\n") > len(texts):
            lines = [text.encode(errors="ignore").replace(b"\n", b"%c" % INNER_BREAK) for text in texts]
            data = b"\n".join([*lines, b""])
        return cls.of_lines(data)

    @classmethod
    def of_lines(cls, data: bytes) -> "Strings":
        values = np.frombuffer(data, np.uint8)
        return cls(Ragged(values, np.concatenate([[0], (values == LINE_FEED).nonzero()[0] + 1])))

    @classmethod
    def open(cls, folder: Path, name: str) -> "Strings":
        offsets = map_array(folder, f"{name}.offsets")
        path = folder / f"{name}.utf8"
        values = np.asarray(np.memmap(path, np.uint8, "r")) if offsets[-1] else np.empty(0, np.uint8)
        return cls(Ragged(values, offsets))

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> list[str]:
        return _decoded(gather(self.lines.values, self.lines.offsets, np.array(rows, np.int64)))

    def span(self, start: int, stop: int) -> list[str]:
        return _decoded(self.lines.span(start, stop).values)


@numba.njit(cache=True, nogil=True)
def gather(values: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those rows' values, one after another. Unlike `Ragged.take`, it needs no index a value."""
    size = 0
    for row in rows:
        if not (0 <= row < len(offsets) - 1 and 0 <= offsets[row] <= offsets[row + 1] <= len(values)):
            raise IndexError("a row lies outside its array")
        size += offsets[row + 1] - offsets[row]
    gathered, at = np.empty(size, values.dtype), np.uint64(0)
    for row in rows:
        for place in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            gathered[at] = values[place]
            at += np.uint64(1)
    return gathered


def _decoded(lines: np.ndarray) -> list[str]:
    data = lines.tobytes()
    if INNER_BREAK in data:
        return [line.replace(b"%c" % INNER_BREAK, b"\n").decode() for line in data.split(b"\n")[:-1]]
    return data.decode().split("\n")[:-1]


class StringsWriter:
    """Streams strings to the files that `Strings.open` maps."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self._path = folder / f"{name}.utf8"
        self._path.touch()
        self._lengths = [np.empty(0, np.int32)]

    def append(self, strings: Strings, keep: np.ndarray | None = None) -> None:
        values, lengths = strings.lines.values, strings.lines.lengths.astype(np.int32)
        if keep is not None:
            values, lengths = gather(values, strings.lines.offsets, keep.nonzero()[0]), lengths[keep]
        with self._path.open("ab") as file:
            file.write(values.data)
        self._lengths.append(lengths)

    def finish(self) -> Strings:
        save_arrays(self._folder, {f"{self._name}.offsets": offsets_of(np.concatenate(self._lengths))})
        self._lengths.clear()
        return Strings.open(self._folder, self._name)
