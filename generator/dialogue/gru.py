"""A GRU over sequences that lie end to end in the rows of a batch, so that no step is spent on padding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from generator.dialogue.gru_kernels import backward_step, forward_step
from generator.kernels import as_array


@dataclass(frozen=True, eq=False)
class Spans:
    """Sequence i fills `lengths[i]` positions, at least one, from `starts[i]` of a flattened batch."""

    starts: np.ndarray
    lengths: np.ndarray

    @cached_property
    def longest_first(self) -> np.ndarray:
        return np.argsort(-self.lengths, kind="stable")

    @cached_property
    def steps(self) -> list[np.ndarray]:
        """For each time step, the positions of the sequences that are still running, longest first."""
        time = np.arange(self.lengths.max())[:, None]
        running = (time < self.lengths).sum(1).tolist()
        return [row[:count] for row, count in zip(time + self.starts[self.longest_first], running, strict=True)]


class Gru(nn.Module):
    def __init__(self, inputs: int, hidden: int, layers: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(nn.GRU(hidden if i else inputs, hidden) for i in range(layers))
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Tensor, spans: Spans, initial: Tensor | None = None) -> list[Tensor]:
        """Each layer's states, (positions, hidden), zero outside the spans. `initial` is (spans, layers, hidden)."""
        run = run_fused if inputs.device.type == "cpu" else run_padded
        states: list[Tensor] = []
        for i, layer in enumerate(self.layers):
            start = inputs.new_zeros(len(spans.starts), layer.hidden_size) if initial is None else initial[:, i]
            states.append(run(layer, self.dropout(states[-1]) if i else inputs, spans, start))
        return states

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        """The next state, (rows, layers, hidden)."""
        states = []
        for i, layer in enumerate(self.layers):
            inputs = torch.gru_cell(inputs, state[:, i], *layer.all_weights[0])
            states.append(inputs)
        return torch.stack(states, 1)


def run_padded(layer: nn.GRU, inputs: Tensor, spans: Spans, initial: Tensor) -> Tensor:
    """By torch's own GRU, which is one cuDNN call on a GPU."""
    time = np.arange(spans.lengths.max())[:, None]
    real = torch.as_tensor(time < spans.lengths, device=inputs.device)
    positions = torch.as_tensor(spans.starts + np.minimum(time, spans.lengths - 1), device=inputs.device)
    with torch.autocast(inputs.device.type, enabled=False):  # it would choose float16, which needs loss scaling
        states, _ = layer(inputs[positions].float(), initial[None].float().contiguous())
    return states.new_zeros(len(inputs), layer.hidden_size).index_copy(0, positions[real], states[real])


def run_fused(layer: Any, inputs: Tensor, spans: Spans, initial: Tensor) -> Tensor:
    """On a CPU, torch's GRU records a dozen small operations a step. This takes one product and one kernel."""
    projected = functional.linear(inputs, layer.weight_ih_l0, layer.bias_ih_l0)
    return Recurrence.apply(projected, layer.weight_hh_l0.to(projected.dtype), layer.bias_hh_l0, initial.float(), spans)


def rounded(rows: int) -> int:
    """oneDNN compiles a kernel for each new shape, so a product takes some idle rows along."""
    return rows if rows <= 16 else -(-rows // 16) * 16


class Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor, initial: Tensor, spans: Spans) -> Tensor:
        positions, size = len(projected), weight.shape[1]
        state = initial[spans.longest_first]
        operand = state.to(projected.dtype, copy=True)
        recurrent = projected.new_empty(len(state), 3 * size)
        outputs, previous = projected.new_zeros(positions, size), projected.new_zeros(positions, size)
        gates = projected.new_empty(positions, 4 * size)
        arrays = [as_array(t) for t in (projected, recurrent, bias, state, operand, outputs, previous, gates)]
        transposed, running = weight.t(), 0
        for rows in spans.steps:
            if rounded(len(rows)) != running:
                running = rounded(len(rows))
                left, product = operand[:running], recurrent[:running]
            torch.mm(left, transposed, out=product)
            forward_step(rows, *arrays)
        ctx.save_for_backward(weight, previous, gates)
        ctx.spans = spans
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        weight, previous, gates = ctx.saved_tensors
        (positions, size), count = previous.shape, len(ctx.spans.starts)
        d_state, d_through = torch.zeros(count, size), previous.new_zeros(count, size)
        d_inputs, d_recurrent = previous.new_zeros(positions, 3 * size), previous.new_zeros(positions, 3 * size)
        operand = previous.new_zeros(count, 3 * size)
        tensors = (gradients[0].contiguous(), previous, gates, d_through, d_state, d_inputs, d_recurrent, operand)
        arrays, running = [as_array(t) for t in tensors], 0
        for rows in reversed(ctx.spans.steps):
            if rounded(len(rows)) != running:
                running = rounded(len(rows))
                left, product = operand[:running], d_through[:running]
            backward_step(rows, *arrays)
            torch.mm(left, weight, out=product)
        d_initial = (d_state + d_through)[np.argsort(ctx.spans.longest_first)]
        return d_inputs, d_recurrent.t() @ previous, d_recurrent.sum(0).float(), d_initial, None
