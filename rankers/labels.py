"""Labelled replies, as rankers learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stc_core.protocols import Candidates


@dataclass(frozen=True, eq=False)
class Labelled:
    """A context is a topic. A grade is a reply's level over its scale's top level."""

    candidates: Candidates
    grades: np.ndarray

    def __len__(self) -> int:
        return len(self.grades)

    @property
    def gains(self) -> np.ndarray:
        """0, 1/3 and 1 for L0, L1 and L2."""
        return (4**self.grades - 1) / 3

    def topics(self, chosen: Sequence[int] | np.ndarray) -> "Labelled":
        texts, grades = self.candidates.groups(), np.split(self.grades, self.candidates.offsets[1:-1])
        contexts = [self.candidates.contexts[at] for at in chosen]
        candidates = Candidates.of(contexts, [texts[at] for at in chosen])
        return Labelled(candidates, np.concatenate([np.empty(0), *(grades[at] for at in chosen)]))

    def sample(self, labels: int, seed: int) -> "Labelled":
        """Whole topics, until there are at least that many labels."""
        order = np.random.default_rng(seed).permutation(len(self.candidates.contexts))
        count = np.searchsorted(np.cumsum(np.diff(self.candidates.offsets)[order]), labels) + 1
        return self.topics(np.sort(order[:count]))
