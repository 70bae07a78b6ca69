"""Pairs as token ids: choosing them, holding some out, and dealing them into batches."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from generator.batching import length_buckets
from generator.vae.batches import FIRST_TOPIC, PLAIN, REVERSE, Batch, as_source, as_target, joined
from generator.vae.settings import VaeSettings
from stc_core.ragged import Ragged

GROUP = 5  # comments that share one encoding of their post; more would make a step's gradient lopsided
BUCKET_WIDTH = 16  # tokens


@dataclass(frozen=True, eq=False)
class Examples:
    posts: Ragged
    comments: Ragged
    topics: np.ndarray  # by comment; -1 for none
    pairs: np.ndarray  # (n, 2): a post's row and a comment's

    def __len__(self) -> int:
        return len(self.pairs)

    def only(self, pairs: np.ndarray) -> "Examples":
        return replace(self, pairs=self.pairs[pairs])


def filter_examples(examples: Examples, settings: VaeSettings, random: np.random.Generator) -> Examples:
    """Without empty posts, short comments, and copies of a comment beyond `max_copies`."""
    posts, comments = examples.pairs.T
    rows = np.flatnonzero(
        (examples.posts.lengths[posts] > 0) & (examples.comments.lengths[comments] >= settings.min_reply_length)
    )
    rows = random.permutation(rows)
    # Tuples of ints hash alike in every process.
    hashes = np.fromiter((hash(tuple(row.tolist())) for row in examples.comments), np.int64)[comments[rows]]
    order = np.argsort(hashes, kind="stable")
    return examples.only(np.sort(rows[order[_ranks(hashes[order]) < settings.max_copies]]))


def held_out(examples: Examples, size: int, random: np.random.Generator) -> tuple[Examples, Examples]:
    """Training and validation pairs. Whole posts are held out: at least one, and never all."""
    posts, inverse, counts = np.unique(examples.pairs[:, 0], return_inverse=True, return_counts=True)
    order = random.permutation(len(posts))
    fitting = np.searchsorted(np.cumsum(counts[order]), min(size, len(examples) // 20), side="right")
    held = np.isin(inverse, order[: max(fitting, 1)])
    return examples.only(~held), examples.only(held)


def epoch_plan(examples: Examples, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Batches of pair numbers in which a post's comments stand together and the posts are of like length."""
    order = random.permutation(len(examples))
    order = order[np.argsort(examples.pairs[order, 0], kind="stable")]
    posts = examples.pairs[order, 0]
    starts = np.flatnonzero(_ranks(posts) % GROUP == 0)
    groups = Ragged(order, np.append(starts, len(order)))
    buckets = examples.posts.lengths[posts[starts]] // BUCKET_WIDTH
    return [groups.take(batch).values for batch in length_buckets(buckets, size, random, groups.lengths)]


def training_batch(
    examples: Examples, pairs: np.ndarray, settings: VaeSettings, random: np.random.Generator, device: torch.device
) -> Batch:
    """Each comment with z, its topic and its post, or without them, by chance; and a few pairs backwards."""
    post_rows, comment_rows = examples.pairs[pairs].T
    shares = (settings.latent_share, settings.topic_share, settings.blank_share, settings.reverse_share)
    with_latent, with_topic, blank, reverse = (random.random(len(pairs)) < share for share in shares)
    topics = examples.topics[comment_rows]
    signals = np.where(with_topic & ~blank & (topics >= 0), FIRST_TOPIC + topics, PLAIN)
    distinct, source_of = np.unique(post_rows[~blank], return_inverse=True)
    owners = np.full(len(pairs), len(distinct))
    owners[~blank] = source_of
    backwards = int(reverse.sum())
    sources = joined(
        as_source(joined(examples.posts.take(distinct), Ragged.of([[]])), settings.post_length),
        as_source(examples.comments.take(comment_rows[reverse]), settings.reply_length, reverse=True),
    )
    targets = joined(examples.comments.take(comment_rows), examples.posts.take(post_rows[reverse]))
    return Batch.of(
        sources,
        as_target(targets, settings.reply_length),
        np.append(owners, len(distinct) + 1 + np.arange(backwards)),
        device,
        np.append(signals, np.full(backwards, REVERSE)),
        np.append(with_latent & ~blank, np.zeros(backwards, bool)),
    )


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """Each value's place among its equals, in a sorted array."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
