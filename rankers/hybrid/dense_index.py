"""Nearest neighbours among unit vectors: a first pass over their signs, then exact products for a shortlist."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from stc_core.threads import map_threads

SHORTLIST = 1500  # and one more for each ROWS_A_PLACE rows
ROWS_A_PLACE = 500
_ROWS_A_TASK = 1 << 20
_SAMPLED = 40  # of the shortlist, when its threshold is estimated
_STRONG_SHARE = 0.4  # of the query's components, whose signs count three times


def _scale(dimensions: int) -> float:
    """A byte spans five standard deviations of a random unit vector's component, either way."""
    return 127 * dimensions**0.5 / 5


def _bits(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, axis=-1).view(np.uint64)


@dataclass(frozen=True, eq=False)
class DenseIndex:
    """A row's score is its cosine with the query plus its bonus, which is in hundredths."""

    codes: np.ndarray  # (rows, dimensions) int8
    signs: np.ndarray  # (rows, dimensions / 64) uint64
    bonuses: np.ndarray  # int8

    @classmethod
    def of(cls, vectors: np.ndarray, bonuses: np.ndarray | float = 0.0) -> "DenseIndex":
        def as_bytes(values: np.ndarray) -> np.ndarray:
            return np.rint(values).clip(-127, 127).astype(np.int8)

        codes = as_bytes(vectors * _scale(vectors.shape[1]))
        return cls(codes, _bits(vectors > 0), as_bytes(100 * np.broadcast_to(bonuses, len(vectors))))

    def scores(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return _products(query, self.codes, rows) / _scale(len(query)) + self.bonuses[rows] / 100

    def search(self, query: np.ndarray, k: int, *, distinct: bool = False) -> np.ndarray:
        """Rows, best first and ties by row. `distinct` takes one of each set of equal rows."""
        size = max(SHORTLIST, 4 * k) + len(self.codes) // ROWS_A_PLACE
        while True:
            rows = self._shortlist(query, size)
            losses = -self.scores(query, rows)
            order = np.unique(losses, return_index=True)[1] if distinct else np.argsort(losses, kind="stable")
            if len(order) >= k or len(rows) == len(self.codes):
                return rows[order[:k]]
            size = 4 * max(size, len(rows))  # copies have crowded the list

    def _shortlist(self, query: np.ndarray, size: int) -> np.ndarray:
        if len(self.codes) <= 2 * size:
            return np.arange(len(self.codes))
        strengths = np.abs(query)
        signs, strong = tuple(_bits(query > 0)), tuple(_bits(strengths > np.quantile(strengths, 1 - _STRONG_SHARE)))
        distances = np.empty(len(self.codes), np.int16)
        worth = round(256 * len(query) / 128)  # of a bonus of one hundredth, in 256ths of a differing sign

        def measure(start: int) -> None:
            rows = slice(start, start + _ROWS_A_TASK)
            _distances(signs, strong, self.signs[rows].ravel(), self.bonuses[rows], worth, distances[rows])

        map_threads(measure, range(0, len(distances), _ROWS_A_TASK))
        threshold = np.partition(distances[:: size // _SAMPLED], _SAMPLED)[_SAMPLED]
        return np.flatnonzero(distances <= threshold)


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return numba.int64(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@numba.njit(cache=True, nogil=True)
def _distances(
    signs: tuple, strong: tuple, words: np.ndarray, bonuses: np.ndarray, worth: int, out: np.ndarray
) -> None:
    """The query comes as tuples, whose length is known when this is compiled, so that the rows are vectorised."""
    for row in range(len(out)):
        total = -(np.int64(bonuses[row]) * worth >> 8)
        for word in range(len(signs)):
            differing = words[row * len(signs) + word] ^ signs[word]
            total += _popcount(differing) + 2 * _popcount(differing & strong[word])  # type: ignore[call-arg]
        out[row] = total


@numba.njit(cache=True, nogil=True, fastmath=True)
def _products(query: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    products = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        code, total = codes[row], np.float32(0)
        for d in range(len(code)):
            total += query[d] * np.float32(code[d])
        products[at] = total
    return products
