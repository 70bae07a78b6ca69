"""R4 and R5: a linear RankSVM on the matching features, with and without the engine's score."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankers.features.batch import FeatureBatch, RankingResources, measured
from rankers.features.deep_match import DeepMatch, train_deep_match
from rankers.features.matching import WITH_REPLY, WITH_SOURCE, Measure, common_substring, engine_score, latent_match
from rankers.labels import Labelled
from stc_core.errors import StcError
from stc_core.parts import Part, save_arrays
from stc_core.protocols import Candidates, Scores

ENGINE = "BM25"
COSTS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_FOLDS = 5
_MAX_DEVIATIONS = 8
_MAX_PREFERENCES, _MAX_A_TOPIC = 200_000, 2000


def _measures(deep_match: DeepMatch) -> dict[str, Measure]:
    learned: dict[str, Measure] = {"latent match": latent_match, "deep match": deep_match}
    return WITH_REPLY | WITH_SOURCE | learned | {"longest common substring": common_substring, ENGINE: engine_score}


def _values(resources: RankingResources, measures: Mapping[str, Measure], candidates: Candidates) -> np.ndarray:
    def columns(batch: FeatureBatch) -> np.ndarray:
        values = np.column_stack([measure(batch) for measure in measures.values()]).astype(float)
        values[np.ix_(~batch.known, np.isin(list(measures), list(WITH_SOURCE)))] = np.nan
        return values

    return measured(resources, candidates, columns).reshape(-1, len(measures))


def preferences(labelled: Labelled, rng: np.random.Generator) -> np.ndarray:
    """(n, 2): the places of a better and of a worse reply to one topic."""
    found, offsets = [], labelled.candidates.offsets
    for start, end in zip(offsets, offsets[1:], strict=False):
        places = start + rng.permutation(end - start)[:_MAX_A_TOPIC]
        grades = labelled.grades[places]
        found.append(places[rng.permutation(np.argwhere(grades[:, None] > grades))[:_MAX_A_TOPIC]])
    return rng.permutation(np.concatenate(found))[:_MAX_PREFERENCES]


def fit_svm(differences: np.ndarray, cost: float) -> np.ndarray:
    from sklearn.svm import LinearSVC

    both = np.concatenate([differences, -differences])
    return LinearSVC(C=cost, fit_intercept=False, dual=False).fit(both, np.repeat([1, -1], len(differences))).coef_[0]


def choose_cost(differences: np.ndarray, topics: np.ndarray) -> tuple[float, float | None]:
    """The C that orders most preferences of unseen topics rightly, and that share. One topic cannot tell."""
    folds = np.unique(topics, return_inverse=True)[1] % _FOLDS
    if not folds.any():
        return COSTS[len(COSTS) // 2], None
    right = [
        sum((differences[folds == k] @ fit_svm(differences[folds != k], cost) > 0).sum() for k in np.unique(folds))
        for cost in COSTS
    ]
    return COSTS[int(np.argmax(right))], float(max(right) / len(folds))


def train_ranksvm(resources: RankingResources, labelled: Labelled, folder: Path, seed: int) -> dict[str, Any]:
    better, worse = preferences(labelled, np.random.default_rng(seed)).T
    if not len(better):
        raise StcError("No topic has two replies with different labels, so there is no order to learn: label more.")
    deep_match = train_deep_match(resources, seed)
    deep_match.save(folder)
    measures = _measures(deep_match)
    values = np.ma.masked_invalid(_values(resources, measures, labelled.candidates))
    means, deviations = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    facts: dict[str, Any] = {"labels": len(labelled), "preferences": len(better)}
    for system, count in (("R4", len(measures)), ("R5", len(measures) - 1)):
        scales = means[:count], np.where(deviations > 1e-9, deviations, 1)[:count]
        standardised = _standardised(values.data[:, :count], *scales)
        differences = standardised[better] - standardised[worse]
        cost, accuracy = choose_cost(differences, labelled.candidates.owners[better])
        weights = fit_svm(differences, cost)
        save_arrays(folder, {system: np.array([*scales, weights])})
        named = dict(zip(measures, weights.round(5).tolist(), strict=False))
        facts[system] = {"C": cost, "cross-validated accuracy": accuracy, "weights": named}
    return facts


@dataclass(frozen=True, eq=False)
class RankSvm:
    """A Scorer."""

    resources: RankingResources
    measures: Mapping[str, Measure]
    model: np.ndarray  # (3, features): means, deviations and weights

    @classmethod
    def open(cls, resources: RankingResources, part: Part, system: str) -> "RankSvm":
        measures = _measures(DeepMatch.open(part.folder))
        return cls(resources, {name: measures[name] for name in part.facts[system]["weights"]}, part.array(system))

    def score(self, candidates: Candidates) -> Scores:
        means, deviations, weights = self.model
        terms = _standardised(_values(self.resources, self.measures, candidates), means, deviations) * weights
        columns = np.ascontiguousarray(terms.T)
        return Scores(sum(columns, np.zeros(len(terms))), features=dict(zip(self.measures, columns, strict=True)))


def _standardised(values: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """A missing value counts as the mean."""
    return np.nan_to_num((values - means) / deviations).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
