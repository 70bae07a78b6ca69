"""LDA topics: gensim learns them, and a text's topics are inferred from the saved arrays alone."""

from collections.abc import Iterator
from copy import copy
from time import monotonic
from typing import Any

import numpy as np
from numba import njit

from generator.topic_settings import LdaSettings
from indexer.corpus import Corpus
from stc_core.errors import StcError
from stc_core.parts import Part
from stc_core.progress import progress
from stc_core.ragged import Ragged
from stc_core.threads import thread_count

COMMENTS_A_DOCUMENT = 20
CHUNK = 4000  # documents an update
SHARDS = 8  # of an update, for worker processes; fixed, so that the topics do not depend on the cores
FOLD_IN_ROUNDS = 8


def learn_topics(corpus: Corpus, settings: LdaSettings, seed: int, deadline: float | None) -> dict[str, np.ndarray]:
    """The arrays of a TopicModel. A document is a post with its comments: either alone is too short for LDA."""
    from gensim.models import LdaModel
    from joblib import Parallel, delayed

    documents, terms = _documents(corpus, settings, seed)
    count = min(settings.lda_topics, len(terms), documents.shape[0])
    words = dict.fromkeys(range(len(terms)), "")
    model = LdaModel(None, count, words, alpha=0.02, eta=0.01, iterations=20, eval_every=0, random_state=seed)
    model.state.sstats[:] = _first_guess(documents, count, seed)
    model.state.numdocs = documents.shape[0]
    model.sync_state()
    chunks = np.array_split(
        np.random.default_rng(seed).permutation(documents.shape[0]), documents.shape[0] // CHUNK + 1
    )
    shards = SHARDS if len(chunks) > 1 else 1
    with (
        progress("Learning topics", settings.lda_passes * len(chunks)) as advance,
        Parallel(min(thread_count(), shards), max_nbytes=None, idle_worker_timeout=5) as workers,
    ):
        for number, rows in enumerate(chunks * settings.lda_passes):
            if deadline is not None and monotonic() > deadline:
                break
            # Online updates by hand: `update` would count the documents of each pass as new ones.
            seen = type(model.state)(model.eta, model.state.sstats.shape, model.dtype)
            reader = copy(model)
            reader.state = None  # inference does not need it, and it would be sent to every worker
            parts = enumerate(np.array_split(rows, shards))
            tasks = (delayed(_expected_counts)(reader, documents[part], (seed, number, at)) for at, part in parts)
            seen.sstats, seen.numdocs = sum(workers(tasks)), len(rows)
            model.do_mstep((number + 4) ** -0.5, seen)
            advance(1)
    counts = np.ascontiguousarray(model.state.sstats.T, np.float32)
    return {"terms": terms, "counts": counts[:, np.argsort(-counts.sum(0), kind="stable")].copy()}


def _expected_counts(model: Any, documents: Any, seed: tuple[int, ...]) -> np.ndarray:
    from gensim.matutils import Sparse2Corpus

    model.random_state = np.random.RandomState(seed)
    return model.inference(list(Sparse2Corpus(documents, documents_columns=False)), collect_sstats=True)[1]


def _documents(corpus: Corpus, settings: LdaSettings, seed: int) -> tuple[Any, np.ndarray]:
    """A sparse 0/1 matrix of documents by words, and the words' term ids."""
    from scipy import sparse

    def chunks() -> Iterator[sparse.csr_matrix]:
        for rows in corpus.row_batches("post", settings.lda_documents, seed):
            posts = corpus.store.terms("post", rows)
            partners = corpus.store.partners("post", rows).take(np.arange(len(rows)), COMMENTS_A_DOCUMENT)
            comments = corpus.store.terms("comment", partners.values)
            places = np.append(posts.owners, partners.owners[comments.owners]), np.append(posts.values, comments.values)
            yield sparse.csr_matrix((np.ones(len(places[0]), bool), places), (len(rows), len(corpus.vocabulary)))

    matrix = sparse.vstack(list(chunks()), "csr")
    frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
    ranked = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
    # A word in more than a twentieth of a large corpus's documents says nothing of their topic.
    ranked = ranked[frequency[ranked] <= max(0.05 * matrix.shape[0], 200)][: 2 * settings.lda_words]
    ranked = ranked[[not word.isdigit() for word in corpus.vocabulary.words(ranked)]]
    terms = np.sort(ranked[: settings.lda_words]).astype(np.int32)
    if len(terms) < 2:
        raise StcError("The corpus has too few distinct words to learn topics from: index a larger one.")
    matrix = matrix[:, terms].astype(np.float32)
    return matrix[np.diff(matrix.indptr) >= min(4, np.median(np.diff(matrix.indptr)))], terms


def _first_guess(documents, count: int, seed: int) -> np.ndarray:  # type: ignore[no-untyped-def]
    """Topic-word counts from clusters of latent-semantic word vectors. From a random start, topics stay muddled."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    frequency = np.asarray(documents.sum(0)).ravel()
    weighted = normalize(documents.multiply((frequency + 1) ** -0.25).tocsr())
    vectors = normalize(randomized_svd(weighted, min(count, *weighted.shape), n_iter=2, random_state=seed)[2].T)
    clusters = KMeans(count, n_init=1, max_iter=15, random_state=seed).fit_predict(vectors)
    return frequency * (0.7 * (clusters == np.arange(count)[:, None]) + 0.3 / count)


class TopicModel:
    """Topics are numbered from 0, the commonest first."""

    def __init__(self, corpus: Corpus, part: Part) -> None:
        self.corpus, self.terms, self.counts = corpus, part.array("terms"), part.array("counts")  # (words, topics)
        # p(topic | word), and a weight that lets a short text's rarest word decide between topics.
        totals = self.counts.sum(1, keepdims=True) + 1e-6
        self._affinities = ((self.counts + 1e-6 / len(self)) / totals).astype(np.float32)
        self._weights = np.log1p(totals.sum() / totals.ravel()).astype(np.float32)

    def __len__(self) -> int:
        return self.counts.shape[1]

    @property
    def shares(self) -> np.ndarray:
        """Each topic's share of the corpus."""
        return self.counts.sum(0) / self.counts.sum()

    def words(self, topic: int, count: int = 10) -> list[str]:
        """Its likeliest words."""
        best = np.argsort(-self.counts[:, topic], kind="stable")[:count]
        return self.corpus.vocabulary.words(self.terms[best])

    def mixtures(self, texts: Ragged) -> np.ndarray:
        """(texts, topics) shares, from the corpus's term ids. A text with no known word has zeros."""
        places = np.searchsorted(self.terms, texts.values).clip(max=len(self.terms) - 1)
        known = Ragged(places, texts.offsets).where(self.terms[places] == texts.values)
        return _fold_in(known.values, known.offsets, self._affinities, self._weights)

    def top(self, texts: Ragged) -> np.ndarray:
        """Each text's first topic, or -1."""
        mixtures = self.mixtures(texts)
        return np.where(mixtures.any(1), mixtures.argmax(1), -1)

    def shared(self, texts: Ragged, rank: int) -> int:
        """The texts' first topic taken together, or for rank 1 their second; -1 if they have none."""
        shares = self.mixtures(texts).sum(0)
        return int(np.argsort(-shares, kind="stable")[min(rank, len(self) - 1)]) if shares.any() else -1


@njit(cache=True, fastmath=True, nogil=True)
def _fold_in(words: np.ndarray, offsets: np.ndarray, affinities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """EM for each text's mixture with the topics fixed. Unlike gensim's inference, it draws no random start."""
    topics = affinities.shape[1]
    mixtures = np.zeros((len(offsets) - 1, topics), np.float32)
    belief = np.empty(topics, np.float32)
    for text in range(len(mixtures)):
        own, mixture = words[offsets[text] : offsets[text + 1]], mixtures[text]
        belief[:] = 1
        for _ in range(FOLD_IN_ROUNDS if len(own) else 0):
            mixture[:] = 0
            for word in own:
                affinity, total = affinities[word], np.float32(1e-20)
                for topic in range(topics):
                    total += belief[topic] * affinity[topic]
                scale = weights[word] / total
                for topic in range(topics):
                    mixture[topic] += scale * belief[topic] * affinity[topic]
            mixture /= mixture.sum()
            for topic in range(topics):
                belief[topic] = mixture[topic] + np.float32(1e-3)
    return mixtures
