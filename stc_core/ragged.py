"""Rows of unequal length, held in two flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


def offsets_of(lengths: Any) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`; `offsets[0]` is 0."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Any], dtype: Any = np.int32) -> "Ragged":
        arrays = [np.asarray(row, dtype) for row in rows]
        values = np.concatenate(arrays) if arrays else np.empty(0, dtype)
        return cls(values, offsets_of([len(row) for row in arrays]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        row = range(len(self))[row]
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        bounds = self.offsets.tolist()
        return (self.values[start:end] for start, end in zip(bounds, bounds[1:], strict=False))

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> np.ndarray:
        """The row that each value belongs to."""
        return np.arange(len(self.offsets) - 1).repeat(self.lengths)

    def take(self, rows: Any, limit: int | None = None) -> "Ragged":
        """The given rows, each cut to its first `limit` values."""
        rows = np.asarray(rows, np.int64)
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        offsets = offsets_of(lengths)
        return Ragged(self.values[(starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])], offsets)

    def where(self, keep: np.ndarray) -> "Ragged":
        """The same rows, with only the values that the mask keeps."""
        return Ragged(self.values[keep], offsets_of(keep)[self.offsets])

    def split(self, items: list[Any]) -> list[list[Any]]:
        """One item a value, cut into our rows."""
        bounds = self.offsets.tolist()
        return [items[start:stop] for start, stop in zip(bounds, bounds[1:], strict=False)]

    def span(self, start: int, stop: int) -> "Ragged":
        """Consecutive rows, without a copy of their values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))
