"""DAWnet. With neither the wide channel nor the deep one, it is SEQ2SEQ with attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from generator.attention import Attention
from generator.dialogue.batch import Batch
from generator.dialogue.channels import DeepChannel, Memory, WideChannel
from generator.dialogue.gru import Gru, Spans
from generator.dialogue.keywords import Keywords
from generator.dialogue.network import Encoding, Network, states_at
from generator.dialogue.settings import DialogueSettings
from generator.vocabulary import PAD

MASKED = -1e9  # the logit of what cannot be chosen
COPY_PENALTY = 3  # taken off each keyword's logit, so that copying starts out rare


@dataclass(frozen=True, eq=False)
class Slots:
    """K keywords a window, as the decoder is offered them."""

    words: Tensor  # (B, K)
    weights: Tensor  # (N, K); zero where the keyword is not this exchange's
    channels: Tensor  # (2, K): whether each is the deep channel's, and whether the wide one's

    @staticmethod
    def of(words: Tensor, weights: Tensor, wide: bool) -> "Slots":
        return Slots(words, weights, weights.new_tensor([[not wide], [wide]]).expand(2, words.shape[1]))

    @staticmethod
    def joined(parts: Sequence["Slots"]) -> "Slots":
        columns = zip(*((part.words, part.weights, part.channels) for part in parts), strict=True)
        return Slots(*(torch.cat(column, 1) for column in columns))


@dataclass(frozen=True, eq=False)
class ContextKeywords:
    words: Tensor  # (B, U): each window's distinct ones
    vectors: Tensor  # (B, U, embedding)
    places: Tensor  # (N, M): where each exchange's stand among them; 0 is padding
    window_of: Tensor  # (N,)

    def own(self, table: Tensor) -> Tensor:
        """(B, U, ...) -> (N, M, ...)."""
        rows = self.window_of[:, None] * self.words.shape[1] + self.places
        return table.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)

    def spread(self, values: Tensor) -> Tensor:
        """(N, M) -> (N, U), zero for the keywords of other exchanges."""
        return values.new_zeros(len(values), self.words.shape[1]).scatter(1, self.places, values)


@dataclass(frozen=True, eq=False)
class Channels(Encoding):
    window_of: Tensor  # (N,)
    memory: Memory  # the encoder's states, then the keyword slots
    slots: Slots | None
    selected: Tensor | None  # (N, M): the weight of each context keyword
    predicted: Tensor | None  # (N, count)


class Dawnet(Network):
    def __init__(self, settings: DialogueSettings, words: int, keywords: Keywords) -> None:
        super().__init__(settings, words)
        width, embedding, has_keywords = settings.width, settings.embedding, settings.wide or settings.deep
        self.encoder = Gru(embedding, width, settings.layers, settings.dropout)
        self.attention = Attention(width, width, width // 2)
        self.readout = nn.Linear(2 * width, embedding)
        self.projection = nn.Linear(embedding, width, bias=False) if has_keywords else nn.Identity()
        self.wide = WideChannel(settings, keywords) if settings.wide else None
        self.deep = DeepChannel(settings) if settings.deep else None
        self.pointer = nn.Linear(2 * width, embedding + 2) if settings.copy and has_keywords else None

    def global_channel(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The global channel: states (B, T, width), which of them each exchange sees (N, T), and its last ones."""
        grid, first_turns = batch.context, batch.turn_offsets[:-1]
        windows = Spans(grid.spans.starts[first_turns], np.add.reduceat(grid.spans.lengths, first_turns))
        layers = self.encoder(self.dropped(self.vectors(grid.tokens)), windows)
        ends = batch.tensor(grid.ends[batch.last_turn])
        visible = torch.arange(grid.shape[1], device=batch.device) <= ends[:, None] % grid.shape[1]
        return layers[-1].unflatten(0, grid.shape), visible, states_at(layers, ends)

    def encode(self, batch: Batch) -> Channels:
        window_of = batch.tensor(batch.window_of)
        values, visible, initial = self.global_channel(batch)
        losses: dict[str, Tensor] = {}
        selected = predicted = slots = None
        if self.wide or self.deep:
            words, places = batch.keyword_slots(self.settings.context_keywords)
            keywords, offered = ContextKeywords(words, self.vectors(words), places, window_of), []
            if self.deep:
                selected = self.select(keywords, initial[:, -1], batch, losses)
                offered.append(Slots.of(words, keywords.spread(selected), wide=False))
            if self.wide:
                predicted = self.predict(keywords, values, visible, initial, batch, losses)
                offered.append(own_slots(predicted, batch))
            slots = Slots.joined(offered)
            values = torch.cat([values, self.projection(self.vectors(slots.words)).to(values.dtype)], 1)
            visible = torch.cat([visible, slots.weights > 0], 1)
        memory = Memory(self.attention.keys(values), values, visible)
        return Channels(initial, window_of, memory, slots, selected, predicted, losses=losses)

    def select(self, keywords: ContextKeywords, last: Tensor, batch: Batch, losses: dict[str, Tensor]) -> Tensor:
        """The deep channel's weights (N, M). In training, its loss is put in `losses`."""
        assert self.deep
        present = (keywords.places > 0).float()
        logits = self.deep(last, keywords.own(keywords.vectors) * present[..., None])
        if self.training:
            targets = batch.padded([exchange.selected for exchange in batch.exchanges], present.shape[1]).float()
            loss = functional.binary_cross_entropy_with_logits(logits, targets, present, reduction="sum")
            losses["deep"] = self.settings.deep_weight * loss
        return logits.sigmoid() * present

    def predict(
        self, keywords: ContextKeywords, states: Tensor, visible: Tensor, initial: Tensor,
        batch: Batch, losses: dict[str, Tensor],
    ) -> Tensor:  # fmt: skip
        """The wide channel's keywords (N, count). In training, its loss is put in `losses`."""
        assert self.wide
        sources = torch.cat([states, self.projection(keywords.vectors).to(states.dtype)], 1)
        seen = torch.cat([visible, keywords.spread(keywords.places > 0)], 1)
        memory, table = Memory(self.wide.attention.keys(sources), sources, seen), self.vectors(self.wide.words)
        predicted = self.wide.predict(keywords.own(keywords.words), initial, memory, table, batch)
        if not self.training:
            return predicted
        targets = batch.padded([exchange.new_keywords for exchange in batch.exchanges], self.wide.count)
        losses["wide"] = self.settings.wide_weight * self.wide.loss(targets, initial, memory, table, batch)
        shown = torch.rand(len(targets), 1, device=batch.device) < self.settings.true_keywords
        return torch.where(shown & (targets != PAD), targets, predicted)

    def attended(self, states: Tensor, encoding: Channels, owners: Tensor, windows: Tensor | slice) -> Tensor:
        """(rows, Q, width), of the exchanges `owners` (rows, Q) -> each state beside its context vector."""
        memory, scale = encoding.memory, None
        if encoding.slots:
            weights = encoding.slots.weights
            scale = functional.pad(
                functional.embedding(owners, weights), (memory.keys.shape[1] - weights.shape[1], 0), value=1.0
            )
        visible = functional.embedding(owners, memory.visible)
        contexts, _ = self.attention(states, memory.keys[windows], memory.values[windows], visible, scale)
        return torch.cat([states, contexts], 2)

    def pointed(self, attended: Tensor, encoding: Channels, owners: Tensor, words: Tensor) -> Tensor:
        """(rows, Q, 1 + K): the log-probability of writing from the vocabulary, and of copying each keyword."""
        assert self.pointer and encoding.slots
        query, gates = self.pointer(attended).split([self.settings.embedding, 2], 2)
        weights = encoding.slots.weights
        shift = (0 if self.training else self.settings.copy_bonus) - COPY_PENALTY
        prior = torch.where(weights > 0, weights.clamp(min=1e-9).log() + shift, MASKED)
        scores = (query @ self.vectors(words).transpose(1, 2)).float() * self.settings.embedding**-0.5
        scores = scores + gates.float() @ encoding.slots.channels + functional.embedding(owners, prior)
        return functional.pad(scores, (1, 0)).log_softmax(2)

    def log_probabilities(self, states: Tensor, encoding: Channels, batch: Batch) -> Tensor:
        grid = batch.responses
        owners, targets = grid.owners.view(grid.shape), grid.tokens
        attended = self.attended(states.unflatten(0, grid.shape), encoding, owners, slice(None))
        written = self.output(self.dropped(grid.real(self.readout(attended).flatten(0, 1))), grid.real(targets))
        if not (self.pointer and encoding.slots):
            return written
        choices = self.pointed(attended, encoding, owners, encoding.slots.words)
        matches = encoding.slots.words[:, None] == targets.view(*grid.shape, 1)
        copied = (choices[..., 1:].clamp(min=-80).exp() * matches).sum(2).clamp(min=1e-30).log()
        return torch.logaddexp(grid.real(choices[..., 0].flatten()) + written, grid.real(copied.flatten()))

    def next_words(self, states: Tensor, encoding: Channels, owners: Tensor) -> Tensor:
        windows = encoding.window_of[owners]
        attended = self.attended(states[:, None], encoding, owners[:, None], windows)
        written = self.output.log_probabilities(self.readout(attended[:, 0]))
        if not (self.pointer and encoding.slots):
            return written
        words = encoding.slots.words[windows]
        choices = self.pointed(attended, encoding, owners[:, None], words)[:, 0]
        return (written + choices[:, :1]).exp().scatter_add(1, words, choices[:, 1:].exp()).log()


def own_slots(keywords: Tensor, batch: Batch) -> Slots:
    """Each exchange's keywords, (N, count), in slots that the window's other exchanges do not see."""
    grid, count = batch.singles, keywords.shape[1]
    columns = torch.arange(grid.shape[1], device=batch.device) == batch.tensor(grid.columns)[:, None]
    weights = columns[:, :, None] & (keywords != PAD)[:, None]  # (N, exchanges a window, count)
    return Slots.of(grid.laid_out(keywords).flatten(1), weights.view(-1, grid.shape[1] * count).float(), wide=True)
