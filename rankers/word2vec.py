"""Word vectors trained on the corpus, and the cosine of two texts' weighted sums of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from indexer.corpus import Corpus
from rankers.dual_encoder import sum_vectors
from rankers.vectors import dots, unit_rows
from stc_core.parts import save_arrays
from stc_core.progress import progress
from stc_core.protocols import Candidates, Context, Queries
from stc_core.ragged import Ragged
from stc_core.settings import require_positive
from stc_core.threads import thread_count

REPRODUCIBLE_PAIRS = 1_000_000  # gensim repeats itself only with one worker; above this, speed comes first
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


@dataclass(frozen=True)
class _Sentences:
    """A post followed by its comment is one sentence, so words also learn what they are answered with."""

    corpus: Corpus
    names: np.ndarray  # each term's word, or None if it gets no vector
    advance: Callable[[float], None]

    def __iter__(self) -> Iterator[list[str]]:
        store = self.corpus.store
        for rows in self.corpus.row_batches("pair"):
            pairs = store.pairs(rows)
            posts, comments = store.terms("post", pairs[:, 0]), store.terms("comment", pairs[:, 1])
            for post, comment in zip(self._words(posts), self._words(comments), strict=True):
                yield post + comment
            self.advance(len(rows))

    def _words(self, terms: Ragged) -> list[list[str]]:
        return terms.split(self.names[terms.values].tolist())


def train_word2vec(corpus: Corpus, settings: Word2VecSettings, folder: Path) -> dict[str, Any]:
    from gensim.models import Word2Vec

    pairs = corpus.counts["pair"]
    epochs = settings.passes or min(max(round(TRAINING_PAIRS / pairs), 1), 30)
    workers = settings.workers or (1 if pairs <= REPRODUCIBLE_PAIRS else thread_count())
    # Document frequencies stand in for counts, which saves gensim's pass over the corpus.
    texts = corpus.df("post").astype(np.int64) + corpus.df("comment")
    counts = np.maximum(texts, corpus.df("pair"))
    kept = np.argsort(-texts, kind="stable")[: settings.max_words]
    kept = kept[texts[kept] >= (1 if pairs < SMALL_CORPUS_PAIRS else 2)]
    vectors = np.zeros((len(kept) + 1, settings.dimensions), np.float32)  # the last row is for the other words
    if len(kept):
        model = Word2Vec(
            vector_size=settings.dimensions, window=settings.window, min_count=1, workers=workers, seed=settings.seed
        )
        names = np.full(len(corpus.vocabulary), None)
        names[kept] = words = corpus.vocabulary.words(kept)
        model.build_vocab_from_freq(dict(zip(words, counts[kept].tolist(), strict=True)))
        with progress("Training word2vec", epochs * pairs) as advance:
            model.train(_Sentences(corpus, names, advance), total_examples=pairs, epochs=epochs)
        vectors[:-1] = _whitened(model.wv[words], texts[kept]) * corpus.idf("comment", kept)[:, None]
    places = np.full(len(corpus.vocabulary), len(kept), np.int32)
    places[kept] = np.arange(len(kept))
    save_arrays(folder, {"vectors": vectors, "places": places})
    return asdict(settings) | {"passes": epochs, "workers": workers, "words": len(kept)}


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
