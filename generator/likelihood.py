"""What a responder offers so that its perplexity can be measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from stc_core.protocols import Context


@dataclass(frozen=True, eq=False)
class Likelihoods:
    log_probabilities: np.ndarray  # of each whole reply, in nats, with its end token
    lengths: np.ndarray  # the tokens that each was summed over
    vocabulary: str  # its fingerprint
    bound: str = "exact"  # or how a latent-variable model stands in for it

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_probabilities.sum(dtype=np.float64) / self.lengths.sum()))


@runtime_checkable
class LanguageModel(Protocol):
    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        """Of `replies[i]` given `contexts[i]`."""
