"""Texts as sets of weighted items (terms or grams), and what a reply's set shares with its post's."""

from dataclasses import dataclass

import numpy as np

from stc_core.ragged import Ragged

_OWNER_SHIFT = 40  # an item's low bits are kept; hashes that agree in all of them are too rare to matter


@dataclass(frozen=True, eq=False)
class Bags:
    """Each row's distinct items, sorted by row and item."""

    rows: int
    owners: np.ndarray
    items: np.ndarray
    counts: np.ndarray  # or summed weights
    keys: np.ndarray

    @classmethod
    def of(cls, texts: Ragged, weights: np.ndarray | None = None) -> "Bags":
        keys, firsts, places = np.unique(_keys(texts.owners, texts.values), return_index=True, return_inverse=True)
        counts = np.bincount(places, weights, len(keys)).astype(np.float64)
        return cls(len(texts), keys >> _OWNER_SHIFT, texts.values[firsts], counts, keys)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value an item into one a row."""
        return np.bincount(self.owners, values, self.rows).astype(np.float64)

    def counts_in(self, other: "Bags", rows: np.ndarray) -> np.ndarray:
        """For each item of our row i, its count in the other's row `rows[i]`."""
        if not len(other.keys):
            return np.zeros(len(self.keys))
        wanted = _keys(rows[self.owners], self.items)
        places = np.minimum(np.searchsorted(other.keys, wanted), len(other.keys) - 1)
        return other.counts[places] * (other.keys[places] == wanted)


def _keys(owners: np.ndarray, items: np.ndarray) -> np.ndarray:
    return owners.astype(np.int64) << _OWNER_SHIFT | items.astype(np.int64) & ((1 << _OWNER_SHIFT) - 1)
