"""R4 and R5: a linear RankSVM on the matching features, with and without the engine's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from indexer.text import display
from rankers.deep_match import DeepMatch, train_deep_match
from rankers.features import WITH_REPLY, WITH_SOURCE, Feature, Measure, common_substring, engine_score, latent_match
from rankers.labels import Labelled
from rankers.linear import Weights, total
from rankers.matches import Knowledge, Matches, measured
from rankers.retrieval import distinct_replies
from stc_core.errors import StcError
from stc_core.parts import Part
from stc_core.protocols import MAX_HITS, Candidates, Context, Hits, Reply, ReplyOptions
from stc_core.ragged import Ragged

ENGINE = "BM25"
RERANKED = 100
COSTS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_FOLDS = 5
_MAX_PREFERENCES, _MAX_A_TOPIC = 200_000, 2000


def _measures(deep_match: DeepMatch) -> dict[str, Measure]:
    learned: dict[str, Measure] = {"latent match": latent_match, "deep match": deep_match}
    return WITH_REPLY | WITH_SOURCE | learned | {"longest common substring": common_substring, ENGINE: engine_score}


def _values(knowledge: Knowledge, measures: Mapping[str, Measure], candidates: Candidates) -> np.ndarray:
    def columns(matches: Matches) -> np.ndarray:
        values = np.column_stack([measure(matches) for measure in measures.values()]).astype(float)
        values[np.ix_(~matches.known, np.isin(list(measures), list(WITH_SOURCE)))] = np.nan
        return values

    return measured(knowledge, candidates, columns).reshape(-1, len(measures))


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


def train_ranksvm(knowledge: Knowledge, labelled: Labelled, folder: Path, seed: int) -> dict[str, Any]:
    better, worse = preferences(labelled, np.random.default_rng(seed)).T
    if not len(better):
        raise StcError("No topic has two replies with different labels, so there is no order to learn: label more.")
    deep_match = train_deep_match(knowledge, seed)
    deep_match.save(folder)
    measures = _measures(deep_match)
    values = np.ma.masked_invalid(_values(knowledge, measures, labelled.candidates))
    means, deviations = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    facts: dict[str, Any] = {"labels": len(labelled), "preferences": len(better)}
    for system, count in (("R4", len(measures)), ("R5", len(measures) - 1)):
        scales = means[:count], np.where(deviations > 1e-9, deviations, 1)[:count]
        weights = Weights(list(measures)[:count], *scales, np.zeros(count))
        standardised = weights.standardised(values.data[:, :count])
        differences = standardised[better] - standardised[worse]
        cost, accuracy = choose_cost(differences, labelled.candidates.owners[better])
        named = replace(weights, weights=fit_svm(differences, cost)).save(folder, system)
        facts[system] = {"C": cost, "cross-validated accuracy": accuracy, "weights": named}
    return facts


@dataclass(frozen=True)
class RankSvm:
    """A Scorer, and a Responder that reorders BM25's best comments."""

    knowledge: Knowledge
    measures: Mapping[str, Measure]
    weights: Weights

    @classmethod
    def open(cls, knowledge: Knowledge, part: Part, system: str) -> "RankSvm":
        measures, names = _measures(DeepMatch.open(part.folder)), list(part.facts[system]["weights"])
        return cls(knowledge, {name: measures[name] for name in names}, Weights.open(part.folder, system, names))

    @property
    def features(self) -> dict[str, Feature]:
        return {name: Feature(self.knowledge, measure) for name, measure in self.measures.items()}

    def score(self, candidates: Candidates) -> np.ndarray:
        return total(self._contributions(candidates))

    def _contributions(self, candidates: Candidates) -> dict[str, np.ndarray]:
        return self.weights.contributions(_values(self.knowledge, self.measures, candidates))

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        return [self._answer(context, options) for context in contexts]

    def _answer(self, context: Context, options: ReplyOptions) -> list[Reply]:
        corpus, depth = self.knowledge.corpus, min(max(RERANKED, 2 * options.k), MAX_HITS)
        while True:
            rows = corpus.index.search(corpus.context_queries([context]), "comment", depth).rows.values
            scores = self.score(Candidates.of([context], [corpus.store.texts("comment", rows)]))
            order = np.lexsort((rows, -scores))
            ranked = Hits(Ragged.of([rows[order]]), Ragged.of([scores[order]], float))
            replies = distinct_replies(corpus, [context], ranked, options.k)[0]
            if len(replies) == options.k or len(rows) < depth or depth == MAX_HITS:
                return self._explained(context, replies) if options.explain else replies
            depth = min(4 * depth, MAX_HITS)  # repeats have crowded the list

    def _explained(self, context: Context, replies: list[Reply]) -> list[Reply]:
        catalogue, store = self.knowledge.catalogue, self.knowledge.corpus.store
        rows = store.find("comment", [reply.id or "" for reply in replies])
        parts = self._contributions(Candidates.of([context], [store.texts("comment", rows)]))
        posts = store.texts("post", catalogue.posts[catalogue.entries[rows]])
        features = [{name: float(values[at]) for name, values in parts.items()} for at in range(len(replies))]
        return [
            replace(reply, details={"from": ["comments"], "post": display(post), "features": shares})
            for reply, post, shares in zip(replies, posts, features, strict=True)
        ]
