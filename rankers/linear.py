"""Weighted sums of signals, and two ways to set the weights: equally, and from labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankers.matches import Matches
from rankers.signals import Signal
from stc_core.parts import map_array, save_arrays

GROUP_WEIGHT = 0.01  # the same for every group: without labels it only sets the scale of scores
_SIGNAL_PENALTY, _GRAM_PENALTY = 800.0, 15.0
_MAX_DEVIATIONS = 8


def stacked(signals: Sequence[Signal]) -> np.ndarray:
    return np.column_stack([signal.values for signal in signals]).astype(np.float64)


def wording(matches: Matches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each reply's known grams as a vector of about unit length: rows, gram ids and values."""
    known = matches.reply_gram_ids >= 0
    rows = matches.reply_grams.owners[known]
    return rows, matches.reply_gram_ids[known], (np.bincount(rows)[rows] + 1.0) ** -0.5


@dataclass(frozen=True, eq=False)
class Weights:
    """Of standardised signals. A missing value counts as the mean."""

    names: Sequence[str]
    means: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray

    @classmethod
    def open(cls, folder: Path, name: str, names: Sequence[str]) -> "Weights":
        return cls(names, *map_array(folder, name))

    def save(self, folder: Path, name: str) -> dict[str, float]:
        """Return the weights by name, for the manifest."""
        save_arrays(folder, {name: np.array([self.means, self.deviations, self.weights])})
        return dict(zip(self.names, self.weights.round(5).tolist(), strict=True))

    @property
    def groups(self) -> dict[str, np.ndarray]:
        of_signal = [name.partition(":")[0] for name in self.names]
        return {group: np.equal(of_signal, group) for group in of_signal}

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - self.means) / self.deviations).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def contributions(self, values: np.ndarray) -> dict[str, np.ndarray]:
        terms = self.standardised(values) * self.weights
        return {group: sum(terms.T[columns], np.zeros(len(terms))) for group, columns in self.groups.items()}


def total(contributions: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum(list(contributions.values()), axis=0)


def equal_weights(signals: Sequence[Signal], owners: np.ndarray) -> Weights:
    """With no labels, each group gets an equal say in the order of a post's candidates, as does each signal in it."""
    values = stacked(signals)
    present = ~np.isnan(values)
    means = np.nansum(values, axis=0) / np.maximum(present.sum(axis=0), 1)
    spread = _within_topics(np.where(present, values, means), owners)
    deviations = np.sqrt((spread**2).sum(axis=0) / max(len(values), 1))
    deviations = np.where(deviations > 1e-6, deviations, 1.0)
    weights = np.array([signal.direction for signal in signals], float)
    result = Weights([signal.name for signal in signals], means, deviations, weights)
    for columns in result.groups.values():
        votes = (spread / deviations)[:, columns] @ weights[columns]
        weights[columns] *= GROUP_WEIGHT / max(np.sqrt((votes**2).sum() / max(len(votes), 1)), 1.0)
    return result


def _within_topics(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    sums = np.zeros((owners.max(initial=0) + 1, values.shape[1]))
    np.add.at(sums, owners, values)
    return values - sums[owners] / np.bincount(owners)[owners, None]


def fit_weights(
    start: Weights, values: np.ndarray, gains: np.ndarray, owners: np.ndarray, grams: Any = None
) -> tuple[Weights, np.ndarray]:
    """Ridge regression on the gains, drawn towards `start`, so that a few labels do no harm.

    Each topic has its own intercept. `grams` is a sparse matrix of wordings, whose weights are returned too.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    dense = start.standardised(values)
    topics = sparse.csr_array((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    grams = sparse.csr_array((len(owners), 0)) if grams is None else grams
    residuals = gains - dense @ start.weights
    design = sparse.hstack([dense / _SIGNAL_PENALTY**0.5, grams / _GRAM_PENALTY**0.5, topics], format="csr")
    solution = lsqr(design, residuals - residuals.mean(), damp=1.0, atol=1e-6, btol=1e-6)[0]
    of_signals, of_grams, _ = np.split(solution, np.cumsum([dense.shape[1], grams.shape[1]]))
    weights = start.weights + of_signals / _SIGNAL_PENALTY**0.5
    return Weights(start.names, start.means, start.deviations, weights), of_grams / _GRAM_PENALTY**0.5
