"""CBOW with negative sampling (Mikolov et al. 2013) over numbered words."""

import numba
import numpy as np
from numpy import float32

from stc_core.ragged import Ragged

NEGATIVES = 5
SHARING = 4  # so many words in a row have the same negatives, which are then in the cache
FIRST_RATE, LAST_RATE = 0.025, 0.0001
COMMON_SHARE = 1e-3  # of all words: more frequent ones are thinned out
NOISE_SIZE = 1 << 20
SATURATED = 6  # beyond this logit, a prediction teaches nothing


class Cbow:
    def __init__(self, counts: np.ndarray, dimensions: int, window: int, random: np.random.Generator) -> None:
        self.vectors = (random.random((len(counts), dimensions), float32) * 2 - 1) / float32(dimensions)
        self._outputs, self._window = np.zeros_like(self.vectors), window
        allowed = COMMON_SHARE * counts.sum() / counts
        self._chances = (np.sqrt(allowed) + allowed).astype(float32)
        bounds = np.cumsum(counts**0.75)
        self._noise = np.searchsorted(bounds, (np.arange(NOISE_SIZE) + 0.5) * bounds[-1] / NOISE_SIZE).astype(np.int32)

    def learn(self, sentences: Ragged, start: float, stop: float, random: np.random.Generator) -> None:
        """These sentences take the training from the share `start` of its length to `stop`."""
        sentences = sentences.where(random.random(len(sentences.values), float32) < self._chances[sentences.values])
        words = sentences.values
        reaches = random.integers(1, self._window + 1, len(words))
        negatives = self._noise.take(random.integers(NOISE_SIZE, size=(len(words) // SHARING + 1, NEGATIVES)))
        rates = np.interp(np.linspace(start, stop, len(sentences)), (0, 1), (FIRST_RATE, LAST_RATE)).astype(float32)
        descend(words, sentences.offsets, reaches, negatives, rates, self.vectors, self._outputs)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def descend(
    words: np.ndarray,
    offsets: np.ndarray,
    reaches: np.ndarray,
    negatives: np.ndarray,
    rates: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """One step for each word, in which the mean of its neighbours learns to tell it from its negatives."""
    size = inputs.shape[1]
    mean, change = np.empty(size, float32), np.empty(size, float32)
    targets, errors = np.empty(1 + negatives.shape[1], np.uint32), np.empty(1 + negatives.shape[1], float32)
    for sentence in range(len(rates)):
        for at in range(offsets[sentence], offsets[sentence + 1]):
            first, last = max(offsets[sentence], at - reaches[at]), min(offsets[sentence + 1], at + reaches[at] + 1)
            if last - first == 1:
                continue
            share = float32(1 / (last - first - 1))
            for each in range(size):
                mean[each] = change[each] = 0
            for other in range(first, last):
                if other != at:
                    row = np.uint32(words[other])
                    for each in range(size):
                        mean[each] += share * inputs[row, each]

            # All the products come before any update, so that the rows' cache misses overlap.
            for target in range(len(targets)):
                row = targets[target] = np.uint32(negatives[at // SHARING, target - 1] if target else words[at])
                logit = float32(0)
                for each in range(size):
                    logit += mean[each] * outputs[row, each]
                errors[target] = logit
            for target in range(len(targets)):
                row, logit = targets[target], errors[target]
                if abs(logit) >= SATURATED or (target and row == words[at]):
                    continue
                error = (float32(target == 0) - float32(1) / (float32(1) + np.exp(-logit))) * rates[sentence]
                for each in range(size):
                    change[each] += error * outputs[row, each]
                    outputs[row, each] += error * mean[each]

            for other in range(first, last):
                if other != at:
                    row = np.uint32(words[other])
                    for each in range(size):
                        inputs[row, each] += change[each]
