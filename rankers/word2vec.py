"""Word vectors trained on the corpus, and the cosine of two texts' weighted sums of them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from indexer.corpus import Corpus
from rankers.cbow import Cbow
from rankers.dual_encoder import sum_vectors
from rankers.vectors import dots, unit_rows
from stc_core.parts import save_arrays
from stc_core.progress import progress
from stc_core.protocols import Candidates, Context, Queries, Store
from stc_core.ragged import Ragged, offsets_of
from stc_core.settings import require_positive
from stc_core.threads import thread_count

REPRODUCIBLE_PAIRS = 1_000_000  # workers share the vectors, so only one repeats itself; above this, speed comes first
TRAINING_PAIRS = 1_200_000  # passes are added or removed until about this many pairs are read
SMALL_CORPUS_PAIRS = 20_000  # below this, words that occur once are kept too


@dataclass(frozen=True)
class Word2VecSettings:
    dimensions: int = 100
    window: int = 10
    passes: int = 0  # 0: by the corpus's size
    workers: int = 0  # 0: likewise
    max_words: int = 500_000
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "dimensions", "window", "max_words")


def train_word2vec(corpus: Corpus, settings: Word2VecSettings, folder: Path) -> dict[str, Any]:
    pairs = corpus.counts["pair"]
    passes = settings.passes or min(max(round(TRAINING_PAIRS / pairs), 1), 30)
    workers = settings.workers or (1 if pairs <= REPRODUCIBLE_PAIRS else thread_count())
    settings = replace(settings, passes=passes, workers=workers)
    # Document frequencies stand in for counts, which saves a pass over the corpus.
    texts = corpus.df("post").astype(np.int64) + corpus.df("comment")
    counts = np.maximum(texts, corpus.df("pair"))
    kept = np.argsort(-texts, kind="stable")[: settings.max_words]
    kept = kept[texts[kept] >= (1 if pairs < SMALL_CORPUS_PAIRS else 2)]
    places = np.full(len(corpus.vocabulary), len(kept), np.int32)
    places[kept] = np.arange(len(kept))
    vectors = np.zeros((len(kept) + 1, settings.dimensions), np.float32)  # the last row is for the other words
    if len(kept):
        learnt = _learnt(corpus, places, counts[kept], settings)
        vectors[:-1] = _whitened(learnt, texts[kept]) * corpus.idf("comment", kept)[:, None]
    save_arrays(folder, {"vectors": vectors, "places": places})
    return asdict(settings) | {"words": len(kept)}


def _learnt(corpus: Corpus, places: np.ndarray, counts: np.ndarray, settings: Word2VecSettings) -> np.ndarray:
    random, batches = np.random.default_rng(settings.seed), list(corpus.row_batches("pair")) * settings.passes
    model, randoms = Cbow(counts, settings.dimensions, settings.window, random), random.spawn(len(batches))
    read = offsets_of([len(rows) for rows in batches])

    def learn(at: int) -> int:
        terms = _sentences(corpus.store, batches[at])
        words = Ragged(places[terms.values], terms.offsets)
        model.learn(words.where(words.values < len(counts)), read[at] / read[-1], read[at + 1] / read[-1], randoms[at])
        return len(words)

    with progress("Training word2vec", int(read[-1])) as advance, ThreadPoolExecutor(settings.workers) as pool:
        for done in pool.map(learn, range(len(batches))):
            advance(done)
    return model.vectors


def _sentences(store: Store, rows: np.ndarray) -> Ragged:
    """A post followed by its comment is one sentence, so words also learn what they are answered with."""
    pairs = store.pairs(rows)
    texts = Ragged.concatenate([store.terms("post", pairs[:, 0]), store.terms("comment", pairs[:, 1])])
    in_turn = texts.take(np.arange(len(texts)).reshape(2, -1).T.ravel())
    return Ragged(in_turn.values, in_turn.offsets[::2])


def _whitened(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Raw vectors crowd into a few directions, so any two sums look alike. Centre and whiten them."""
    vectors = unit_rows(vectors - np.average(vectors, axis=0, weights=counts))
    variances, axes = np.linalg.eigh((vectors.T * (counts / counts.sum())) @ vectors)
    return unit_rows(vectors @ (axes / np.sqrt(variances + 1e-6)))


@dataclass(frozen=True, eq=False)
class WordCosine:
    """A Scorer: the cosine of a candidate and the query made from its context."""

    corpus: Corpus
    vectors: np.ndarray
    places: np.ndarray  # each term's row in `vectors`
    make_queries: Callable[[Sequence[Context]], Queries]

    def embed(self, terms: Ragged, weights: np.ndarray | None = None) -> np.ndarray:
        """A unit vector a text, or zeros if none of its words has a vector."""
        weights = np.ones(len(terms.values), np.float32) if weights is None else weights
        return unit_rows(sum_vectors(self.places[terms.values], np.array(terms.offsets), weights, self.vectors))

    def score(self, candidates: Candidates) -> np.ndarray:
        queries, stored = candidates.contexts.once(self.make_queries), (candidates.rows >= 0).all()
        texts = self.corpus.store.terms("comment", candidates.rows) if stored else self.corpus.terms(candidates.texts)
        return dots(self.embed(queries.terms, queries.weights)[candidates.owners], self.embed(texts))
