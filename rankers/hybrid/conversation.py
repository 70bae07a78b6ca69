"""The ranker for social comments and dialogues: weights on a reply's wording, under a small network of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.derived import Texts
from rankers.hybrid.encoder import Encoded, readable
from rankers.hybrid.features import conversation_features, vector_of
from rankers.hybrid.query import Neighbours, shared_grams


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def expected_gain(logits: np.ndarray, acceptable: float = 1 / 3) -> np.ndarray:
    """From the logits of being acceptable and of being of the best level, whose gain is 1."""
    return sigmoid(logits) @ np.array([acceptable, 1 - acceptable])


def level_targets(grades: np.ndarray) -> np.ndarray:
    """What the two chances should be, for grades from 0 (unsuitable) through 0.5 (acceptable) to 1 (the best level)."""
    return np.stack([2 * grades, 2 * grades - 1], axis=1).clip(0, 1).astype(np.float32)


def wording_values(texts: Encoded, places: np.ndarray) -> np.ndarray:
    """Each gram's value in its text's wording vector, which has about unit length; 0 where its place is -1."""
    return (places >= 0) / np.sqrt(texts.hashes.lengths + 1.0)[texts.owners]


@dataclass(frozen=True, eq=False)
class Measured:
    """One context's replies, as the ranker reads them."""

    replies: Encoded
    sources: np.ndarray  # each one's place among the neighbours, or -1
    shared: np.ndarray  # for each of their grams, whether the last turn holds it
    values: np.ndarray  # (replies, features)
    groups: list[str]  # of each feature

    @classmethod
    def of(cls, near: Neighbours, texts: Sequence[str]) -> "Measured":
        texts = Texts(texts)
        replies, sources = Encoded(near.query.encoder, readable(texts, texts.plain)), near.sources(texts)
        shared = shared_grams(replies, near.query.last)
        features = conversation_features(near, replies, sources, shared, near.origins(texts))
        groups = [group for group, columns in features.items() for _ in columns]
        values = np.empty((len(texts), len(groups)), np.float32)
        for at, column in enumerate(column for columns in features.values() for column in columns):
            values[:, at] = column
        return cls(replies, sources, shared, values, groups)

    @property
    def stored(self) -> np.ndarray:
        """Whether the corpus holds each reply, and so knows its post."""
        return ~np.isnan(self.values).any(axis=1)


class ConversationRanker:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = {name: values.astype(np.float32) for name, values in arrays.items()}

    def wording(self, texts: Encoded, role: str, shared: np.ndarray | None = None) -> np.ndarray:
        """(texts, 2): what their grams and their meaning say of each logit, whatever the other side says."""
        weights = self.arrays[f"{role}.grams"][texts.known]
        if shared is not None:
            weights[shared] += self.arrays["shared.grams"][texts.known[shared]]
        sums = [texts.total(column) for column in weights.T * wording_values(texts, texts.known)]
        return np.stack(sums, axis=1) + texts.meaning @ self.arrays[f"{role}.meaning"]

    def inputs(self, near: Neighbours, measured: Measured) -> tuple[np.ndarray, list[str]]:
        """Standardised, with the average for what is unknown, and each one's group."""
        post, replies = near.query.last, measured.replies
        of_replies = np.hstack([self.wording(replies, "reply", measured.shared), vector_of(replies, "comment")])
        of_post = np.broadcast_to(np.hstack([self.wording(post, "post"), vector_of(post, "post")]), of_replies.shape)
        values = np.hstack([measured.values, of_post, of_replies], dtype=np.float32)
        values = (values - self.arrays["means"]) / self.arrays["deviations"]
        values[np.isnan(values)] = 0
        return values, [*measured.groups, *["context"] * of_post.shape[1], *["wording"] * of_replies.shape[1]]

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        hidden = np.maximum(inputs @ self.arrays["hidden"] + self.arrays["hidden.bias"], 0)
        hidden += np.maximum(hidden @ self.arrays["residual"] + self.arrays["residual.bias"], 0)
        return hidden @ self.arrays["output"] + self.arrays["output.bias"]
