"""Weighing replies by the generator's likelihoods, and choosing a varied list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from stc_core.ragged import Ragged

# runs/generator/README.md says how these were chosen.
WEIGHTS = {
    "reply given post": 2.0,
    "gain from the post": 0.3,
    "post given reply": 1.2,
    "length": -1.6,
    "unseen phrases": -0.3,
    "echo": -6.0,
    "repetition": -1.0,
}
FREE_ECHO = 0.4  # a reply may well name what the post is about
COMMON_TOKENS = 600  # the commonest, which add no variety
FRESH_TOKENS, STALE_WEIGHT = 3, -3.4  # the uncommon new tokens wanted of a reply, and the cost of each that it lacks
FULL_WEIGHT_AFTER = 4  # replies; the first few are chosen mostly for quality


@dataclass(frozen=True, eq=False)
class ReplyStatistics:
    """One value a candidate in each column. Log-probabilities are of whole texts, in nats."""

    reply: np.ndarray  # log p(reply | post)
    reply_alone: np.ndarray  # log p(reply)
    post: np.ndarray  # log p(post | reply)
    reply_tokens: np.ndarray  # with the end token
    post_tokens: np.ndarray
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
            "gain from the post": (self.reply - self.reply_alone) / self.reply_tokens,
            "post given reply": self.post / self.post_tokens,
            "length": np.log(self.reply_tokens),
            "unseen phrases": self.unseen_phrases,
            "echo": np.maximum(self.echo - FREE_ECHO, 0),
            "repetition": self.repetition,
        }

    def contributions(self) -> dict[str, np.ndarray]:
        return {name: WEIGHTS[name] * values for name, values in self.features().items()}

    def total(self) -> np.ndarray:
        return np.sum(list(self.contributions().values()), 0)


def overlaps(replies: Ragged, post: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reply's echo and repetition."""
    known, rows = set(pairwise(post.tolist())), [row.tolist() for row in replies]
    echo = [sum(pair in known for pair in pairwise(row)) / max(len(row) - 1, 1) for row in rows]
    return np.array(echo), np.array([(len(row) - len(set(row))) / max(len(row), 1) for row in rows])


def varied(scores: np.ndarray, replies: Ragged, post: np.ndarray, k: int, weight: float) -> list[tuple[int, float]]:
    """The k replies to list, each with its penalty for adding few uncommon tokens to the post and those above it."""
    fresh = [set(row[row >= COMMON_TOKENS].tolist()) - set(post.tolist()) for row in replies]
    left, penalties, chosen = scores.astype(float), np.zeros(len(scores)), []
    for _ in range(min(k, len(scores))):
        best = int((left + penalties).argmax())
        chosen.append((best, float(penalties[best])))
        left[best], fresh = -np.inf, [tokens - fresh[best] for tokens in fresh]
        lacking = np.maximum(FRESH_TOKENS - np.array([len(tokens) for tokens in fresh]), 0)
        penalties = weight * min(len(chosen) / FULL_WEIGHT_AFTER, 1) ** 2 * lacking
    return chosen
