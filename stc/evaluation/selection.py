"""Response selection: how well given candidates were ranked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from stc_core.errors import StcError

_CUTOFFS = (1, 2, 5)


def selection_measures(labels: Sequence[ArrayLike], scores: Sequence[ArrayLike]) -> dict[str, float]:
    """Means over the contexts that have a positive candidate.

    Each measure is its expectation over all orders of tied scores, so the file's order earns nothing.
    """
    rows = [
        _expected(positive, np.asarray(values, dtype=float))
        for context, values in zip(labels, scores, strict=True)
        if (positive := np.asarray(context) > 0).any()
    ]
    if not rows:
        raise StcError("no context has a positive candidate; label the right replies 1")
    names = ["MAP", "MRR", "P@1", *(f"R10@{k}" for k in _CUTOFFS)]
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


def _expected(positive: np.ndarray, scores: np.ndarray) -> list[float]:
    """After McSherry and Najork's tie-aware measures."""
    _, groups, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(groups, weights=positive)
    # By rank, with ties in any order: the group's size and positives, and how many of the group come first.
    size, tied_hits = np.repeat(sizes, sizes), np.repeat(hits, sizes)
    ranks = np.arange(1, len(scores) + 1)
    ahead = ranks - 1 - np.repeat(sizes.cumsum() - sizes, sizes)
    chance = tied_hits / size
    hits_so_far = np.repeat(hits.cumsum() - hits, sizes) + 1 + ahead * (tied_hits - 1) / np.maximum(size - 1, 1)
    average_precision = (chance * hits_so_far / ranks).sum() / hits.sum()
    hit_if_none_yet = np.minimum(tied_hits / (size - ahead), 1)
    none_yet = np.concatenate([[1], np.cumprod(1 - hit_if_none_yet)[:-1]])
    reciprocal_rank = (none_yet * hit_if_none_yet / ranks).sum()
    return [average_precision, reciprocal_rank, chance[0], *(chance[:k].sum() / hits.sum() for k in _CUTOFFS)]
