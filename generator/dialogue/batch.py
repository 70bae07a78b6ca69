"""Dialogues as tensors. A dialogue is encoded once, and each of its responses sees only the turns before it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from generator.dialogue.gru import Spans
from generator.dialogue.windows import Window
from stc_core.ragged import Ragged, offsets_of


class Grid:
    """Sequences laid end to end, one row of the grid a window. `windows` gives each sequence's, in rising order."""

    def __init__(self, sequences: Sequence[Sequence[int]], windows: np.ndarray, device: torch.device) -> None:
        lengths = np.array([len(sequence) for sequence in sequences])
        flat = Ragged(np.fromiter(chain.from_iterable(sequences), np.int64), offsets_of(lengths))
        widths = np.bincount(windows, lengths).astype(np.int64)
        self.shape = len(widths), int(widths.max())
        self.columns = flat.offsets[:-1] - offsets_of(widths)[windows]  # where each sequence starts in its row
        self.spans = Spans(windows * self.shape[1] + self.columns, lengths)
        self.positions = np.flatnonzero(np.arange(self.shape[1]) < widths[:, None])  # those that are not padding
        self.flat, self.device = flat, device

    def spread(self, values: np.ndarray) -> Tensor:
        """One value a token, into the flattened grid."""
        grid = np.zeros(self.shape[0] * self.shape[1], np.int64)
        grid[self.positions] = values
        return torch.as_tensor(grid, device=self.device)

    def real(self, grid: Tensor) -> Tensor:
        """The rows of a flattened grid that are not padding."""
        return grid.index_select(0, torch.as_tensor(self.positions, device=self.device))

    def laid_out(self, rows: Tensor) -> Tensor:
        """One row a sequence, (N, ...), at each of its positions: (windows, width, ...)."""
        return rows.index_select(0, self.owners).unflatten(0, self.shape)

    def shifted(self, first: int) -> Tensor:
        """Each position's previous token."""
        values = np.roll(self.flat.values, 1)
        values[self.flat.offsets[:-1]] = first
        return self.spread(values)

    @cached_property
    def tokens(self) -> Tensor:
        return self.spread(self.flat.values)

    @cached_property
    def owners(self) -> Tensor:
        """Each position's sequence. Padding counts as the first one's."""
        return self.spread(self.flat.owners)

    @property
    def ends(self) -> np.ndarray:
        return self.spans.starts + self.spans.lengths - 1


class Batch:
    """B windows with N exchanges in all. Each piece is made when a model first asks for it."""

    def __init__(self, windows: Sequence[Window], device: torch.device, share_done: float = 1.0) -> None:
        self.windows, self.device, self.share_done = windows, device, share_done
        self.exchanges = [exchange for window in windows for exchange in window.exchanges]
        self.window_of = np.repeat(np.arange(len(windows)), [len(window.exchanges) for window in windows])
        turn_counts = [len(window.turns) for window in windows]
        turns = [turn.tokens for window in windows for turn in window.turns]
        self.context = Grid(turns, np.repeat(np.arange(len(windows)), turn_counts), device)
        self.turn_offsets = offsets_of(turn_counts)
        self.last_turn = self.turn_offsets[self.window_of] + [exchange.seen - 1 for exchange in self.exchanges]

    def tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def grid(self, sequences: Sequence[Sequence[int]]) -> Grid:
        """Of one sequence an exchange."""
        return Grid(sequences, self.window_of, self.device)

    @cached_property
    def responses(self) -> Grid:
        return self.grid([exchange.response for exchange in self.exchanges])

    @cached_property
    def singles(self) -> Grid:
        """One position an exchange."""
        return self.grid([[0]] * len(self.exchanges))

    def padded(self, rows: Sequence[Sequence[int]], width: int) -> Tensor:
        array = np.zeros((len(rows), width), np.int64)
        for target, row in zip(array, rows, strict=True):
            target[: len(row)] = row
        return self.tensor(array)

    def keyword_slots(self, width: int) -> tuple[Tensor, Tensor]:
        """Each window's distinct context keywords, (B, U), and where each exchange's stand among them, (N, width).

        Slot 0 is padding.
        """
        words, slots = [], []
        for window in self.windows:
            slot_of = {0: 0}
            slots += [[slot_of.setdefault(word, len(slot_of)) for word in e.keywords] for e in window.exchanges]
            words.append(list(slot_of))
        return self.padded(words, max(map(len, words))), self.padded(slots, width)

    def runs_of(self, length: int) -> Spans:
        """`length` positions an exchange, with no gaps."""
        return Spans(length * np.arange(len(self.exchanges)), np.full(len(self.exchanges), length))
