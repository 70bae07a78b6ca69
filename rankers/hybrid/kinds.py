"""Telling a corpus of questions and their answers from one of conversation, by a sample of its pairs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from indexer.corpus import Corpus
from rankers.hybrid.conversation import sigmoid
from rankers.hybrid.encoder import Encoder

_SAMPLE = 1000


def pair_vectors(encoder: Encoder, posts: Sequence[str], comments: Sequence[str]) -> np.ndarray:
    return np.hstack([encoder.read(posts).meaning, encoder.read(comments).meaning])


def holds_answers(corpus: Corpus, encoder: Encoder, weights: np.ndarray) -> bool:
    """Most pairs read like an FAQ's, or most comments are stock answers, which serve several posts."""
    count, store = corpus.searchable["pair"], corpus.store
    pairs = store.pairs(np.sort(np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)))
    posts, comments = store.texts("post", pairs[:, 0]), store.texts("comment", pairs[:, 1])
    uses = Counter(comments)
    stock = np.maximum(store.partners("comment", pairs[:, 1]).lengths, [uses[text] for text in comments]) >= 3
    reads_so = sigmoid(pair_vectors(encoder, posts, comments) @ weights[:-1] + weights[-1])
    return bool(stock.mean() > 0.6 or reads_so.mean() > 0.5)
