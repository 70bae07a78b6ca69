"""What the four models share: a GRU decoder that writes from an encoding of the context."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from generator.dialogue.batch import Batch
from generator.dialogue.gru import Gru
from generator.dialogue.settings import DialogueSettings
from generator.kernels import dropout
from generator.output import OutputLayer
from generator.vocabulary import START


@dataclass(frozen=True, eq=False)
class Encoding:
    """What a model made of B windows with N exchanges. Subclasses add their own."""

    initial: Tensor  # (N, layers, width): the decoder's first state
    losses: dict[str, Tensor] = field(kw_only=True)  # weighted and summed; only in training


class Network(nn.Module):
    def __init__(self, settings: DialogueSettings, words: int) -> None:
        super().__init__()
        self.settings = settings
        self.output = OutputLayer(settings.embedding, words)
        self.decoder = Gru(settings.embedding, settings.width, settings.layers, settings.dropout)

    def encode(self, batch: Batch) -> Any:
        """Outside training, this never looks at a response."""
        raise NotImplementedError

    def decoder_inputs(self, embedded: Tensor, encoding: Any, owners: Tensor) -> Tensor:
        return embedded

    def log_probabilities(self, states: Tensor, encoding: Any, batch: Batch) -> Tensor:
        """Of each response token, from the decoder's states over the grid of responses."""
        raise NotImplementedError

    def next_words(self, states: Tensor, encoding: Any, owners: Tensor) -> Tensor:
        """(rows, width), and each row's exchange -> log-probabilities (rows, vocabulary)."""
        raise NotImplementedError

    def vectors(self, words: Tensor) -> Tensor:
        # Sparse, so that a lookup's gradient is added to the output layer's and needs no table of its own.
        return functional.embedding(words, self.output.weight, sparse=True) * self.settings.embedding**0.5

    def dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout if self.training else 0.0)

    def token_likelihoods(self, batch: Batch, encoding: Any) -> Tensor:
        grid = batch.responses
        inputs = self.decoder_inputs(self.dropped(self.vectors(grid.shifted(START))), encoding, grid.owners)
        return self.log_probabilities(self.decoder(inputs, grid.spans, encoding.initial)[-1], encoding, batch)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The loss and its parts, a response token."""
        encoding = self.encode(batch)
        likelihoods = self.token_likelihoods(batch, encoding)
        parts = {"response": -likelihoods.sum(), **encoding.losses}
        parts = {name: part / len(likelihoods) for name, part in parts.items()}
        return {"loss": torch.stack(list(parts.values())).sum(), **parts}

    @torch.no_grad()
    def likelihoods(self, batch: Batch) -> np.ndarray:
        """Each response's log-probability."""
        tokens = self.token_likelihoods(batch, self.encode(batch))
        return np.bincount(batch.responses.flat.owners, tokens.cpu().numpy())


class DialogueStepper:
    """The decoder's state while it writes replies: a Stepper."""

    def __init__(self, network: Network, encoding: Encoding) -> None:
        self.network, self.encoding, self.state = network, encoding, encoding.initial.float()
        self.owners = torch.arange(len(self.state), device=self.state.device)

    def step(self, tokens: Tensor) -> Tensor:
        inputs = self.network.decoder_inputs(self.network.vectors(tokens), self.encoding, self.owners)
        self.state = self.network.decoder.step(inputs, self.state)
        return self.network.next_words(self.state[:, -1], self.encoding, self.owners)

    def keep(self, rows: Tensor) -> None:
        self.state, self.owners = self.state[rows], self.owners[rows]


def states_at(layers: list[Tensor], positions: Tensor) -> Tensor:
    """(positions, layers, width)."""
    return torch.stack([states.index_select(0, positions) for states in layers], 1)
