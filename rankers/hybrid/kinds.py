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


def holds_answers(corpus: Corpus, encoder: Encoder, weights: np.ndarray | None) -> bool:
    """Most pairs read like an FAQ's, or most comments are stock answers, which serve several posts."""
    count, store = corpus.searchable["pair"], corpus.store
    pairs = store.pairs(np.sort(np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)))
    posts, comments = store.texts("post", pairs[:, 0]), store.texts("comment", pairs[:, 1])
    uses = Counter(comments)
    stock = np.maximum(store.partners("comment", pairs[:, 1]).lengths, [uses[text] for text in comments]) >= 3
    if stock.mean() > 0.6:
        return True
    return (
        weights is not None
        and sigmoid(pair_vectors(encoder, posts, comments) @ weights[:-1] + weights[-1]).mean() > 0.5
    )
