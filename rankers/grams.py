"""Texts as hashed units and pairs of units. A unit is a run of letters and digits, or any other character."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from stc_core.ragged import Ragged, offsets_of

MAX_CHARACTERS = 280  # what is read of one text
_FIRST_UNSPACED = 0x2000  # from here on: symbols, and scripts that put no space between words
_IN_WORD = np.array([chr(code).isalnum() for code in range(_FIRST_UNSPACED)])
_PRIME = 1_099_511_628_211


def code_points(texts: Sequence[str]) -> Ragged:
    cut = [text[:MAX_CHARACTERS] for text in texts]
    codes = np.frombuffer("".join(cut).encode("utf-32-le", "replace"), np.int32)
    return Ragged(codes, offsets_of([len(text) for text in cut]))


@numba.njit(cache=True)
def _hash_grams(codes: np.ndarray, offsets: np.ndarray, in_word: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hashes, ends, n = np.empty(2 * len(codes), np.int64), np.zeros_like(offsets), 0
    for row in range(len(offsets) - 1):
        i, end, previous = offsets[row], offsets[row + 1], np.int64(0)
        while i < end:
            unit = np.int64(codes[i])
            i += 1
            if unit <= 32:
                continue
            if unit < len(in_word) and in_word[unit]:
                while i < end and codes[i] < len(in_word) and in_word[codes[i]]:
                    unit = unit * _PRIME ^ codes[i]
                    i += 1
            if unit == previous:  # "!!!!" says no more than "!"
                continue
            hashes[n] = unit << 1
            n += 1
            if previous:
                hashes[n] = ((previous + 1) * _PRIME * _PRIME ^ unit) << 1 | 1
                n += 1
            previous = unit
        ends[row + 1] = n
    return hashes[:n], ends


def hash_grams(plain_texts: Sequence[str]) -> Ragged:
    """Units have even hashes, pairs of units odd ones."""
    codes = code_points(plain_texts)
    return Ragged(*_hash_grams(codes.values, codes.offsets, _IN_WORD))


@dataclass(frozen=True, eq=False)
class Grams:
    """The commonest grams of a corpus: their sorted hashes, and how rare each is."""

    hashes: np.ndarray
    idf: np.ndarray

    @classmethod
    def count(cls, texts: Ragged, size: int, min_count: int) -> "Grams":
        hashes, counts = np.unique(texts.values, return_counts=True)
        frequent = np.argsort(-counts, kind="stable")[: min(size, max(1, int((counts >= min_count).sum())))]
        kept = np.sort(frequent)
        if not len(kept):
            return cls(np.zeros(1, np.int64), np.ones(1, np.float32))
        return cls(hashes[kept], np.log1p(len(texts) / counts[kept]).astype(np.float32))

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """The id of each hash, or -1."""
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self) - 1).astype(np.int32)
        return np.where(self.hashes[places] == hashes, places, np.int32(-1))

    def ids(self, texts: Ragged) -> Ragged:
        """Unknown grams are dropped."""
        ids = self.find(texts.values)
        return Ragged(ids, texts.offsets).where(ids >= 0)
