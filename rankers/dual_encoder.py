"""One table of gram vectors embeds posts and comments alike; a text is the weighted sum of its grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numba
import numpy as np

from indexer.corpus import weighted_turns
from indexer.text import plain_many
from rankers.grams import Grams, hash_grams
from rankers.vectors import dots, unit_rows
from stc_core.parts import map_array, save_arrays
from stc_core.protocols import Candidates, Context
from stc_core.ragged import Ragged

_PAIR_WEIGHT = 0.3  # of a pair of units against a single one
_RARITY_POWER = 0.75


@numba.njit(cache=True, nogil=True, fastmath=True)
def sum_vectors(ids: np.ndarray, offsets: np.ndarray, weights: np.ndarray, table: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
    for row in range(len(sums)):
        total = sums[row]
        for at in range(offsets[row], offsets[row + 1]):
            vector, weight = table[ids[at]], weights[at]
            for d in range(len(total)):
                total[d] += weight * vector[d]
    return sums


def context_grams(contexts: Sequence[Context]) -> tuple[Ragged, np.ndarray]:
    return weighted_turns(contexts, lambda turns: hash_grams(plain_many(turns)))


@dataclass(frozen=True, eq=False)
class DualEncoder:
    grams: Grams
    table: np.ndarray  # (grams, dimensions)

    @classmethod
    def open(cls, folder: Path) -> "DualEncoder":
        return cls(Grams(map_array(folder, "hashes"), map_array(folder, "idf")), map_array(folder, "table"))

    def save(self, folder: Path) -> None:
        save_arrays(folder, {"hashes": self.grams.hashes, "idf": self.grams.idf, "table": self.table})

    @cached_property
    def weights(self) -> np.ndarray:
        weights = self.grams.idf**_RARITY_POWER * np.where(self.grams.hashes & 1, _PAIR_WEIGHT, 1)
        return (weights / weights.mean()).astype(np.float32)

    def embed_grams(self, hashes: Ragged, weights: np.ndarray | None = None) -> np.ndarray:
        """Unit vectors; zero for a text with no known gram."""
        ids = self.grams.find(hashes.values)
        known = Ragged(ids, hashes.offsets).where(ids >= 0)
        scale = self.weights[known.values] * (1 if weights is None else weights[ids >= 0])
        return unit_rows(sum_vectors(known.values, known.offsets, scale, self.table))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.embed_grams(hash_grams(plain_many(texts)))

    def embed_contexts(self, contexts: Sequence[Context]) -> np.ndarray:
        return self.embed_grams(*context_grams(contexts))

    def score(self, candidates: Candidates) -> np.ndarray:
        return dots(self.embed_contexts(candidates.contexts)[candidates.owners], self.embed(candidates.texts))
