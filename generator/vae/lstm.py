"""Stacked LSTMs over packed sequences, so that no time goes to padding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from generator.kernels import as_array, dropout
from generator.vae.cells import backward_step, forward_step
from stc_core.ragged import offsets_of

LayerState = tuple[Tensor, Tensor]  # outputs and float32 cells, each (sequences, width)


@dataclass(frozen=True, eq=False)
class Packing:
    """Time-major order for sequences sorted longest first: every first token, then every second, and so on."""

    sizes: list[int]  # sequences still running at each step
    owners: np.ndarray  # each packed place's sequence
    steps: np.ndarray  # and its step

    @classmethod
    def of(cls, lengths: np.ndarray) -> "Packing":
        steps, owners = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        return cls(np.bincount(steps).tolist(), owners, steps)

    def places(self, owners: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return offsets_of(self.sizes)[steps] + owners


class LstmStack(nn.Module):
    """Each layer adds its output to its input. cuDNN runs the layers on a GPU, and our own kernels on a CPU."""

    def __init__(self, width: int, layers: int, dropout_rate: float) -> None:
        super().__init__()
        cells: list[Any] = [nn.LSTM(width, width) for _ in range(layers)]
        for layer in cells:
            nn.init.ones_(layer.bias_hh_l0[width : 2 * width])  # the forget gate starts open
        self.layers: Any = nn.ModuleList(cells)
        self.dropout_rate = dropout_rate

    def forward(self, x: Tensor, sizes: list[int], states: list[LayerState]) -> tuple[Tensor, list[Tensor]]:
        """Packed (tokens, width) -> the same, and each layer's own outputs."""
        outputs = []
        for layer, (h, c) in zip(self.layers, states, strict=True):
            read = dropout(x, self.dropout_rate if self.training else 0.0)
            output = (run_fused if x.is_cpu else run_packed)(layer, read, sizes, (h, c))
            outputs.append(output)
            x = x + output.to(x.dtype)
        return x, outputs

    def step(self, x: Tensor, states: list[LayerState]) -> tuple[Tensor, list[LayerState]]:
        """One token of each sequence, without gradients."""
        after = []
        for layer, (h, c) in zip(self.layers, states, strict=True):
            if x.is_cpu:
                gates = (x @ layer.weight_ih_l0.T).addmm_(h, layer.weight_hh_l0.T)
                before, h, c = c, torch.empty_like(h), torch.empty_like(c)
                forward_step(*map(as_array, (gates, _bias(layer), before, c, h)))
            else:
                h, c = (state[0] for state in layer(x[None], (h[None], c.to(x.dtype)[None]))[1])
            after.append((h, c))
            x = x + h
        return x, after


def run_packed(layer: Any, x: Tensor, sizes: list[int], state: LayerState) -> Tensor:
    """By torch's own LSTM, which is one cuDNN call on a GPU."""
    dtype = layer.weight_ih_l0.dtype
    with torch.autocast(x.device.type, enabled=False):  # it would choose float16, which needs loss scaling
        first = tuple(each.to(dtype)[None].contiguous() for each in state)
        return layer(PackedSequence(x.to(dtype), torch.tensor(sizes)), first)[0].data


def run_fused(layer: Any, x: Tensor, sizes: list[int], state: LayerState) -> Tensor:
    weights = (layer.weight_ih_l0.to(x.dtype), layer.weight_hh_l0.to(x.dtype), _bias(layer))
    return _PackedLstm.apply(x, state[0].to(x.dtype), state[1].float(), *weights, sizes)


def _bias(layer: Any) -> Tensor:
    return layer.bias_ih_l0.float() + layer.bias_hh_l0


class _PackedLstm(torch.autograd.Function):
    """One layer. Only the recurrent product is made step by step; the rest are single large products."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, h: Tensor, c: Tensor, w_in: Tensor, w_back: Tensor, bias: Tensor, sizes: Any
    ) -> Any:
        # `outputs` and `cells` begin with the first states, so that each step finds its past just before it.
        first = len(h)
        outputs, cells = h.new_empty(first + len(x), h.shape[1]), c.new_empty(first + len(x), h.shape[1])
        outputs[:first], cells[:first] = h, c
        starts = offsets_of([first, *sizes]).tolist()
        spans = list(zip(starts, starts[1:], sizes, strict=False))
        with torch.autocast("cpu", enabled=False):
            gates = x @ w_in.T
            back = w_back.T.contiguous()
            gate_rows, offset, cell_rows, output_rows = map(as_array, (gates, bias, cells, outputs))
            for past, now, size in spans:
                step = slice(now - first, now - first + size)
                gates[step].addmm_(outputs[past : past + size], back)
                forward_step(gate_rows[step], offset, cell_rows[past:], cell_rows[now:], output_rows[now:])
        ctx.save_for_backward(x, w_in, w_back, gates, cells, outputs)
        ctx.spans = spans
        return outputs[first:]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        x, w_in, w_back, gates, cells, outputs = ctx.saved_tensors
        first, width = len(outputs) - len(x), outputs.shape[1]
        d_outputs = torch.cat([outputs.new_zeros(first, width), gradients[0]])
        d_cells, d_bias = torch.zeros(first, width), torch.zeros(4 * width)
        gate_rows, cell_rows, d_output_rows, *carried = map(as_array, (gates, cells, d_outputs, d_cells, d_bias))
        for past, now, size in reversed(ctx.spans):
            step = slice(now - first, now - first + size)
            backward_step(gate_rows[step], cell_rows[past:], cell_rows[now:], d_output_rows[now:], *carried)
            d_outputs[past : past + size].addmm_(gates[step], w_back)
        pasts = torch.cat([outputs[past : past + size] for past, _, size in ctx.spans])
        return gates @ w_in, d_outputs[:first], d_cells, (x.T @ gates).T, (pasts.T @ gates).T, d_bias, None
