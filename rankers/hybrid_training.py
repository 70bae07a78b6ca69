"""Fitting the hybrid's ranker: scales from the corpus's own posts, and weights from labels if there are any."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from indexer.progress import progress
from indexer.protocols import Candidates
from rankers.candidates import gather
from rankers.dual_training import held_out_posts
from rankers.hybrid import Generator, Hybrid
from rankers.labels import Labelled
from rankers.linear import equal_weights, fit_weights, stacked, wording
from rankers.matches import Knowledge, Matches, chunks, groups
from rankers.ranker import Ranker
from rankers.signals import Signal, signals

_PROBE_POSTS, _PROBE_REPLIES = 200, 40
_LIKELIHOOD_LABELS = 10_000  # enough for a few weights, and the generator is slow


def train_ranker(knowledge: Knowledge, labelled: Labelled | None, generator: Generator | None, seed: int) -> Ranker:
    probes = _probes(knowledge, seed)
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
        some = labelled.sample(_LIKELIHOOD_LABELS, seed)
        gains_left = some.gains - Hybrid(knowledge, ranker).score(some.candidates)
        values = stacked(generator.likelihoods(some.candidates))
        weights = fit_weights(weights, values, gains_left, some.candidates.owners)[0]
    return replace(ranker, likelihoods=weights)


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


def _probes(knowledge: Knowledge, seed: int) -> Candidates:
    """Posts that the dual encoder never saw, each with some of the candidates that other posts' comments give it."""
    corpus, rng = knowledge.corpus, np.random.default_rng(seed)
    rows = held_out_posts(corpus)
    rows = rng.permutation(rows if len(rows) >= 10 else np.arange(corpus.counts["post"]))[:_PROBE_POSTS]
    contexts = [[post] for post in corpus.store.texts("post", rows)]
    texts = []
    for row, pool in zip(rows, gather(knowledge, contexts), strict=True):
        others = rng.permutation(np.flatnonzero(knowledge.catalogue.posts[pool.entries] != row))
        texts.append([pool.texts[at] for at in others[:_PROBE_REPLIES]])
    if sum(map(len, texts)) < _PROBE_POSTS:  # a corpus of a few pairs has nothing but its own comments to show
        comments = corpus.store.texts("comment", next(corpus.row_batches("comment", _PROBE_REPLIES, seed)))
        texts = [comments] * len(contexts)
    return Candidates.of(contexts, texts)
