"""An LSTM encoder and decoder with attention, copying, a topic and a Gaussian latent variable."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from generator.attention import Attention
from generator.kernels import dropout
from generator.output import OutputLayer
from generator.vae.batches import BLOCK, FIRST_TOPIC, Batch, Sources
from generator.vae.lstm import LayerState, LstmStack
from generator.vae.settings import VaeSettings
from generator.vocabulary import PAD

# Fixed gains, which set how fast these inputs learn against the rest.
SIGNAL_SCALE, LATENT_SCALE, EMBEDDING_SCALE = 3, 0.3, 0.25


@dataclass(frozen=True, eq=False)
class Memory:
    """What the decoder knows of each source."""

    keys: Tensor  # (sources, longest, width / 2)
    values: Tensor  # (sources, longest, width)
    mask: Tensor  # (sources, longest)
    tokens: Tensor  # (sources, longest), PAD where nothing can be copied
    summary: Tensor  # (sources, width)
    last: list[Tensor]  # each encoder layer's last output


@dataclass(frozen=True, eq=False)
class Latents:
    """For the targets that are given z."""

    z: Tensor
    kl: Tensor


class Vae(nn.Module):
    """The decoder is trained with and without z and the topic. Without them, its likelihood is exact."""

    def __init__(self, settings: VaeSettings, size: int, topics: int) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.output = OutputLayer(width, size)
        self.encoder = LstmStack(width, settings.layers, settings.dropout)
        self.decoder = LstmStack(width, settings.layers, settings.dropout)
        self.attention = Attention(width, 2 * width, max(width // 2, 1))
        self.signal = nn.Embedding(FIRST_TOPIC + topics, 2 * width)
        self.steer = nn.Linear(settings.latent + 1, 2 * width, bias=False)
        self.gist = nn.Linear(width, width)
        self.prior = _mlp(2 * width, width, 2 * settings.latent)
        self.posterior = _mlp(3 * width + 1, width, 2 * settings.latent)
        self.mix = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.copy_gate = nn.Linear(2 * width, 1)
        nn.init.normal_(self.signal.weight, std=0.02)
        nn.init.constant_(self.copy_gate.bias, -2.0)

    @property
    def dtype(self) -> torch.dtype:
        kind = self.output.weight.device.type
        return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else self.output.weight.dtype

    def embed(self, tokens: Tensor) -> Tensor:
        return self.output.weight.index_select(0, tokens).to(self.dtype) * (EMBEDDING_SCALE * self.settings.width**0.5)

    def encode(self, sources: Sources) -> Memory:
        embedded = self.embed(sources.tokens)
        start = embedded.new_zeros(len(sources.lengths), self.settings.width)
        states, outputs = self.encoder(embedded, sources.sizes, [(start, start)] * self.settings.layers)
        places = sources.places
        # A key also holds the token before its own, so that the decoder can copy a phrase token by token.
        previous = torch.zeros_like(sources.tokens)
        mask = torch.arange(places.shape[1], device=places.device) < sources.lengths[:, None]
        previous[places[:, 1:][mask[:, 1:]]] = places[:, :-1][mask[:, 1:]]
        keys = self.attention.keys(torch.cat([states, embedded.index_select(0, previous)], 1))
        values = _rows(states, places)
        summary = ((mask / sources.lengths[:, None]).to(values.dtype)[:, None] @ values).squeeze(1)
        tokens = sources.tokens[places] * mask
        tokens[:, 0] = PAD
        last = [output.index_select(0, places[:, -1]) for output in outputs]
        return Memory(_rows(keys, places), values, mask, tokens, summary, last)

    def prior_of(self, summary: Tensor, signals: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log standard deviation of p(z | post, topic)."""
        mean, log_std = self.prior(self._known(summary, signals)).float().chunk(2, 1)
        return mean, log_std.clamp(-4, 2)

    def infer(self, batch: Batch, memory: Memory) -> Latents:
        """Draw z from q(z | post, topic, comment), which reads the comment's tokens and length."""
        rows, count = batch.with_latent, len(batch.ranks)
        lengths = torch.bincount(batch.owners, minlength=count)[:, None].float()
        words = self.embed(batch.targets).float()
        comments = words.new_zeros(count, words.shape[1]).index_add(0, batch.owners, words) * lengths**-0.5
        seen = torch.cat([comments, lengths.log() - 2.5], 1)[rows].to(self.dtype)
        summary, signals = memory.summary.index_select(0, batch.source_of[rows]), batch.signals[rows]
        prior_mean, prior_log_std = self.prior_of(summary, signals)
        # The posterior is written relative to the prior, so the KL depends on this shift and scale alone.
        shift, log_scale = self.posterior(torch.cat([self._known(summary, signals), seen], 1)).float().chunk(2, 1)
        log_scale = log_scale.clamp(-4, 2)
        z = prior_mean + prior_log_std.exp() * (shift + log_scale.exp() * torch.randn_like(shift))
        return Latents(z, (0.5 * (shift**2 + (2 * log_scale).exp() - 1) - log_scale).sum(1))

    def start(
        self, memory: Memory, source_of: Tensor, signals: Tensor, with_latent: Tensor, z: Tensor
    ) -> tuple[list[LayerState], Tensor, Tensor]:
        """Each target's first states, and what is added to the decoder's input and to its output at every step."""
        given = z.new_zeros(len(signals), z.shape[1] + 1).index_copy(0, with_latent, functional.pad(z, (0, 1), value=1))
        steering = LATENT_SCALE * self.steer(given.to(self.dtype)) + SIGNAL_SCALE * self.signal(signals).to(self.dtype)
        inward, outward = steering.chunk(2, 1)
        inward = inward + self.gist(memory.summary).index_select(0, source_of)
        outputs = (last.index_select(0, source_of).to(self.dtype) for last in memory.last)
        return [(output, output.float()) for output in outputs], inward, outward

    def topic_direction(self, topic: int) -> tuple[Tensor, ...]:
        """How this topic's additions to the decoder's input and output differ from the average topic's."""
        topics = SIGNAL_SCALE * self.signal.weight[FIRST_TOPIC:]
        return (topics[topic] - topics.mean(0)).chunk(2)

    def read_out(self, states: Tensor, contexts: Tensor, outward: Tensor) -> tuple[Tensor, Tensor]:
        """The output layer's features, and the chance of copying from the source instead."""
        both = torch.cat([states, contexts], 1)
        features = self.norm(self.mix(both) + outward)
        copying = self.copy_gate(both).float().squeeze(1).clamp(-12, 12).sigmoid()
        return dropout(features, self.settings.dropout if self.training else 0.0), copying

    def token_log_probabilities(self, batch: Batch, memory: Memory, z: Tensor | None = None) -> Tensor:
        """Of each packed target token."""
        z = memory.summary.new_zeros(0, self.settings.latent) if z is None else z
        first, inward, outward = self.start(memory, batch.source_of, batch.signals, batch.with_latent, z)
        inputs = self.embed(batch.inputs) + inward.index_select(0, batch.owners)
        states, _ = self.decoder(inputs, batch.sizes, first)

        queries = _rows(self.attention.query(states), batch.block_tokens.view(-1, BLOCK))  # (blocks, BLOCK, width / 2)
        read = (part.index_select(0, batch.block_sources) for part in (memory.keys, memory.values, memory.mask))
        contexts, weights = (
            part.flatten(0, 1).index_select(0, batch.slots) for part in self.attention.attend(queries, *read)
        )
        features, copying = self.read_out(states, contexts, outward.index_select(0, batch.owners))

        tokens = memory.tokens.index_select(0, batch.source_of[batch.owners])  # (packed, longest)
        copied = copying * (weights * (tokens == batch.targets[:, None])).sum(1)
        # Attention on the source's first token, which is not text, goes back to the vocabulary.
        written = torch.log1p(-copying * (1 - weights[:, 0])) + self.output(features, batch.targets)
        return torch.logaddexp(written, (copied + 1e-30).log())

    def log_probabilities(self, batch: Batch, memory: Memory, z: Tensor | None = None) -> Tensor:
        """Of each whole target, in the caller's order."""
        # Summed as a table, because index_add on a GPU adds in no fixed order.
        return self.log_probability_table(batch, memory, z).sum(1)

    def log_probability_table(self, batch: Batch, memory: Memory, z: Tensor | None = None) -> Tensor:
        """(targets, longest): of each token, in the caller's order, with 0 past a target's end."""
        tokens = self.token_log_probabilities(batch, memory, z)
        return nn.utils.rnn.pad_sequence(list(tokens.split(batch.sizes)))[batch.ranks]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        memory = self.encode(batch.sources)
        latents = self.infer(batch, memory)
        tokens, given = len(batch.targets), max(len(batch.with_latent), 1)
        reconstruction = -self.token_log_probabilities(batch, memory, latents.z).sum() / tokens
        kl = latents.kl.sum() / given
        loss = reconstruction + functional.relu(kl - self.settings.free_nats) * given / tokens
        return {"loss": loss, "reconstruction": reconstruction, "kl": kl}

    def _known(self, summary: Tensor, signals: Tensor) -> Tensor:
        return torch.cat([summary, SIGNAL_SCALE * self.signal(signals)[:, : self.settings.width].to(summary.dtype)], 1)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


def _rows(table: Tensor, places: Tensor) -> Tensor:
    return table.index_select(0, places.flatten()).unflatten(0, places.shape)
