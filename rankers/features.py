"""The matching features of Ji, Lu and Li (2014), each between a post and a reply or the reply's source post."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numba
import numpy as np

from rankers.bags import Bags, ratio
from rankers.bm25 import Bm25
from rankers.dual_encoder import dots
from rankers.grams import code_points
from rankers.matches import Knowledge, Matches, measured
from stc_core.protocols import Candidates

Measure = Callable[[Matches], np.ndarray]
Other = Literal["reply", "source"]


@dataclass(frozen=True)
class Feature:
    """A Scorer. Rankers call `measure` on a batch that all their features share."""

    knowledge: Knowledge
    measure: Measure

    def score(self, candidates: Candidates) -> np.ndarray:
        return measured(self.knowledge, candidates, self.measure)


def _words(matches: Matches, other: Other) -> Bags:
    return matches.reply_words if other == "reply" else matches.source_words


def _idf(matches: Matches, terms: np.ndarray) -> np.ndarray:
    return matches.corpus.idf("pair", terms)


def _shared(matches: Matches, other: Other) -> np.ndarray:
    """1 for each of the other text's words that the last turn holds; less for an earlier turn's."""
    if other == "reply":
        return matches.words_shared
    return np.minimum(matches.source_words.counts_in(matches.post_words, matches.owners), 1)


def weighted_cosine(matches: Matches, other: Other, weigh: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    post, text = matches.post_words, _words(matches, other)
    weights = weigh(text.items)
    products = text.total(text.counts * text.counts_in(post, matches.owners) * weights**2)
    post_squares = post.total((post.counts * weigh(post.items)) ** 2)[matches.owners]
    return ratio(products, np.sqrt(post_squares * text.total((text.counts * weights) ** 2)))


def tf_idf_cosine(matches: Matches, other: Other) -> np.ndarray:
    return weighted_cosine(matches, other, partial(_idf, matches))


def topic_word_cosine(matches: Matches, other: Other) -> np.ndarray:
    return weighted_cosine(matches, other, matches.knowledge.latent.word_echoes.taken_up.take)


def shared_words(matches: Matches, other: Other) -> np.ndarray:
    return _words(matches, other).total(_shared(matches, other))


def shared_share(matches: Matches, other: Other) -> np.ndarray:
    words = _words(matches, other)
    return ratio(shared_words(matches, other), words.total(np.ones(len(words.items))))


def shared_idf(matches: Matches, other: Other) -> np.ndarray:
    words = _words(matches, other)
    return words.total(_shared(matches, other) * _idf(matches, words.items))


def mean_shared_idf(matches: Matches, other: Other) -> np.ndarray:
    return ratio(shared_idf(matches, other), shared_words(matches, other))


def latent_match(matches: Matches, other: Other = "reply") -> np.ndarray:
    vectors = matches.reply_vectors if other == "reply" else matches.source_vectors
    return dots(matches.post_vectors[matches.owners], vectors)


def engine_score(matches: Matches) -> np.ndarray:
    return Bm25(matches.corpus).score(matches.candidates)


def common_substring(matches: Matches) -> np.ndarray:
    """In characters, between the reply and the last turn."""
    posts, replies = code_points(matches.plain_posts), code_points(matches.plain_replies)
    return _longest_common(posts.values, posts.offsets, replies.values, replies.offsets, matches.owners)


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
