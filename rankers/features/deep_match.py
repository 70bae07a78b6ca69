"""The deep matching model: a small network over the two texts' local matches within each topic.

A topic is a cluster of the dual encoder's grams, and a local match is the product of the texts' vectors in it.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np

from rankers.dual_encoder import sum_vectors
from rankers.dual_training import unseen_posts
from rankers.features.batch import FeatureBatch, RankingResources, measured
from rankers.vectors import unit_rows
from stc_core.parts import map_array, save_arrays
from stc_core.protocols import Candidates
from stc_core.ragged import Ragged

_TOPICS, _HIDDEN = 24, 16
_CLUSTERED_GRAMS = 10_000
_ARRAYS = ("topics", "hidden", "hidden_bias", "output")


@dataclass(frozen=True, eq=False)
class DeepMatch:
    topics: np.ndarray  # of each gram
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray

    @classmethod
    def open(cls, folder: Path) -> "DeepMatch":
        return cls(*(map_array(folder, f"deep_{name}") for name in _ARRAYS))

    def save(self, folder: Path) -> None:
        save_arrays(folder, {f"deep_{name}": getattr(self, name) for name in _ARRAYS})

    def __call__(self, batch: FeatureBatch) -> np.ndarray:
        units = np.einsum("ij,jk->ik", _local_matches(batch, self.topics), self.hidden) + self.hidden_bias
        return (np.maximum(units, 0) * self.output).sum(axis=1)


def _local_matches(batch: FeatureBatch, topics: np.ndarray) -> np.ndarray:
    """(candidates, topics), scaled by both texts' lengths."""
    encoder = batch.encoder
    hashes, turn_weights = batch.post_hashes
    known = encoder.grams.find(hashes.values) >= 0
    posts, replies = encoder.grams.ids(hashes), encoder.grams.ids(batch.reply_hashes)
    weights = encoder.weights[posts.values] * turn_weights[known], encoder.weights[replies.values]

    def side(texts: Ragged, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lengths = np.linalg.norm(sum_vectors(texts.values, texts.offsets, scale, encoder.table), axis=1)
        return texts.values, texts.offsets, scale / (lengths[texts.owners] + np.float32(1e-6))

    sides = *side(posts, weights[0]), *side(replies, weights[1])
    return _TOPICS * _topic_products(encoder.table, topics, *sides, batch.candidates.offsets)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _topic_products(
    table: np.ndarray,
    topics: np.ndarray,
    post_grams: np.ndarray,
    post_offsets: np.ndarray,
    post_weights: np.ndarray,
    grams: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    products = np.zeros((len(offsets) - 1, _TOPICS))
    for post in range(len(bounds) - 1):
        sums = np.zeros((_TOPICS, table.shape[1]), np.float32)
        for at in range(post_offsets[post], post_offsets[post + 1]):
            sums[topics[post_grams[at]]] += post_weights[at] * table[post_grams[at]]
        for row in range(bounds[post], bounds[post + 1]):
            for at in range(offsets[row], offsets[row + 1]):
                vector, topic, product = table[grams[at]], topics[grams[at]], np.float32(0)
                for d in range(len(vector)):
                    product += vector[d] * sums[topic, d]
                products[row, topic] += weights[at] * product
    return products


def train_deep_match(resources: RankingResources, seed: int) -> DeepMatch:
    """It learns to tell a post's own comment from another post's."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    corpus, encoder, rng = resources.corpus, resources.encoder, np.random.default_rng(seed)
    rows = rng.permutation(unseen_posts(corpus))
    partners = corpus.store.partners("post", rows).take(np.arange(len(rows)), 3)
    own = corpus.store.texts("comment", partners.values)
    posts = corpus.store.texts("post", rows[partners.owners])
    both = [[comment, own[other]] for comment, other in zip(own, rng.permutation(len(own)), strict=True)]
    candidates = Candidates.of([[post] for post in posts], both)

    common = unit_rows(encoder.table[np.argsort(encoder.grams.idf, kind="stable")[:_CLUSTERED_GRAMS]])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a few passes are meant
        clusters = KMeans(min(_TOPICS, len(common)), init="random", n_init=1, max_iter=15, random_state=seed)
        topics = np.argmax(encoder.table @ unit_rows(clusters.fit(common).cluster_centers_).T, axis=1).astype(np.uint8)
        local = measured(resources, candidates, lambda batch: _local_matches(batch, topics))
        network = MLPClassifier(hidden_layer_sizes=(_HIDDEN,), learning_rate_init=0.01, max_iter=30, random_state=seed)
        network.fit(local, np.arange(len(local)) % 2 == 0)
    return DeepMatch(topics, network.coefs_[0], network.intercepts_[0], network.coefs_[1][:, 0])
