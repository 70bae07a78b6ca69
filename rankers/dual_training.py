"""Contrastive training of the dual encoder, with in-batch negatives. It needs no labels."""

from dataclasses import dataclass
from time import monotonic

import numba
import numpy as np

from indexer.corpus import ROWS_A_BATCH, Corpus
from indexer.text import plain_many
from rankers.dual_encoder import DualEncoder, sum_vectors
from rankers.grams import Grams, hash_grams
from rankers.vectors import dots
from stc_core.progress import progress
from stc_core.protocols import Side
from stc_core.ragged import Ragged, offsets_of
from stc_core.settings import require_positive

_COUNTED_PAIRS = 250_000
_STRIPE = 24  # grams; a post is cut into stripes, and the odd ones must find the even ones


@dataclass(frozen=True)
class DualSettings:
    """Chosen by the rank of held-out posts' real comments."""

    dual_dimensions: int = 512
    max_grams: int = 150_000
    dual_pairs: int = 1_000_000
    dual_passes: int = 3
    batch_size: int = 512
    learning_rate: float = 0.2
    sharpness: float = 12.0
    dropout: float = 0.15
    sibling_share: float = 0.15  # of a batch: a comment must find another comment on its post
    stripe_share: float = 0.15

    def __post_init__(self) -> None:
        require_positive(self, "dual_dimensions", "dual_pairs")


def held_out_posts(corpus: Corpus) -> np.ndarray:
    """Posts that the encoder never sees, so that later models can learn how far to trust it."""
    count = corpus.counts["post"]
    return np.sort(np.random.default_rng(0).choice(count, min(count // 10, 3000), replace=False))


def unseen_posts(corpus: Corpus) -> np.ndarray:
    """The held-out posts, or every post of a corpus too small to spare ten."""
    rows = held_out_posts(corpus)
    return rows if len(rows) >= 10 else np.arange(corpus.counts["post"])


def train_dual_encoder(corpus: Corpus, settings: DualSettings, seed: int, deadline: float | None = None) -> DualEncoder:
    rng = np.random.default_rng(seed)
    pairs = np.concatenate([corpus.store.pairs(rows) for rows in corpus.row_batches("pair", settings.dual_pairs, seed)])
    held_out = np.isin(pairs[:, 0], held_out_posts(corpus))
    pairs = pairs if held_out.all() else pairs[~held_out]
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    posts, owners = np.unique(pairs[:, 0], return_inverse=True)

    counted = pairs[np.sort(rng.permutation(len(pairs))[:_COUNTED_PAIRS])]
    sample = _read(corpus, np.unique(counted[:, 0]), counted[:, 1])
    grams = Grams.count(sample, settings.max_grams, min_count=min(12, 1 + len(pairs) // 10_000))
    texts = grams.ids(sample) if len(counted) == len(pairs) else _read(corpus, posts, pairs[:, 1], grams)
    del sample

    # Random vectors already match shared grams; training adds what else goes together.
    table = rng.standard_normal((len(grams), settings.dual_dimensions), np.float32)
    table /= settings.dual_dimensions**0.5
    encoder, squares = DualEncoder(grams, table), np.full(len(grams), 1e-3, np.float32)
    sampler = _Sampler(texts, owners, settings, rng)
    steps, started = -(-settings.dual_passes * len(pairs) // sampler.size), monotonic()
    with progress("Training the dual encoder", steps) as advance:
        for step in range(steps):
            done = step / steps
            if deadline is not None:
                done = max(done, (monotonic() - started) / max(deadline - started, 1e-9))
            if done >= 1:
                break
            batch, same_post = sampler.draw()
            weights = encoder.weights[batch.values]
            gradients = _gradients(sum_vectors(batch.values, batch.offsets, weights, table), same_post, settings)
            rate = settings.learning_rate * min(1.0, 2 * (1 - done))
            _adagrad(batch.values, batch.offsets, weights, gradients, table, squares, rate)
            advance(1)
    return encoder


def _read(corpus: Corpus, posts: np.ndarray, comments: np.ndarray, grams: Grams | None = None) -> Ragged:
    """The posts and then the comments, as hashes, or as ids if there is a vocabulary."""
    sides: dict[Side, np.ndarray] = {"post": posts, "comment": comments}
    parts = []
    for side, rows in sides.items():
        for start in range(0, len(rows), ROWS_A_BATCH):
            hashes = hash_grams(plain_many(corpus.store.texts(side, rows[start : start + ROWS_A_BATCH])))
            parts.append(hashes if grams is None else grams.ids(hashes))
    return Ragged.concatenate(parts)


class _Sampler:
    """A post is drawn by the root of its number of comments, so that a few busy posts do not rule."""

    def __init__(self, texts: Ragged, owners: np.ndarray, settings: DualSettings, rng: np.random.Generator) -> None:
        self.texts, self.owners, self.settings, self.rng = texts, owners, settings, rng
        self.counts = np.bincount(owners)
        self.starts, self.chances = offsets_of(self.counts), np.cumsum(self.counts[owners] ** -0.5)
        self.size = min(settings.batch_size, max(2, len(owners) // 8))

    def draw(self) -> tuple[Ragged, np.ndarray]:
        """`size` texts and then their `size` partners; and which of them share a post."""
        rng, size, first_comment = self.rng, self.size, len(self.counts)
        pairs = np.searchsorted(self.chances, rng.random(size) * self.chances[-1])
        posts = self.owners[pairs]
        kinds = rng.random(size)
        siblings = self.starts[posts] + rng.integers(self.counts[posts])
        striped = kinds > 1 - self.settings.stripe_share
        left = np.where((kinds < self.settings.sibling_share) & (siblings != pairs), first_comment + siblings, posts)
        batch = self.texts.take(np.concatenate([left, np.where(striped, posts, first_comment + pairs)]))
        rows = batch.owners
        places = np.arange(len(rows)) - batch.offsets[rows] + rng.integers(2 * _STRIPE, size=size)[rows % size]
        keep = ~striped[rows % size] | (places // _STRIPE % 2 == rows // size)
        return batch.where(keep & (rng.random(len(rows)) >= self.settings.dropout)), posts[:, None] == posts


def _gradients(sums: np.ndarray, same_post: np.ndarray, settings: DualSettings) -> np.ndarray:
    """Of the softmax losses in both directions, by the sums, up to the factor `sharpness`."""
    lengths = np.sqrt(dots(sums, sums))[:, None]
    vectors = sums / (lengths + np.float32(1e-6))
    left, right = np.split(vectors, 2)
    odds = np.exp(np.float32(settings.sharpness) * (left @ right.T))
    odds[same_post & ~np.eye(len(left), dtype=bool)] = 0
    errors = odds / odds.sum(axis=1, keepdims=True) + odds / odds.sum(axis=0)
    errors[np.diag_indices(len(left))] -= 2
    gradients = np.concatenate([errors @ right, errors.T @ left])
    return (gradients - vectors * dots(gradients, vectors)[:, None]) / np.maximum(lengths, 0.5)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _adagrad(
    ids: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    gradients: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
    rate: float,
) -> None:
    for row in range(len(gradients)):
        gradient = gradients[row]
        square = (gradient * gradient).sum()
        for at in range(offsets[row], offsets[row + 1]):
            squares[ids[at]] += square * weights[at] ** 2
            vector, step = table[ids[at]], np.float32(rate * weights[at] / np.sqrt(squares[ids[at]]))
            for d in range(len(gradient)):
                vector[d] -= step * gradient[d]
