"""A context as the hybrid's stages share it: encoded once, with the stored posts nearest to its last turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


def _unit_likeness(texts: Encoded, other: Encoded) -> np.ndarray:
    """(the texts' units, the other's units): cosines in the meaning space."""
    table = texts.encoder.meaning.codes
    ids, places = np.unique(texts.ids.values[texts.is_unit], return_inverse=True)
    left, right = (unit_rows(table[each].astype(np.float32)) for each in (ids, other.ids.values[other.is_unit]))
    return (left @ right.T)[places]


def alignment(texts: Encoded, query: Encoded) -> np.ndarray:
    """(texts, 2): how much of the query each text covers, and the other way round, unit by nearest unit."""
    likeness, owners = _unit_likeness(texts, query).clip(0), texts.owners[texts.is_unit]
    covered = np.zeros((len(texts.texts), likeness.shape[1]), np.float32)
    present, starts = np.unique(owners, return_index=True)
    if len(present):
        covered[present] = np.maximum.reduceat(likeness, starts)
    asked, stored = query.idf[query.is_unit] ** 2, texts.idf[texts.is_unit] ** 2
    totals = [np.bincount(owners, stored * each, len(covered)) for each in (likeness.max(axis=1, initial=0), 1)]
    return np.stack([covered @ asked / (asked.sum() + 1e-9), totals[0] / (totals[1] + 1e-9)], axis=1)


@dataclass(frozen=True, eq=False)
class Profile:
    """What a corpus's posts are like on the whole: in a forum on cats, two posts on cats are not alike for that."""

    size: int  # the corpus's posts
    meaning: np.ndarray  # their mean vectors
    response: np.ndarray

    @classmethod
    def of(cls, sample: Encoded, size: int) -> "Profile":
        return cls(size, sample.meaning.mean(axis=0), sample.response("post").mean(axis=0))


class Neighbours:
    """Stored posts and their comments. Comment i answers post `owners[i]`."""

    def __init__(
        self,
        query: Query,
        posts: Sequence[str],
        comments: Sequence[str],
        owners: np.ndarray,
        origins: Origins | None = None,
        profile: Profile | None = None,
    ) -> None:
        self.query, self.comments, self.owners = query, comments, owners
        self.origins = origins or (lambda texts: np.full((len(texts), len(query.meaning)), np.nan))
        self.written, self.posts = posts, query.encoder.read(posts)
        self.profile = profile or Profile.of(query.last, len(posts))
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
