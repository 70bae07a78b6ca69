"""Logistic regression on hashed characters, words and pairs of them. runs/screens trains the bundled ones."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rankers.grams import MAX_CHARACTERS, hash_grams
from stc_core.ragged import Ragged

WEIGHTS = Path(__file__).parent.parent / "bundled" / "screens.npz"
BITS = 19
_STEP = MAX_CHARACTERS - 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def gram_worth(grams: Ragged) -> np.ndarray:
    """For each text, what each of its grams counts for: a long text is not guilty by length alone."""
    return ((grams.lengths + 4.0) ** -0.4).astype(np.float32)


def features(folded: Sequence[str]) -> tuple[Ragged, np.ndarray]:
    """Each text's buckets, and the value that all of them have."""
    grams = hash_grams(folded)
    buckets = (grams.values.view(np.uint64) * _MIXER >> np.uint64(64 - BITS)).astype(np.int32)
    return Ragged(buckets, grams.offsets), gram_worth(grams)


@cache
def _weights(name: str) -> np.ndarray:
    """One for each bucket, then the bias, which has the threshold taken off."""
    with np.load(WEIGHTS) as saved:
        return saved[name].astype(np.float32)


def margins(names: Sequence[str], folded: Sequence[str]) -> np.ndarray:
    """(classifiers, texts): above 0 where a classifier says yes to any stretch of the text."""
    long = [(at, text) for at, text in enumerate(folded) if len(text) > MAX_CHARACTERS]
    tails = [(at, text[cut : cut + MAX_CHARACTERS]) for at, text in long for cut in range(_STEP, len(text), _STEP)]
    buckets, values = features([*folded, *(tail for _, tail in tails)])
    owners, scores = buckets.owners, np.empty((len(names), len(buckets)))
    for row, weights in zip(scores, map(_weights, names), strict=True):
        row[:] = np.bincount(owners, weights[buckets.values], len(buckets)) * values + weights[-1]
        np.maximum.at(row, np.array([at for at, _ in tails], int), row[len(folded) :].copy())
    return scores[:, : len(folded)]
