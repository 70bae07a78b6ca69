"""What the cross-encoder is tuned on: the corpus's own pairs first, and then any labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankers.labels import Labelled
from rankers.matches import Knowledge
from stc_core.settings import require_positive

_REAL_GRADE = 0.6  # a real comment is acceptable, and now and then of the best level
_BLOCK = 3000
_NEGATIVE_RANKS = (2, 30)  # among a block's comments; the very nearest are too often fair replies


@dataclass(frozen=True)
class Tuning:
    cross_pairs: int = 2000  # of the corpus, read before the labels
    cross_passes: int = 1
    cross_batch_size: int = 24
    cross_learning_rate: float = 6e-5
    frozen_share: float = 0.5  # of the layers, from the bottom

    def __post_init__(self) -> None:
        require_positive(self, "cross_batch_size", "cross_passes")


@dataclass(frozen=True, eq=False)
class Examples:
    """A grade runs from 0 (unsuitable) through 0.5 (acceptable) to 1 (the best level)."""

    posts: Sequence[str]
    replies: Sequence[str]
    grades: np.ndarray


def from_labels(labelled: Labelled) -> Examples:
    candidates = labelled.candidates
    return Examples([" ".join(candidates.contexts[at]) for at in candidates.owners], candidates.texts, labelled.grades)


def from_pairs(knowledge: Knowledge, count: int, seed: int) -> Examples:
    """Up to `count` posts, each with its own comment and with one that the dual encoder confuses with it."""
    corpus, encoder, rng = knowledge.corpus, knowledge.latent.encoder, np.random.default_rng(seed)
    rows = rng.choice(corpus.counts["post"], min(count, corpus.counts["post"]), replace=False)
    posts: list[str] = []
    replies: list[str] = []
    for block in np.array_split(rows, -(-len(rows) // _BLOCK)) if len(rows) > 1 else ():
        partners = corpus.store.partners("post", block)
        own = corpus.store.texts("comment", partners.values[partners.offsets[:-1] + rng.integers(partners.lengths)])
        texts = corpus.store.texts("post", block)
        cosines = encoder.embed(texts) @ encoder.embed(own).T
        np.fill_diagonal(cosines, -2)
        ranks = np.minimum(rng.integers(*_NEGATIVE_RANKS, len(block)), len(block) - 2)
        others = np.argsort(-cosines, axis=1, kind="stable")[np.arange(len(block)), ranks]
        posts += [text for text in texts for _ in range(2)]
        replies += [reply for at, other in enumerate(others) for reply in (own[at], own[other])]
    return Examples(posts, replies, np.tile([_REAL_GRADE, 0.0], len(posts) // 2))
