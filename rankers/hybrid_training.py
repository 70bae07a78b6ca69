"""Fitting the hybrid's ranker: scales from the corpus's own posts, and weights from labels if there are any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from indexer.corpus import Corpus
from rankers.candidates import Pool, gather
from rankers.dual_training import rehearsal_posts
from rankers.hybrid import SHORTLIST, Generator, Hybrid
from rankers.labels import Labelled
from rankers.linear import equal_weights, fit_weights, stacked, wording
from rankers.matches import Knowledge, Matches, chunks, groups
from rankers.ranker import Ranker
from rankers.signals import Signal, signals
from stc_core.progress import progress
from stc_core.protocols import Candidates, Context, ReplyOptions

_PROBE_POSTS, _PROBE_REPLIES = 200, 40
_LIKELIHOOD_LABELS = 10_000  # enough for a few weights, and the generator is slow


@dataclass(frozen=True)
class HybridSettings:
    generated_share: float = 0.05  # of the corpus's own posts, whose top reply may be a generated one
    seed: int = 0


def train_ranker(
    knowledge: Knowledge, labelled: Labelled | None, generator: Generator | None, settings: HybridSettings
) -> Ranker:
    rehearsals = _rehearsals(knowledge, settings.seed)
    probes = _probes(knowledge.corpus, rehearsals, settings.seed)
    ranker = Ranker(equal_weights(measure(knowledge, probes)[0], probes.owners))
    if labelled:
        found, grams = measure(knowledge, labelled.candidates)
        fitted = fit_weights(ranker.equal, stacked(found), labelled.gains, labelled.candidates.owners, grams)
        ranker = Ranker(ranker.equal, *fitted)
    if generator is None:
        return ranker
    few = Candidates.of(probes.contexts, [texts[:8] for texts in groups(probes)])
    weights = equal_weights(generator.likelihoods(few), few.owners)
    if labelled:
        some = labelled.sample(_LIKELIHOOD_LABELS, settings.seed)
        gains_left = some.gains - Hybrid(knowledge, ranker).score(some.candidates)
        values = stacked(generator.likelihoods(some.candidates))
        weights = fit_weights(weights, values, gains_left, some.candidates.owners)[0]
    hybrid = Hybrid(knowledge, replace(ranker, likelihoods=weights), generator)
    some_posts = rehearsals[: max(10, min(100, knowledge.corpus.counts["post"] // 20))]
    return replace(hybrid.ranker, handicap=_handicap(hybrid, some_posts, min(settings.generated_share, 1)))


def measure(knowledge: Knowledge, candidates: Candidates) -> tuple[list[Signal], Any]:
    """The candidates' signals, and their wordings as a sparse matrix."""
    batches: list[Sequence[Signal]] = []
    wordings = []
    with progress("Measuring candidates", len(candidates.texts)) as advance:
        for chunk in chunks(candidates.contexts, groups(candidates)):
            matches = Matches(knowledge, chunk)
            batches.append(signals(matches))
            rows, grams, values = wording(matches)
            wordings.append(sparse.csr_array((values, (rows, grams)), (len(matches), len(matches.encoder.grams))))
            advance(len(matches))
    joined = [
        parts[0]._replace(values=np.concatenate([part.values for part in parts]))
        for parts in zip(*batches, strict=True)
    ]
    return joined, sparse.vstack(wordings, format="csr")


def _rehearsals(knowledge: Knowledge, seed: int) -> list[tuple[Context, Pool]]:
    """Posts that the dual encoder never saw, each with the candidates that other posts' comments give it."""
    corpus, rows = knowledge.corpus, rehearsal_posts(knowledge.corpus)
    rows = np.random.default_rng(seed).permutation(rows)[:_PROBE_POSTS]
    contexts = [[post] for post in corpus.store.texts("post", rows)]
    rehearsals: list[tuple[Context, Pool]] = []
    for row, context, pool in zip(rows, contexts, gather(knowledge, contexts), strict=True):
        others = np.flatnonzero(knowledge.catalogue.posts[pool.entries] != row)
        rehearsals.append((context, Pool(pool.entries[others], [pool.texts[at] for at in others], pool.found_by)))
    return rehearsals


def _probes(corpus: Corpus, rehearsals: Sequence[tuple[Context, Pool]], seed: int) -> Candidates:
    """Some of each post's candidates, to learn how widely each signal spreads."""
    rng = np.random.default_rng(seed)
    texts = [[pool.texts[at] for at in rng.permutation(len(pool.texts))[:_PROBE_REPLIES]] for _, pool in rehearsals]
    if sum(map(len, texts)) < _PROBE_POSTS:  # a corpus of a few pairs has nothing but its own comments to show
        comments = corpus.store.texts("comment", next(corpus.row_batches("comment", _PROBE_REPLIES, seed)))
        texts = [comments] * len(rehearsals)
    return Candidates.of([context for context, _ in rehearsals], texts)


def _handicap(hybrid: Hybrid, rehearsals: Sequence[tuple[Context, Pool]], share: float) -> float:
    """A draft is written to match its post, so it scores better than it is. Let only a share of them win."""
    leads = []
    for context, pool in rehearsals:
        replies = hybrid.answer(context, pool, ReplyOptions(k=SHORTLIST))
        best = {reply.source: reply.score for reply in reversed(replies)}
        if "retrieved" in best:
            leads.append(best.get("generated", best["retrieved"]) - best["retrieved"])
    return max(float(np.quantile(leads, 1 - share)), 0.0) if leads else 0.0
