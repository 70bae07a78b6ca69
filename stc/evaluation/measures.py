"""The task's three measures, for all runs and topics at once. The last axis is the rank."""

import numpy as np

from stc.evaluation.qrels import Gains

MEASURES = ("nG@1", "P+", "nERR@10")


def measure(levels: np.ndarray, ideal_levels: np.ndarray, gains: Gains) -> np.ndarray:
    """(runs, topics, ranks) and (topics, ranks) -> (runs, topics, MEASURES). A negative level gains nothing."""
    gain_of = np.array([0.0, *gains])
    levels = np.maximum(levels, 0)
    found, ideal = gain_of[levels], gain_of[ideal_levels]
    ng_at_1 = found[..., 0] / ideal[..., 0]
    nerr = _err(found, gains[-1]) / _err(ideal, gains[-1])
    return np.stack([ng_at_1, _p_plus(levels, found, ideal), nerr], axis=-1)


def _p_plus(levels: np.ndarray, found: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    ranks = np.arange(1, levels.shape[-1] + 1)
    relevant = levels > 0
    blended_ratio = (relevant + found).cumsum(-1) / (ranks + ideal.cumsum(-1))
    counted = relevant & (ranks <= levels.argmax(-1, keepdims=True) + 1)
    return (blended_ratio * counted).sum(-1) / np.maximum(counted.sum(-1), 1)


def _err(gains: np.ndarray, top_gain: float) -> np.ndarray:
    """From the last rank back: the reader stops here, or reads on."""
    expected = np.zeros(gains.shape[:-1])
    for rank in range(gains.shape[-1], 0, -1):
        stops = gains[..., rank - 1] / (top_gain + 1)
        expected = stops / rank + (1 - stops) * expected
    return expected
