"""The decoder, one token at a time."""

import torch
from torch import Tensor

from generator.vae.model import Memory, Vae
from generator.vocabulary import PAD


class VaeStepper:
    """Row i answers source `source_of[i]`, in ascending order, with its own z, or with none if `z` has no rows.

    `min_share` is the output layer's.
    """

    def __init__(
        self, model: Vae, memory: Memory, source_of: Tensor, signals: Tensor, z: Tensor, min_share: float = 0.0
    ) -> None:
        self.model, self.memory, self.min_share = model, memory, min_share
        rows = torch.arange(len(z), device=z.device)
        self.states, self.inward, self.outward = model.start(memory, source_of, signals, rows, z)
        self.same = (memory.tokens[:, :, None] == memory.tokens[:, None, 1:]).float()
        self._seat(source_of)

    def boost_topic(self, topic: int, amount: float) -> None:
        """Push every row this much further towards the topic than training did."""
        inward, outward = self.model.topic_direction(topic)
        self.inward, self.outward = self.inward + amount * inward, self.outward + amount * outward

    def _seat(self, source_of: Tensor) -> None:
        """Lay the rows out as a (sources, seats) table, so that a source's rows attend to it in one product."""
        seats = torch.arange(len(source_of), device=source_of.device) - torch.searchsorted(source_of, source_of)
        self.source_of, self.copyable = source_of, self.memory.tokens[source_of, 1:]
        self.seated = seats.new_zeros(len(self.same), int(seats.max()) + 1)
        self.places = source_of * self.seated.shape[1] + seats
        self.seated.view(-1)[self.places] = torch.arange(len(seats), device=seats.device)

    def step(self, tokens: Tensor) -> Tensor:
        model, memory = self.model, self.memory
        states, self.states = model.decoder.step(model.embed(tokens) + self.inward, self.states)
        queries = states.index_select(0, self.seated.view(-1)).unflatten(0, self.seated.shape)
        contexts, weights = model.attention(queries, memory.keys, memory.values, memory.mask)
        by_seat = (contexts, weights[..., 0], weights @ self.same)
        contexts, on_nothing, on_tokens = (part.flatten(0, 1).index_select(0, self.places) for part in by_seat)
        features, copying = model.read_out(states, contexts, self.outward)
        scores = model.output.log_probabilities(features, torch.log1p(-copying * (1 - on_nothing)), self.min_share)
        # Only the source's few tokens change, so the mixture never leaves log space for the whole vocabulary.
        copied = (copying[:, None] * on_tokens * (self.copyable != PAD) + 1e-30).log()
        return scores.scatter_(1, self.copyable, torch.logaddexp(scores.gather(1, self.copyable), copied))

    def keep(self, rows: Tensor) -> None:
        self.states = [(h.index_select(0, rows), c.index_select(0, rows)) for h, c in self.states]
        self.inward, self.outward = self.inward.index_select(0, rows), self.outward.index_select(0, rows)
        self._seat(self.source_of[rows])
