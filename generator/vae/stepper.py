"""The decoder, one token at a time."""

import torch
from torch import Tensor

from generator.vae.model import Memory, Vae


class VaeStepper:
    """Row i answers source `source_of[i]`. With z, every row is given its own."""

    def __init__(self, model: Vae, memory: Memory, source_of: Tensor, signals: Tensor, z: Tensor | None) -> None:
        self.model = model
        z = memory.summary.new_zeros(0, model.settings.latent) if z is None else z
        with_latent = torch.arange(len(z), device=z.device)
        self.states, self.inward, self.outward = model.start(memory, source_of, signals, with_latent, z)
        self.memory = [memory.keys, memory.values, memory.mask, memory.tokens]
        self.shared = len(memory.summary) == 1  # then all rows attend in one product, with no copies of the source
        if not self.shared:
            self.memory = [part.index_select(0, source_of) for part in self.memory]

    def step(self, tokens: Tensor) -> Tensor:
        model, (keys, values, mask, source) = self.model, self.memory
        states, self.states = model.decoder.step(model.embed(tokens) + self.inward, self.states)
        queries = states[None] if self.shared else states[:, None]
        contexts, weights = (part.flatten(0, 1) for part in model.attention(queries, keys, values, mask))
        features, copying = model.read_out(states, contexts, self.outward)
        scores = model.output.log_probabilities(features, torch.log1p(-copying * (1 - weights[:, 0])))
        # Only the source's few tokens change, so the mixture never leaves log space for the whole vocabulary.
        same = (source[:, 1:, None] == source[:, None, 1:]).float()
        copied = copying[:, None] * (weights[:, None, 1:] @ same).squeeze(1)
        places = source[:, 1:].expand(len(tokens), -1)
        return scores.scatter_(1, places, torch.logaddexp(scores.gather(1, places), copied.log()))

    def keep(self, rows: Tensor) -> None:
        self.states = [(h.index_select(0, rows), c.index_select(0, rows)) for h, c in self.states]
        self.inward, self.outward = self.inward.index_select(0, rows), self.outward.index_select(0, rows)
        if not self.shared:
            self.memory = [part.index_select(0, rows) for part in self.memory]
