"""Batches of examples of like length."""

import numpy as np


def length_buckets(
    lengths: np.ndarray, size: int, random: np.random.Generator | None = None, weights: np.ndarray | None = None
) -> list[np.ndarray]:
    """Every row once, in batches of about `size` rows (or of that much weight), shuffled if `random` is given."""
    if not len(lengths):
        return []
    order = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    order = order[np.argsort(lengths[order], kind="stable")]
    weight = np.ones(len(order), np.int64) if weights is None else weights[order]
    batches = np.split(order, np.flatnonzero(np.diff((np.cumsum(weight) - weight) // size)) + 1)
    return batches if random is None else [batches[number] for number in random.permutation(len(batches))]
