"""An adaptive softmax whose word vectors can double as the input embeddings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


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

    def log_probabilities(self, features: Tensor, offset: Tensor | None = None) -> Tensor:
        """(N, width) -> float32 (N, size), with each row's `offset` added to it."""
        head, *tails = (functional.linear(features, *layer).float().log_softmax(-1) for layer in self._layers())
        head, words = head if offset is None else head + offset[:, None], self.sizes[0]
        return torch.cat([head[:, :words], *(tail + head[:, words + n, None] for n, tail in enumerate(tails))], 1)

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        (weight, bias), *tails = zip(self.weight.split(self.sizes), self.bias.split(self.sizes), strict=True)
        return [(torch.cat([weight, self.band_weight]), torch.cat([bias, self.band_bias])), *tails]
