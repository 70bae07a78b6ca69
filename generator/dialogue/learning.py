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
from generator.dialogue.scenes import Dialogues, Reader, Scene, windows
from stc_core.training import Task

MIN_EPOCH_STEPS = 50  # a small corpus gets small batches


def new_network(kind: str, reader: Reader) -> Network:
    if kind in ("hred", "vhred"):
        return Hred(reader.settings, len(reader.vocabulary), variational=kind == "vhred")
    return Dawnet(reader.settings, len(reader.vocabulary), reader.keywords)


@dataclass(frozen=True, eq=False)
class Lessons:
    """The training scenes, each made only when its batch is due."""

    dialogues: Dialogues
    reader: Reader
    windows: np.ndarray  # (scenes, 3): first turn read, first turn learnt, end
    sizes: np.ndarray  # tokens read
    learnt: np.ndarray  # response tokens

    @staticmethod
    def of(dialogues: Dialogues, reader: Reader) -> "Lessons":
        lengths = np.minimum(dialogues.turns.lengths, reader.settings.turn_length + 1)
        bounds = zip(dialogues.offsets.tolist(), dialogues.offsets[1:].tolist(), strict=False)
        found = np.concatenate([a + np.array(windows(lengths[a:b].tolist(), reader.settings)) for a, b in bounds])
        start, first, end = np.concatenate([[0], lengths.cumsum()])[found.T]
        return Lessons(dialogues, reader, found, end - start, end - first)

    def scenes(self, rows: np.ndarray) -> list[Scene]:
        spans = self.windows[rows].tolist()
        return [self.reader.lesson(self.dialogues.span(start, end), first - start) for start, first, end in spans]

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        size = min(self.reader.settings.batch_tokens, int(self.learnt.sum()) // MIN_EPOCH_STEPS + 1)
        return length_buckets(self.sizes, size, random, self.learnt)


def likelihoods(network: Network, scenes: Sequence[Scene], device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Each exchange's log-probability and number of tokens, in the scenes' order."""
    read = np.array([sum(len(turn.tokens) for turn in scene.turns) for scene in scenes], np.int64)
    written = np.array([sum(len(exchange.response) for exchange in scene.exchanges) for scene in scenes], np.int64)
    sizes, found = read + written, [np.empty(0)] * len(scenes)
    for rows in length_buckets(sizes, network.settings.batch_tokens, weights=sizes):
        batch = Batch([scenes[row] for row in rows], device)
        pieces = np.split(network.likelihoods(batch), np.flatnonzero(np.diff(batch.scene_of)) + 1)
        for row, piece in zip(rows, pieces, strict=True):
            found[row] = piece
    lengths = [len(exchange.response) for scene in scenes for exchange in scene.exchanges]
    return np.concatenate([np.empty(0), *found]), np.array(lengths, np.int64)


def task_of(
    kind: str, lessons: Lessons, validation: Sequence[Sequence[str]], device: torch.device, seed: int, identity: str
) -> Task:
    reader = lessons.reader
    torch.manual_seed(seed)
    network = new_network(kind, reader)
    network.output.start_from(np.bincount(lessons.dialogues.turns.values, minlength=len(reader.vocabulary)))

    scenes, is_last = [], []
    for texts in validation:
        turns = [reader.shortened(reader.turn(text)) for text in texts]
        for start, first, end in windows([len(turn.tokens) for turn in turns], reader.settings):
            scenes.append(reader.lesson(turns[start:end], first - start))
            is_last += [turn == len(turns) - 1 for turn in range(first, end)]

    def validate() -> dict[str, float]:
        totals, lengths = likelihoods(network, scenes, device)
        loss, last_turns = -totals.sum() / lengths.sum(), -totals[is_last].sum() / lengths[is_last].sum()
        return {"loss": loss, "perplexity": np.exp(loss), "last_turn_perplexity": np.exp(last_turns)}

    return Task(
        network,
        plan=lessons.plan,
        batch=lambda rows, _, share_done: Batch(lessons.scenes(rows), device, share_done),
        validate=validate,
        identity=f"{identity} {kind} {reader.settings}",
    )
