"""Fitting wording weights to labels, for a user's adaptation and for the bundled rankers alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from rankers.hybrid.adaptation import Adaptation
from rankers.hybrid.conversation import ConversationRanker, Measured, level_targets, sigmoid, wording_values
from rankers.hybrid.encoder import Encoded
from rankers.hybrid.retrieval import PostSearch
from rankers.labels import Labelled
from stc_core.progress import progress
from stc_core.protocols import Contexts

_GRAM_PENALTY, _TOPIC_PENALTY, _BIAS_PENALTY = 12.0, 5.0, 300.0  # strong, so that a few labels change little
_LOGITS_A_CHANCE = 4.5  # about the logit's slope, where most chances lie


def wording_matrix(texts: Sequence[Encoded], places: Sequence[np.ndarray], width: int) -> Any:
    """A sparse row a text. `places` holds each gram's column, or -1."""
    values = np.concatenate(list(map(wording_values, texts, places)), dtype=np.float32)
    lengths, kept = np.concatenate([each.hashes.lengths for each in texts]), values > 0
    rows, columns = np.repeat(np.arange(len(lengths)), lengths), np.concatenate(places)
    return sparse.csr_array((values[kept], (rows[kept], columns[kept])), (len(lengths), width))


def intercepts(owners: np.ndarray) -> Any:
    return sparse.csr_array((np.ones(len(owners), np.float32), (np.arange(len(owners)), owners)))


def ridge(blocks: Sequence[Any], penalties: Sequence[float], targets: np.ndarray) -> list[np.ndarray]:
    """Each block of columns, sparse or dense, has a penalty of its own. Returns each block's (columns, targets)."""
    scaled = [block * np.float32(penalty**-0.5) for block, penalty in zip(blocks, penalties, strict=True)]
    bounds = np.cumsum([block.shape[1] for block in blocks])

    def forward(weights: np.ndarray) -> Any:
        return sum(block @ own for block, own in zip(scaled, np.split(weights.astype("f"), bounds), strict=False))

    def backward(errors: np.ndarray) -> np.ndarray:
        return np.concatenate([errors.astype("f") @ block for block in scaled])

    design = LinearOperator((len(targets), bounds[-1]), forward, backward, dtype=np.float32)
    solution = np.column_stack([lsqr(design, target, damp=1.0, atol=1e-3, btol=1e-3)[0] for target in targets.T])
    return [own * penalty**-0.5 for own, penalty in zip(np.split(solution, bounds), penalties, strict=False)]


def adapt(start: Adaptation, posts: PostSearch, ranker: ConversationRanker, labelled: Labelled) -> Adaptation:
    """Ridge regression on what the bundled ranker and `start` still get wrong."""
    candidates, replies, chances = labelled.candidates, [], []
    with progress("Reading the labelled replies", len(labelled)) as advance:
        for context, texts in zip(candidates.contexts, candidates.groups(), strict=True):
            near = posts(Contexts([context]))[0].near
            measured = Measured.of(near, texts)
            replies.append(measured.replies)
            chances.append(sigmoid(ranker.logits(ranker.inputs(near, measured)[0]) + start.shift(measured.replies)))
            advance(len(texts))
    hashes = np.unique(np.concatenate([start.hashes, *(each.hashes.values for each in replies)]))
    adapted = replace(start, hashes=hashes, weights=np.zeros((len(hashes) + 1, 2)))
    adapted.weights[[*np.searchsorted(hashes, start.hashes), -1]] = start.weights
    wording = wording_matrix(replies, list(map(adapted.places, replies)), len(hashes))
    blocks = wording, np.ones((len(labelled), 1), np.float32), intercepts(candidates.owners)
    errors = level_targets(labelled.grades) - np.vstack(chances)
    of_grams, bias, _ = ridge(blocks, (_GRAM_PENALTY, _BIAS_PENALTY, _TOPIC_PENALTY), errors)
    return replace(adapted, weights=adapted.weights + _LOGITS_A_CHANCE * np.vstack([of_grams, bias]))


def best_pairs(labelled: Labelled) -> list[tuple[str, str]]:
    """Each reply of the best level, after its context's last turn."""
    candidates = labelled.candidates
    best = np.flatnonzero(labelled.grades == 1)
    return [(candidates.contexts[candidates.owners[at]][-1], candidates.texts[at]) for at in best]
