"""Training any of the dialogue models with the one trainer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from generator.batching import length_buckets
from generator.dialogue.batch import Batch
from generator.dialogue.dawnet import Dawnet
from generator.dialogue.hred import Hred
from generator.dialogue.network import Network
from generator.dialogue.windows import Dialogues, Preprocessor, Window, window_bounds
from stc_core.training import Task

MIN_EPOCH_STEPS = 50  # a small corpus gets small batches


def new_network(kind: str, preprocessor: Preprocessor) -> Network:
    if kind in ("hred", "vhred"):
        return Hred(preprocessor.settings, len(preprocessor.vocabulary), variational=kind == "vhred")
    return Dawnet(preprocessor.settings, len(preprocessor.vocabulary), preprocessor.keywords)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training windows, each made only when its batch is due."""

    dialogues: Dialogues
    preprocessor: Preprocessor
    bounds: np.ndarray  # (windows, 3): first turn read, first turn learnt, end
    sizes: np.ndarray  # tokens read
    learnt: np.ndarray  # response tokens

    @staticmethod
    def of(dialogues: Dialogues, preprocessor: Preprocessor) -> "TrainingData":
        lengths = np.minimum(dialogues.turns.lengths, preprocessor.settings.turn_length + 1)
        bounds = zip(dialogues.offsets.tolist(), dialogues.offsets[1:].tolist(), strict=False)
        found = np.concatenate(
            [a + np.array(window_bounds(lengths[a:b].tolist(), preprocessor.settings)) for a, b in bounds]
        )
        start, first, end = np.concatenate([[0], lengths.cumsum()])[found.T]
        return TrainingData(dialogues, preprocessor, found, end - start, end - first)

    def windows(self, rows: np.ndarray) -> list[Window]:
        spans = self.bounds[rows].tolist()
        return [
            self.preprocessor.training_window(self.dialogues.span(start, end), first - start)
            for start, first, end in spans
        ]

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        size = min(self.preprocessor.settings.batch_tokens, int(self.learnt.sum()) // MIN_EPOCH_STEPS + 1)
        return length_buckets(self.sizes, size, random, self.learnt)


def likelihoods(network: Network, windows: Sequence[Window], device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Each exchange's log-probability and number of tokens, in the windows' order."""
    read = np.array([sum(len(turn.tokens) for turn in window.turns) for window in windows], np.int64)
    written = np.array([sum(len(exchange.response) for exchange in window.exchanges) for window in windows], np.int64)
    sizes, found = read + written, [np.empty(0)] * len(windows)
    for rows in length_buckets(sizes, network.settings.batch_tokens, weights=sizes):
        batch = Batch([windows[row] for row in rows], device)
        pieces = np.split(network.likelihoods(batch), np.flatnonzero(np.diff(batch.window_of)) + 1)
        for row, piece in zip(rows, pieces, strict=True):
            found[row] = piece
    lengths = [len(exchange.response) for window in windows for exchange in window.exchanges]
    return np.concatenate([np.empty(0), *found]), np.array(lengths, np.int64)


def task_of(
    kind: str, data: TrainingData, validation: Sequence[Sequence[str]], device: torch.device, seed: int, identity: str
) -> Task:
    preprocessor = data.preprocessor
    torch.manual_seed(seed)
    network = new_network(kind, preprocessor)
    network.output.start_from(np.bincount(data.dialogues.turns.values, minlength=len(preprocessor.vocabulary)))

    windows, is_last = [], []
    for texts in validation:
        turns = [preprocessor.shortened(preprocessor.turn(text)) for text in texts]
        for start, first, end in window_bounds([len(turn.tokens) for turn in turns], preprocessor.settings):
            windows.append(preprocessor.training_window(turns[start:end], first - start))
            is_last += [turn == len(turns) - 1 for turn in range(first, end)]

    def validate() -> dict[str, float]:
        totals, lengths = likelihoods(network, windows, device)
        loss, last_turns = -totals.sum() / lengths.sum(), -totals[is_last].sum() / lengths[is_last].sum()
        return {"loss": loss, "perplexity": np.exp(loss), "last_turn_perplexity": np.exp(last_turns)}

    return Task(
        network,
        plan=data.plan,
        batch=lambda rows, _, share_done: Batch(data.windows(rows), device, share_done),
        validate=validate,
        identity=f"{identity} {kind} {preprocessor.settings}",
    )
