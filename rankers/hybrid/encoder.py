"""Static embeddings: a text's vector is the sum of its grams' vectors, in two spaces.

In the *meaning* space, distilled from a sentence encoder, texts that say the same thing are near. In the *response*
space, trained on pairs, a post is near the replies that would suit it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from indexer.store import SIDES
from indexer.text import fold, plain_many
from rankers.grams import MAX_CHARACTERS, Grams, hash_grams
from rankers.vectors import unit_rows
from stc_core.protocols import Side
from stc_core.ragged import Ragged

_BUCKETS = 4093  # random vectors for unknown units, so that a shared name or emoji still matches
_READ = 4 * MAX_CHARACTERS  # before markup is taken out
_LEVELS = 7.5  # stored values have four bits, and stand for -7.5 to 7.5 times their row's scale


def readable(texts: Sequence[str], plain: Sequence[str] | None = None) -> list[str]:
    """Without markup, unless markup such as an emoticon is all that a text has."""
    plain = plain_many([text[:_READ] for text in texts]) if plain is None else plain
    return [own or fold(text) for own, text in zip(plain, texts, strict=True)]


@dataclass(frozen=True, eq=False)
class Table:
    codes: np.ndarray  # (grams, dimensions) int8
    scales: np.ndarray

    @staticmethod
    def packed(vectors: np.ndarray, name: str) -> dict[str, np.ndarray]:
        scales = np.maximum(vectors.std(axis=1) / 3, 1e-7)
        levels = np.rint(vectors / scales[:, None] + _LEVELS).clip(0, 15).astype(np.uint8)
        return {name: levels[:, ::2] << 4 | levels[:, 1::2], f"{name}.scales": (scales / 2).astype(np.float32)}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, np.ndarray], name: str) -> "Table":
        pairs = arrays[name]
        levels = np.stack([pairs >> 4, pairs & 15], axis=2).reshape(len(pairs), -1)
        return cls(2 * levels.view(np.int8) - 15, arrays[f"{name}.scales"])

    def with_buckets(self, scale: float) -> "Table":
        signs = np.random.RandomState(0).randint(0, 2, (_BUCKETS, self.codes.shape[1]), np.int8)  # a frozen stream
        scales = np.full(_BUCKETS, scale, np.float32)
        return Table(np.concatenate([self.codes, 18 * signs - 9]), np.concatenate([self.scales, scales / 9]))

    def sums(self, ids: Ragged) -> np.ndarray:
        return _sums(ids.values, ids.offsets, self.scales, self.codes)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sums(ids: np.ndarray, offsets: np.ndarray, scales: np.ndarray, codes: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(offsets) - 1, codes.shape[1]), np.float32)
    for row in range(len(sums)):
        total = sums[row]
        for gram in ids[offsets[row] : offsets[row + 1]]:
            if 0 <= gram < len(codes):
                code, scale = codes[gram], scales[gram]
                for d in range(len(total)):
                    total[d] += scale * np.float32(code[d])
    return sums


@numba.njit(cache=True, nogil=True)
def _distinct(values: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's values once. Rows are short, so that a scan beats a set."""
    kept, ends, count = np.empty_like(values), np.zeros_like(offsets), 0
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            repeats = 0
            for earlier in range(ends[row], count):
                repeats += kept[earlier] == value
            kept[count] = value
            count += repeats == 0
        ends[row + 1] = count
    return kept[:count], ends


def distinct(texts: Ragged) -> Ragged:
    return Ragged(*_distinct(texts.values, texts.offsets))


class Encoder:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.grams = Grams(arrays["hashes"], arrays["idf"].astype(np.float32))
        meaning = Table.unpacked(arrays, "meaning")
        spreads = 6 * meaning.scales[self.grams.hashes & 1 == 0]
        self.meaning = meaning.with_buckets(float(np.median(spreads)))
        self.response = Table.unpacked(arrays, "response")
        self.heads = {name: values.astype(np.float32) for name, values in arrays.items() if name.startswith(SIDES)}

    @classmethod
    def untrained(cls) -> "Encoder":
        arrays = {"hashes": np.zeros(1, np.int64), "idf": np.ones(1)}
        for name in ("meaning", "response"):
            arrays |= Table.packed(np.eye(1, 256), name)
        return cls(arrays)

    def read(self, texts: Sequence[str]) -> "Encoded":
        return Encoded(self, readable(texts))


class Encoded:
    """Some readable texts, with each view of them worked out on first use."""

    def __init__(self, encoder: Encoder, texts: Sequence[str]) -> None:
        self.encoder, self.texts = encoder, texts
        self._responses: dict[Side, np.ndarray] = {}
        self.hashes = distinct(hash_grams(texts))
        self.known = encoder.grams.find(self.hashes.values)  # each gram's place in the vocabulary, or -1
        self.is_unit = self.hashes.values & 1 == 0
        buckets = (len(encoder.grams) + self.hashes.values % _BUCKETS).astype(np.int32)
        self.ids = Ragged(np.where((self.known < 0) & self.is_unit, buckets, self.known), self.hashes.offsets)

    @cached_property
    def owners(self) -> np.ndarray:
        return self.hashes.owners

    @cached_property
    def idf(self) -> np.ndarray:
        """In everyday text, whatever the corpus. An unknown gram counts as rare."""
        return np.where(self.known >= 0, self.encoder.grams.idf[self.known], np.float32(11))

    @cached_property
    def meaning(self) -> np.ndarray:
        return unit_rows(self.encoder.meaning.sums(self.ids))

    def response(self, side: Side) -> np.ndarray:
        if side not in self._responses:
            self._responses[side] = self._response(side)
        return self._responses[side]

    def _response(self, side: Side) -> np.ndarray:
        hidden, bias, output = (self.encoder.heads[f"{side}.{name}"] for name in ("hidden", "bias", "output"))
        vectors = unit_rows(self.encoder.response.sums(self.ids))
        return unit_rows(vectors + np.maximum(vectors @ hidden + bias, 0) @ output) * vectors.any(axis=1, keepdims=True)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value a gram into one a text."""
        return np.bincount(self.owners, values, len(self.texts))
