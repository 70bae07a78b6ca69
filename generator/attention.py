"""Attention of a whole sequence of queries at once, so that it can follow a fused recurrent layer."""

from typing import Literal

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """Scores are a scaled dot product, or for "mlp" `v . tanh(W query + U memory)`."""

    def __init__(self, query_width: int, memory_width: int, width: int, kind: Literal["dot", "mlp"] = "dot") -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width)
        self.key = nn.Linear(memory_width, width, bias=False)
        self.energy = nn.Linear(width, 1, bias=False) if kind == "mlp" else None

    def keys(self, memory: Tensor) -> Tensor:
        """Computed once a memory, however many steps attend to it."""
        return self.key(memory)

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """(B, T, query), (B, S, width), (B, S, V) -> contexts (B, T, V) and float32 weights (B, T, S).

        `mask` is true for the slots that may be read: (B, S), or (B, T, S) where queries differ.
        `scale`, (B, T or 1, S), acts as if each slot of the memory had been multiplied by it.
        """
        return self.attend(self.query(queries), keys, values, mask, scale)

    def attend(
        self, projected: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """As `forward`, for queries that have been through `self.query`."""
        if self.energy is None:
            scores = (projected @ keys.transpose(1, 2)).float() * keys.shape[-1] ** -0.5
            scores = scores if scale is None else scores * scale
        else:
            slots = keys[:, None] if scale is None else keys[:, None] * scale[..., None].to(keys.dtype)
            # tanh(x) = 2 sigmoid(2x) - 1, and softmax ignores the constant. In bfloat16, sigmoid is far faster.
            scores = 2 * self.energy((2 * projected[:, :, None] + 2 * slots).sigmoid_()).squeeze(-1).float()
        weights = (scores + torch.where(mask if mask.ndim == 3 else mask[:, None], 0.0, -1e9)).softmax(-1)
        return (weights if scale is None else weights * scale).to(values.dtype) @ values, weights
