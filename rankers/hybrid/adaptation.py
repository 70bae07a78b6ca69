"""What a user's labels add to the bundled rankers. It is tied to no bundle, so it outlives an upgrade."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rankers.grams import Grams
from rankers.hybrid.conversation import wording_values
from rankers.hybrid.encoder import Encoded, Encoder
from rankers.hybrid.query import Neighbours
from stc_core.parts import map_array, save_arrays

_LABELLED_QUESTIONS = 8
_INHERITED_LOGITS = 2.0  # a gain; less than half its full worth, as the bundled wording says much of the same


@dataclass(frozen=True, eq=False)
class Adaptation:
    """In conversation, corrections to the weights of a reply's grams. In an FAQ, more questions for its answers."""

    encoder: Encoder
    hashes: np.ndarray  # sorted
    weights: np.ndarray  # (grams + 1, 2), in logits; the last row is a bias
    pairs: Sequence[tuple[str, str]] = ()  # posts, each with a reply of the best level

    @classmethod
    def empty(cls, encoder: Encoder) -> "Adaptation":
        return cls(encoder, np.zeros(1, np.int64), np.zeros((2, 2)))

    @classmethod
    def from_gains(cls, encoder: Encoder, hashes: np.ndarray, gains: np.ndarray) -> "Adaptation":
        """From a format-1 hybrid's weights, which say what each gram adds to a reply's gain."""
        return cls(encoder, hashes, np.outer(np.append(gains, 0), [_INHERITED_LOGITS] * 2))

    @classmethod
    def open(cls, encoder: Encoder, folder: Path) -> "Adaptation":
        pairs = json.loads((folder / "pairs.json").read_bytes())
        return cls(encoder, map_array(folder, "hashes"), map_array(folder, "weights"), pairs)

    def save(self, folder: Path) -> None:
        save_arrays(folder, {"hashes": self.hashes, "weights": self.weights.astype(np.float32)})
        (folder / "pairs.json").write_text(json.dumps(self.pairs), "utf-8")

    def places(self, replies: Encoded) -> np.ndarray:
        return Grams(self.hashes, self.hashes).find(replies.hashes.values)

    def shift(self, replies: Encoded) -> np.ndarray:
        """(replies, 2): what to add to their logits."""
        places = self.places(replies)
        weighted = self.weights[places].T * wording_values(replies, places)
        return np.stack([replies.total(column) for column in weighted], axis=1) + self.weights[-1]

    @cached_property
    def _meanings(self) -> np.ndarray:
        return self.encoder.read([post for post, _ in self.pairs]).meaning

    def with_labelled_questions(self, near: Neighbours) -> Neighbours:
        if not self.pairs:
            return near
        nearest = np.argsort(-self._meanings @ near.query.meaning, kind="stable")[:_LABELLED_QUESTIONS]
        posts, comments = zip(*(self.pairs[at] for at in nearest), strict=True)
        owners = np.append(near.owners, len(near.written) + np.arange(len(posts)))
        return Neighbours(near.query, [*near.written, *posts], [*near.comments, *comments], owners)
