"""A context as the hybrid's stages share it: encoded once, with the stored posts nearest to its last turn."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from indexer.derived import Texts
from indexer.text import reply_keys
from rankers.hybrid.encoder import Encoded, Encoder, readable
from rankers.vectors import ratio, unit_rows
from stc_core.protocols import Context

_EARLIER_TURNS = (0.6, 0.3, 0.1)  # the weights of the turns before the last, going back
_EARLIER_SHARE = 0.25  # of a search vector, against the last turn's 1
_CONSENSUS_SHARPNESS = 12.0

Origins = Callable[[Texts], np.ndarray]  # replies -> the meanings of their own posts; NaN for a foreign text


class Query:
    def __init__(self, encoder: Encoder, context: Context) -> None:
        self.encoder, self.turn, self.is_chat = encoder, context[-1], len(context) > 1
        self._turns = readable(context[: -len(_EARLIER_TURNS) - 2 : -1])
        self.last = Encoded(encoder, self._turns[:1])
        self.meaning = self.last.meaning[0]

    @cached_property
    def response(self) -> np.ndarray:
        return self.last.response("post")[0]

    @cached_property
    def earlier_response(self) -> np.ndarray:
        if not self.is_chat:
            return np.zeros_like(self.response)
        turns = Encoded(self.encoder, self._turns[1:]).response("post")
        return unit_rows(np.array([_EARLIER_TURNS[: len(turns)]], np.float32) @ turns)[0]

    @property
    def response_with_history(self) -> np.ndarray:
        return unit_rows((self.response + _EARLIER_SHARE * self.earlier_response)[None])[0]


def shared_grams(texts: Encoded, other: Encoded) -> np.ndarray:
    """For each gram of the texts, whether any of the other texts holds it."""
    grams = np.sort(other.hashes.values)
    if not len(grams):
        return np.zeros(len(texts.owners), bool)
    return grams.take(np.searchsorted(grams, texts.hashes.values), mode="clip") == texts.hashes.values


def gram_cosines(texts: Encoded, query: Encoded) -> np.ndarray:
    """TF-IDF, with binary term frequencies."""
    squares = texts.idf**2
    lengths = np.sqrt(texts.total(squares) * (query.idf**2).sum())
    return ratio(texts.total(squares * shared_grams(texts, query)), lengths)


class Neighbours:
    """Stored posts and their comments. Comment i answers post `owners[i]`."""

    def __init__(
        self,
        query: Query,
        posts: Sequence[str],
        comments: Sequence[str],
        owners: np.ndarray,
        origins: Origins | None = None,
    ) -> None:
        self.query, self.comments, self.owners = query, comments, owners
        self.origins = origins or (lambda texts: np.full((len(texts), len(query.meaning)), np.nan))
        self.written, self.posts = posts, query.encoder.read(posts)
        self.cosines = self.posts.meaning @ query.meaning
        self.overlaps = gram_cosines(self.posts, query.last)
        # The same post, but for case, spaces and punctuation.
        self.same = np.zeros(len(posts), bool)
        if len(close := np.flatnonzero(self.cosines > 0.5)):
            own, *keys = reply_keys([query.turn, *(posts[at] for at in close.tolist())])
            self.same[close] = [key == own for key in keys]
        self.likeness = np.where(self.same, 1, (self.cosines + self.overlaps) / 2)

    @cached_property
    def replies(self) -> Encoded:
        return self.query.encoder.read(self.comments)

    @cached_property
    def votes(self) -> np.ndarray:
        """Each comment's weight in pseudo-relevance feedback. They sum to 1."""
        counts = np.bincount(self.owners)[self.owners]
        votes = np.exp(_CONSENSUS_SHARPNESS * self.likeness[self.owners]) / counts**0.5
        return (votes / max(votes.sum(), 1e-9)).astype(np.float32)

    @cached_property
    def consensus(self) -> np.ndarray:
        """What was answered to these posts, in the response space. It is short where the answers disagree."""
        return self.votes @ self.replies.response("comment")

    def sources(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the most alike of the posts that it answers, or -1."""
        order = np.argsort(self.likeness[self.owners], kind="stable")
        best = {self.comments[at]: self.owners[at] for at in order.tolist()}
        return np.array([best.get(text, -1) for text in texts], int)
