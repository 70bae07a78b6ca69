"""Weighing replies by the generator's likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from stc_core.ragged import Ragged

# runs/generator/README.md says how these were chosen.
WEIGHTS = {
    "reply given post": 2.5,
    "gain from the post": 0.2,
    "post given reply": 0.5,
    "length": -4.5,
    "clauses": 0.7,
    "unseen phrases": -0.15,
    "echo": -2.0,
    "repetition": -0.5,
}
FREE_ECHO = 0.4  # a reply may well name what the post is about


@dataclass(frozen=True, eq=False)
class ReplyStatistics:
    """One value a candidate in each column. Log-probabilities are of whole texts, in nats."""

    reply: np.ndarray  # log p(reply | post)
    own_gain: np.ndarray  # log p(reply | post) - log p(reply), over the tokens that the post does not hold
    post: np.ndarray  # log p(post | reply)
    reply_tokens: np.ndarray  # with the end token
    post_tokens: np.ndarray
    has_clauses: np.ndarray  # a punctuation mark between its first token and its last
    unseen_phrases: np.ndarray
    echo: np.ndarray  # share of the reply's token bigrams that are the post's
    repetition: np.ndarray  # share of its tokens that it has used before

    @classmethod
    def joined(cls, parts: Sequence["ReplyStatistics"]) -> "ReplyStatistics":
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(np.concatenate([np.empty(0), *column]) for column in columns))

    def features(self) -> dict[str, np.ndarray]:
        return {
            "reply given post": self.reply / self.reply_tokens,
            "gain from the post": self.own_gain,
            "post given reply": self.post / self.post_tokens,
            "length": np.log(self.reply_tokens),
            "clauses": self.has_clauses,
            "unseen phrases": self.unseen_phrases,
            "echo": np.maximum(self.echo - FREE_ECHO, 0),
            "repetition": self.repetition,
        }

    def contributions(self) -> dict[str, np.ndarray]:
        return {name: WEIGHTS[name] * values for name, values in self.features().items()}

    def total(self) -> np.ndarray:
        return np.sum(list(self.contributions().values()), 0)


def own_gains(replies: Ragged, post: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each reply's sum of `gains` (replies, tokens). Copied tokens gain much even in nonsense, so they are left out."""
    places = np.arange(len(replies.values)) - replies.offsets[replies.owners]
    return np.bincount(replies.owners, gains[replies.owners, places] * ~np.isin(replies.values, post), len(replies))


def has_clauses(replies: Ragged, marks: np.ndarray) -> np.ndarray:
    return np.array([np.isin(row[1:-1], marks).any() for row in replies])


def overlaps(replies: Ragged, post: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reply's echo and repetition."""
    known, rows = set(pairwise(post.tolist())), [row.tolist() for row in replies]
    echo = [sum(pair in known for pair in pairwise(row)) / max(len(row) - 1, 1) for row in rows]
    return np.array(echo), np.array([(len(row) - len(set(row))) / max(len(row), 1) for row in rows])
