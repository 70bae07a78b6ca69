"""An adaptive softmax whose word vectors can double as the input embeddings."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from generator.kernels import as_array, f32, kernel, load


class OutputLayer(nn.Module):
    """The head holds the ids below the first cutoff, and one entry for each band of rarer ids.

    A target costs the head and its own band only, so ids must be ordered by frequency.
    """

    def __init__(self, width: int, size: int, cutoffs: Sequence[int] = (512, 2048, 8192)) -> None:
        super().__init__()
        self.bounds = [0, *(cutoff for cutoff in cutoffs if cutoff < size), size]
        self.sizes = np.diff(self.bounds).tolist()
        self.weight = nn.Parameter(torch.randn(size, width) * 0.3 * width**-0.5)
        self.bias = nn.Parameter(torch.zeros(size))
        self.band_weight = nn.Parameter(torch.zeros(len(self.sizes) - 1, width))
        self.band_bias = nn.Parameter(torch.zeros(len(self.sizes) - 1))

    @torch.no_grad()
    def start_from(self, counts: np.ndarray) -> None:
        """Begin as the unigram model of these target counts, which saves the first few hundred steps."""
        bands = (torch.as_tensor(counts, dtype=torch.float32) + 1).split(self.sizes)
        self.bias.copy_(torch.cat([(band / band.sum()).log() for band in bands]))
        for number, band in enumerate(bands[1:]):
            self.band_bias[number] = (band.sum() / bands[0].sum()).log()

    def forward(self, features: Tensor, targets: Tensor) -> Tensor:
        """(N, width), (N,) -> each target's float32 log-probability (N,)."""
        head, *tails = self._layers()
        bands = torch.bucketize(targets, targets.new_tensor(self.bounds[1:-1]), right=True)
        in_head = torch.where(bands == 0, targets, self.sizes[0] + bands - 1)
        result = -functional.cross_entropy(functional.linear(features, *head).float(), in_head, reduction="none")
        for band, tail in enumerate(tails, 1):
            rows = (bands == band).nonzero().squeeze(1)
            logits = functional.linear(features.index_select(0, rows), *tail).float()
            loss = functional.cross_entropy(logits, targets[rows] - self.bounds[band], reduction="none")
            result = result.index_add(0, rows, -loss)
        return result

    def log_probabilities(self, features: Tensor, offset: Tensor | None = None, min_share: float = 0.0) -> Tensor:
        """(N, width) -> float32 (N, size), with each row's `offset` added to it.

        A band that is, as a whole, less likely than `min_share` of the head's best word may be left at -inf.
        """
        layer, *tails = self._layers()
        head, words = functional.linear(features, *layer).float().log_softmax(-1), self.sizes[0]
        head = head if offset is None else head + offset[:, None]
        if head.requires_grad or not head.is_cpu:
            bands = (functional.linear(features, *tail).float().log_softmax(-1) for tail in tails)
            return torch.cat([head[:, :words], *(band + head[:, words + n, None] for n, band in enumerate(bands))], 1)
        table = head.new_full((len(head), self.bounds[-1]), -torch.inf)
        table[:, :words] = head[:, :words]
        floors = head[:, :words].amax(1) + (math.log(min_share) if min_share else -math.inf)
        for n, tail in enumerate(tails):
            rows = (head[:, words + n] >= floors).nonzero().squeeze(1)
            logits = functional.linear(features.index_select(0, rows), *tail)
            offsets = head[rows, words + n].numpy()
            _log_softmax_into(as_array(logits), offsets, table.numpy(), rows.numpy(), self.bounds[n + 1])
        return table

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        (weight, bias), *tails = zip(self.weight.split(self.sizes), self.bias.split(self.sizes), strict=True)
        return [(torch.cat([weight, self.band_weight]), torch.cat([bias, self.band_bias])), *tails]


@njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
def _log_softmax_into(logits: np.ndarray, offsets: np.ndarray, table: np.ndarray, rows: np.ndarray, start: int) -> None:
    """A row stays in cache from its logits to its place in the table. Torch makes four passes over them all."""
    for row in range(len(logits)):
        given, out = logits[row], table[rows[row], start : start + logits.shape[1]]
        key, total = np.int32(-(2**31)), f32(0)
        for n in range(len(out)):
            out[n] = load(given[n])
        bits = out.view(np.int32)
        for n in range(len(out)):
            key = max(key, _ordered(bits[n]))
        top = np.int32(_ordered(key)).view(np.float32)
        for n in range(len(out)):
            total += _exp(out[n] - top)
        shift = offsets[row] - top - np.log(total)
        for n in range(len(out)):
            out[n] += shift


@kernel
def _ordered(bits: Any) -> Any:
    """A float's bits as an integer that sorts alike, and back. A maximum of integers vectorises."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _exp(x: Any) -> Any:
    """For x <= 0, to a relative 1e-6. Unlike libm's, it vectorises."""
    x = max(x, f32(-80))
    power = np.floor(x * f32(1.442695) + f32(0.5))
    r = x - power * f32(0.69314718)
    series = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    return (f32(1) + r * (f32(1) + r * (f32(0.5) + r * series))) * np.int32((np.int32(power) + 127) << 23).view(f32)
