"""Many strings as one run of UTF-8, each ended by a line feed: compact on disk, and quick to hand to a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indexer.text.folding import as_lines
from stc_core.parts import map_array, save_arrays
from stc_core.ragged import Ragged, offsets_of

LINE_FEED = 10
_ROWS_AT_ONCE = 2048  # gathering takes an index a byte, which should stay in cache


@dataclass(frozen=True, eq=False)
class Strings:
    lines: Ragged  # uint8

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Strings":
        """A line feed inside a text becomes a space."""
        return cls.of_lines((as_lines(texts) + "\n").encode(errors="ignore") if len(texts) else b"")

    @classmethod
    def of_lines(cls, data: bytes) -> "Strings":
        values = np.frombuffer(data, np.uint8)
        return cls(Ragged(values, np.concatenate([[0], np.flatnonzero(values == LINE_FEED) + 1])))

    @classmethod
    def open(cls, folder: Path, name: str) -> "Strings":
        offsets = map_array(folder, f"{name}.offsets")
        path = folder / f"{name}.utf8"
        values = np.asarray(np.memmap(path, np.uint8, "r")) if offsets[-1] else np.empty(0, np.uint8)
        return cls(Ragged(values, offsets))

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> list[str]:
        texts: list[str] = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            texts += _decoded(self.lines.take(rows[start : start + _ROWS_AT_ONCE]))
        return texts

    def span(self, start: int, stop: int) -> list[str]:
        return _decoded(self.lines.span(start, stop))


def _decoded(lines: Ragged) -> list[str]:
    return lines.values.tobytes().decode().split("\n")[:-1]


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
            values, lengths = values[np.repeat(keep, lengths)], lengths[keep]
        with self._path.open("ab") as file:
            file.write(values.data)
        self._lengths.append(lengths)

    def finish(self) -> Strings:
        save_arrays(self._folder, {f"{self._name}.offsets": offsets_of(np.concatenate(self._lengths))})
        self._lengths.clear()
        return Strings.open(self._folder, self._name)
