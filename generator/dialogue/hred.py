"""HRED, an utterance encoder under a context GRU, and VHRED, which adds a Gaussian latent variable."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from generator.dialogue.batch import Batch, Grid
from generator.dialogue.gru import Gru, Spans
from generator.dialogue.network import Encoding, Network, states_at
from generator.dialogue.settings import DialogueSettings

ANNEALING_SHARE = 0.3  # of the training, over which the KL's weight rises to 1


@dataclass(frozen=True, eq=False)
class Summary(Encoding):
    condition: Tensor  # (N, 2 * embedding): added to the decoder's input and to its output, at every step


class Hred(Network):
    def __init__(self, settings: DialogueSettings, words: int, variational: bool) -> None:
        super().__init__(settings, words)
        width, latent = settings.width, settings.latent if variational else 0
        self.variational = variational
        self.encoder = Gru(settings.embedding, width, settings.layers, settings.dropout)
        self.context = Gru(width, width, 1)
        self.start = nn.Linear(width + latent, settings.layers * width)
        self.condition = nn.Linear(width + latent, 2 * settings.embedding)
        self.readout = nn.Linear(width, settings.embedding)
        if variational:
            self.prior, self.posterior = (
                nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, 2 * latent))
                for inputs in (width, 2 * width)
            )

    def encode_turns(self, turns: Grid, batch: Batch) -> Tensor:
        states = self.encoder(self.dropped(self.vectors(turns.tokens)), turns.spans)
        return states_at(states[-1:], batch.tensor(turns.ends))[:, 0]

    def encode(self, batch: Batch) -> Summary:
        windows = Spans(batch.turn_offsets[:-1], np.diff(batch.turn_offsets))
        (states,) = self.context(self.encode_turns(batch.context, batch), windows)
        summary, losses = states[batch.tensor(batch.last_turn)], {}
        if self.variational:
            prior = gaussian(self.prior(summary))
            z = prior.mean
            if self.training:
                posterior = gaussian(self.posterior(torch.cat([summary, self.encode_turns(batch.responses, batch)], 1)))
                z = posterior.rsample()
                losses["kl"] = min(batch.share_done / ANNEALING_SHARE, 1) * kl_divergence(posterior, prior).sum()
            summary = torch.cat([summary, z], 1)
        initial = self.start(summary).tanh().unflatten(1, (self.settings.layers, -1))
        return Summary(initial, self.condition(summary), losses=losses)

    def decoder_inputs(self, embedded: Tensor, encoding: Summary, owners: Tensor) -> Tensor:
        return embedded + encoding.condition.chunk(2, 1)[0].index_select(0, owners)

    def features(self, states: Tensor, encoding: Summary, owners: Tensor) -> Tensor:
        return self.dropped(self.readout(states) + encoding.condition.chunk(2, 1)[1].index_select(0, owners))

    def log_probabilities(self, states: Tensor, encoding: Summary, batch: Batch) -> Tensor:
        grid = batch.responses
        return self.output(grid.real(self.features(states, encoding, grid.owners)), grid.real(grid.tokens))

    def next_words(self, states: Tensor, encoding: Summary, owners: Tensor) -> Tensor:
        return self.output.log_probabilities(self.features(states, encoding, owners))


def gaussian(parameters: Tensor) -> Normal:
    mean, spread = parameters.float().chunk(2, 1)
    return Normal(mean, functional.softplus(spread) + 1e-4, validate_args=False)
