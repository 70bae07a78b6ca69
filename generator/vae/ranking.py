"""Weighing a reply by the generator's likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from indexer.ragged import Ragged

# Provisional, until fitted to labels by runs/generator/tune.py.
WEIGHTS = {
    "reply given post": 1.0,
    "gain from the post": 1.0,
    "post given reply": 1.0,
    "length": 1.0,
    "echo": -2.0,
    "repetition": -3.0,
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """One value a candidate in each column. Log-probabilities are of whole texts, in nats."""

    reply: np.ndarray  # log p(reply | post)
    reply_alone: np.ndarray  # log p(reply)
    post: np.ndarray  # log p(post | reply)
    reply_tokens: np.ndarray  # with the end token
    post_tokens: np.ndarray
    echo: np.ndarray  # share of the reply's token bigrams that are the post's
    repetition: np.ndarray  # share of its tokens that it has used before

    @classmethod
    def of(
        cls, post: np.ndarray, replies: Ragged, given: np.ndarray, alone: np.ndarray, back: np.ndarray, read: np.ndarray
    ) -> "Evidence":
        known = set(_bigrams(post.tolist()))
        rows = [row.tolist() for row in replies]
        echo = [sum(pair in known for pair in _bigrams(row)) / max(len(row) - 1, 1) for row in rows]
        repetition = [(len(row) - len(set(row))) / max(len(row), 1) for row in rows]
        return cls(given, alone, back, replies.lengths + 1, read, np.array(echo), np.array(repetition))

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(np.concatenate([np.empty(0), *column]) for column in columns))

    def features(self) -> dict[str, np.ndarray]:
        return {
            "reply given post": self.reply / self.reply_tokens,
            "gain from the post": (self.reply - self.reply_alone) / self.reply_tokens,
            "post given reply": self.post / self.post_tokens,
            "length": np.log(self.reply_tokens),
            "echo": self.echo,
            "repetition": self.repetition,
        }

    def contributions(self) -> dict[str, np.ndarray]:
        return {name: WEIGHTS[name] * values for name, values in self.features().items()}

    def total(self) -> np.ndarray:
        return np.sum(list(self.contributions().values()), 0)


def _bigrams(tokens: list[int]) -> list[tuple[int, int]]:
    return list(zip(tokens, tokens[1:], strict=False))
