"""DAWnet's wide channel, which predicts new keywords, and its deep channel, which weighs the context's."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from generator.attention import Attention
from generator.dialogue.batch import Batch
from generator.dialogue.gru import Gru
from generator.dialogue.keywords import Keywords
from generator.dialogue.settings import DialogueSettings
from generator.vocabulary import PAD


@dataclass(frozen=True, eq=False)
class Memory:
    """What a GRU attends to. A window's exchanges share its S slots, and each sees some of them."""

    keys: Tensor  # (B, S, key width)
    values: Tensor  # (B, S, width)
    visible: Tensor  # (N, S)


class DeepChannel(nn.Module):
    def __init__(self, settings: DialogueSettings) -> None:
        super().__init__()
        units, keywords = settings.selector, settings.context_keywords
        self.layers = nn.Sequential(
            *(nn.Linear(settings.width + keywords * settings.embedding, units), nn.ReLU()),
            *(nn.Linear(units, units // 2), nn.ReLU()),
            *(nn.Linear(units // 2, units // 8), nn.ReLU()),
            nn.Linear(units // 8, keywords),
        )

    def forward(self, last_state: Tensor, keywords: Tensor) -> Tensor:
        """(N, width), (N, M, embedding) -> the logits of the keywords' weights (N, M)."""
        return self.layers(torch.cat([last_state, keywords.flatten(1)], 1)).float()


class WideChannel(nn.Module):
    """Keywords go in and out as word ids. `table` holds the embeddings of `words`, the keyword vocabulary."""

    words: Tensor
    numbers: Tensor
    bonus: Tensor

    def __init__(self, settings: DialogueSettings, keywords: Keywords) -> None:
        super().__init__()
        self.count = settings.predicted_keywords
        self.gru = Gru(settings.embedding, settings.width, settings.layers)
        self.attention = Attention(settings.width, settings.width, settings.wide_attention, "mlp")
        self.readout = nn.Linear(2 * settings.width, settings.embedding)
        # Entry 0 is PAD: it starts the sequence, and is predicted only when no keyword is left.
        self.register_buffer("words", torch.tensor([PAD, *keywords.vocabulary.tolist()]), persistent=False)
        numbers = torch.zeros(len(keywords.idf), dtype=torch.int64).index_copy(
            0, self.words, torch.arange(len(self.words))
        )
        self.register_buffer("numbers", numbers, persistent=False)
        # The likeliest keywords are "thank" and "good" whatever was said, so rarer ones get a start.
        bonus = settings.rarity * torch.tensor(keywords.idf)[self.words]
        self.register_buffer("bonus", bonus.masked_fill(self.words == PAD, -torch.inf), persistent=False)
        self.bias = nn.Parameter(torch.zeros(len(self.words)))

    def features(self, states: Tensor, memory: Memory, batch: Batch) -> Tensor:
        """(N, steps, width) -> (N, steps, embedding)."""
        grid, steps = batch.singles, states.shape[1]
        visible = grid.laid_out(memory.visible).repeat_interleave(steps, 1)
        contexts, _ = self.attention(grid.laid_out(states).flatten(1, 2), memory.keys, memory.values, visible)
        return self.readout(torch.cat([states, grid.real(contexts.reshape(-1, *states.shape[1:]))], 2))

    def logits(self, features: Tensor, table: Tensor) -> Tensor:
        return functional.linear(features * table.shape[1] ** -0.5, table, self.bias).float()

    def loss(self, targets: Tensor, initial: Tensor, memory: Memory, table: Tensor, batch: Batch) -> Tensor:
        """The summed negative log-likelihood of the true keywords, (N, count) padded."""
        numbers = self.numbers[targets]
        previous = functional.pad(numbers[:, :-1], (1, 0))
        states = self.gru(functional.embedding(previous.flatten(), table), batch.runs_of(self.count), initial)[-1]
        features = self.features(states.unflatten(0, numbers.shape), memory, batch)
        real = numbers > 0
        return functional.cross_entropy(self.logits(features[real], table), numbers[real], reduction="sum")

    @torch.no_grad()
    def predict(self, known: Tensor, state: Tensor, memory: Memory, table: Tensor, batch: Batch) -> Tensor:
        """(N, count) keywords, greedily: each once, and none of the context's keywords, `known`."""
        barred, chosen = self.numbers[known], torch.zeros_like(known[:, 0])
        for _ in range(self.count):
            state = self.gru.step(table[chosen], state)
            logits = self.logits(self.features(state[:, -1:], memory, batch)[:, 0], table)
            chosen = logits.add_(self.bonus).scatter_(1, barred, -torch.inf).argmax(1)
            barred = torch.cat([barred, chosen[:, None]], 1)
        return self.words[barred[:, -self.count :]]
