"""The matching features of Ji, Lu and Li (2014), each between a post and a reply or the reply's source post."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numba
import numpy as np

from rankers.bm25 import Bm25
from rankers.features.bags import Bags
from rankers.features.batch import FeatureBatch
from rankers.grams import code_points
from rankers.vectors import dots, ratio

Measure = Callable[[FeatureBatch], np.ndarray]
Other = Literal["reply", "source"]


def _words(batch: FeatureBatch, other: Other) -> Bags:
    return batch.reply_words if other == "reply" else batch.source_words


def _idf(batch: FeatureBatch, terms: np.ndarray) -> np.ndarray:
    return batch.corpus.idf("pair", terms)


def _shared(batch: FeatureBatch, other: Other) -> np.ndarray:
    """1 for each of the other text's words that the last turn holds; less for an earlier turn's."""
    if other == "reply":
        return batch.words_shared
    return np.minimum(batch.source_words.counts_in(batch.post_words, batch.owners), 1)


def weighted_cosine(batch: FeatureBatch, other: Other, weigh: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    post, text = batch.post_words, _words(batch, other)
    weights = weigh(text.items)
    products = text.total(text.counts * text.counts_in(post, batch.owners) * weights**2)
    post_squares = post.total((post.counts * weigh(post.items)) ** 2)[batch.owners]
    return ratio(products, np.sqrt(post_squares * text.total((text.counts * weights) ** 2)))


def tf_idf_cosine(batch: FeatureBatch, other: Other) -> np.ndarray:
    return weighted_cosine(batch, other, partial(_idf, batch))


def topic_word_cosine(batch: FeatureBatch, other: Other) -> np.ndarray:
    return weighted_cosine(batch, other, batch.resources.copy_rates.take)


def shared_words(batch: FeatureBatch, other: Other) -> np.ndarray:
    return _words(batch, other).total(_shared(batch, other))


def shared_share(batch: FeatureBatch, other: Other) -> np.ndarray:
    words = _words(batch, other)
    return ratio(shared_words(batch, other), words.total(np.ones(len(words.items))))


def shared_idf(batch: FeatureBatch, other: Other) -> np.ndarray:
    words = _words(batch, other)
    return words.total(_shared(batch, other) * _idf(batch, words.items))


def mean_shared_idf(batch: FeatureBatch, other: Other) -> np.ndarray:
    return ratio(shared_idf(batch, other), shared_words(batch, other))


def latent_match(batch: FeatureBatch) -> np.ndarray:
    return dots(batch.post_vectors[batch.owners], batch.reply_vectors)


def engine_score(batch: FeatureBatch) -> np.ndarray:
    return Bm25(batch.corpus).score(batch.candidates)


def common_substring(batch: FeatureBatch) -> np.ndarray:
    """In characters, between the reply and the last turn."""
    posts, replies = code_points(batch.plain_posts), code_points(batch.plain_replies)
    return _longest_common(posts.values, posts.offsets, replies.values, replies.offsets, batch.owners)


@numba.njit(cache=True, nogil=True)
def _longest_common(
    posts: np.ndarray, post_offsets: np.ndarray, replies: np.ndarray, offsets: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    longest = np.zeros(len(owners))
    for row, owner in enumerate(owners):
        post = posts[post_offsets[owner] : post_offsets[owner + 1]]
        runs = np.zeros(len(post) + 1, np.int32)
        for code in replies[offsets[row] : offsets[row + 1]]:
            for at in range(len(post), 0, -1):
                runs[at] = runs[at - 1] + 1 if post[at - 1] == code else 0
                longest[row] = max(longest[row], runs[at])
    return longest


WORD_MATCHES: dict[str, Callable[..., np.ndarray]] = {
    "TF-IDF cosine": tf_idf_cosine,
    "topic words": topic_word_cosine,
    "shared words": shared_words,
    "share of words": shared_share,
    "summed IDF": shared_idf,
    "mean IDF": mean_shared_idf,
}
WITH_REPLY: dict[str, Measure] = {name: partial(match, other="reply") for name, match in WORD_MATCHES.items()}
WITH_SOURCE: dict[str, Measure] = {
    f"{name}, source post": partial(match, other="source") for name, match in WORD_MATCHES.items()
}
