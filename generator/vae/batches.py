"""Sources and targets laid out for the model: packed for the LSTMs, and in blocks for attention."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from generator.vae.lstm import Packing
from generator.vocabulary import END, PAD, START
from stc_core.ragged import Ragged, offsets_of

# What the decoder is told besides the source: nothing, to write the post of a reply, or FIRST_TOPIC + a topic.
PLAIN, REVERSE, FIRST_TOPIC = range(3)
BLOCK = 24  # target tokens that attend to their source in one product


def preceded(rows: Ragged, token: int) -> Ragged:
    return Ragged(np.insert(rows.values, rows.offsets[:-1], token), rows.offsets + np.arange(len(rows) + 1))


def joined(*parts: Ragged) -> Ragged:
    return Ragged.concatenate(parts)


def as_source(texts: Ragged, limit: int, reverse: bool = False) -> Ragged:
    """A first token tells the encoder whether it reads a post or a reply, and gives an empty text a state."""
    return preceded(texts.take(np.arange(len(texts)), limit), END if reverse else START)


def as_target(texts: Ragged, limit: int | None = None) -> Ragged:
    """A text that is cut has no END, so the model does not learn to stop there."""
    ended = Ragged(np.insert(texts.values, texts.offsets[1:], END), texts.offsets + np.arange(len(texts) + 1))
    return ended.take(np.arange(len(texts)), limit)


@dataclass(frozen=True, eq=False)
class Sources:
    """Texts for the encoder. Tensors by source are in the caller's order."""

    tokens: Tensor  # packed
    sizes: list[int]
    places: Tensor  # (sources, longest): where each token is packed; padding repeats the last
    lengths: Tensor

    @classmethod
    def of(cls, texts: Ragged, device: torch.device) -> "Sources":
        lengths = texts.lengths
        order = np.argsort(-lengths, kind="stable")
        packing = Packing.of(lengths[order])
        tokens = texts.values[texts.offsets[order][packing.owners] + packing.steps]
        places = packing.places(np.argsort(order)[:, None], np.minimum(np.arange(lengths.max()), lengths[:, None] - 1))
        return cls(_on(tokens, device), packing.sizes, _on(places, device), _on(lengths, device))


@dataclass(frozen=True, eq=False)
class Batch:
    """Tensors by target are in packing order, longest first; `ranks` leads back to the caller's order."""

    sources: Sources
    inputs: Tensor  # packed: the token before each target token
    targets: Tensor  # packed
    sizes: list[int]
    owners: Tensor  # each packed token's target
    ranks: Tensor
    source_of: Tensor  # by target
    signals: Tensor  # by target
    with_latent: Tensor  # the targets that are given z
    block_sources: Tensor  # (blocks,)
    block_tokens: Tensor  # (blocks * BLOCK,): the packed token in each slot, or 0 in a spare one
    slots: Tensor  # each packed token's slot

    @classmethod
    def of(
        cls,
        sources: Ragged,
        targets: Ragged,
        source_of: np.ndarray,
        device: torch.device,
        signals: np.ndarray | int = PLAIN,
        with_latent: np.ndarray | bool = False,
    ) -> "Batch":
        order = np.argsort(-targets.lengths, kind="stable")
        packing = Packing.of(targets.lengths[order])
        places = targets.offsets[order][packing.owners] + packing.steps
        inputs = np.where(packing.steps == 0, START, targets.values[places - 1])
        signals, with_latent = (np.broadcast_to(column, order.shape)[order] for column in (signals, with_latent))
        by_target = (np.argsort(order), source_of[order], signals, np.flatnonzero(with_latent))
        blocks = _blocks(source_of[order][packing.owners], len(sources))
        rest = (_on(array, device) for array in (packing.owners, *by_target, *blocks))
        packed = (_on(inputs, device), _on(targets.values[places], device))
        return cls(Sources.of(sources, device), *packed, packing.sizes, *rest)


def _blocks(token_sources: np.ndarray, sources: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.bincount(token_sources, minlength=sources)
    blocks = -(-counts // BLOCK)
    shifts = BLOCK * offsets_of(blocks)[:-1] - offsets_of(counts)[:-1]
    slots = np.empty_like(token_sources)
    slots[np.argsort(token_sources, kind="stable")] = np.arange(len(slots)) + np.repeat(shifts, counts)
    block_tokens = np.full(BLOCK * blocks.sum(), PAD)
    block_tokens[slots] = np.arange(len(slots))
    return np.repeat(np.arange(sources), blocks), block_tokens, slots


def _on(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.int64)).to(device, non_blocking=True)
