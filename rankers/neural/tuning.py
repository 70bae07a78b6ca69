"""Tuning the cross-encoder's adapter on labelled replies."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from indexer.corpus import Corpus
from rankers.labels import Labelled
from rankers.neural.cross_encoder import CrossEncoder, Packed
from rankers.neural.loss import ranking_loss
from stc_core.devices import mixed_precision
from stc_core.protocols import Candidates
from stc_core.seeds import seed_of
from stc_core.training import Task, Training, train
from stc_core.training.checkpoints import trained_weights

_SEQUENCE_TOKENS = 416
_FEWEST_TOPICS, _HELD_OUT_TOPICS = 20, 100
_REAL_GRADE, _NEGATIVES = 0.6, 3  # a real comment is acceptable, and now and then of the best level


@dataclass(frozen=True, eq=False)
class _Example:
    packed: Packed
    grades: np.ndarray


class _Objective(nn.Module):
    def __init__(self, model: CrossEncoder) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Sequence[_Example]) -> dict[str, Tensor]:
        grades = np.concatenate([example.grades for example in batch])
        owners = np.repeat(np.arange(len(batch)), [len(example.grades) for example in batch])
        return ranking_loss(self.model([example.packed for example in batch]), grades, owners)


def _examples(model: CrossEncoder, sets: Sequence[Labelled]) -> list[_Example]:
    examples, rng = [], np.random.default_rng(0)
    for labelled in sets:
        candidates = labelled.candidates
        for context, start, end in zip(candidates.contexts, candidates.offsets, candidates.offsets[1:], strict=False):
            places = start + rng.permutation(end - start)
            for packed in model.pack(context, [candidates.texts[at] for at in places], _SEQUENCE_TOKENS):
                own, places = np.split(places, [len(packed.replies)])
                examples.append(_Example(packed, labelled.grades[own]))
    return examples


def tuning_task(
    model: CrossEncoder, training: Sequence[Labelled], validation: Sequence[Labelled], sequences_a_step: int = 2
) -> Task:
    objective, examples, held_out = _Objective(model), _examples(model, training), _examples(model, validation)
    lengths = np.array([len(example.packed) for example in examples])

    def plan(rng: np.random.Generator) -> list[np.ndarray]:
        by_length = np.argsort(lengths + rng.uniform(0, 16, len(lengths)))
        steps = np.array_split(by_length, -(-len(examples) // sequences_a_step))
        return [steps[at] for at in rng.permutation(len(steps))]

    def validate() -> dict[str, float]:
        with torch.no_grad(), mixed_precision(model.device):
            losses, orders, pairs = np.array([list(map(float, objective([each]).values())) for each in held_out]).T
        return {"loss": losses.mean(), "order": np.average(orders, weights=pairs)}

    identity = str(seed_of(model.bert.name_or_path, [(each.packed, each.grades.tolist()) for each in examples]))
    return Task(objective, plan, lambda rows, *_: [examples[at] for at in rows], validate, identity, len(held_out) / 4)


def tune_adapter(
    model: CrossEncoder,
    sets: Sequence[Labelled],
    settings: Training,
    folder: Path,
    checkpoints: Path,
    deadline: float | None = None,
) -> dict[str, Any]:
    """Some topics are held out, and the adapter stays as it was unless they show that it has gained."""
    if sum(len(each.candidates.contexts) for each in sets) < _FEWEST_TOPICS:
        return {"kept": f"the adapter as it was, since fewer than {_FEWEST_TOPICS} topics cannot show a gain"}
    training, validation = [], []
    for labelled in sets:
        order = np.random.default_rng(settings.seed).permutation(len(labelled.candidates.contexts))
        held_out, rest = np.split(order, [min(len(order) // 5, _HELD_OUT_TOPICS)])
        training.append(labelled.topics(rest))
        validation.append(labelled.topics(held_out))
    task, start = tuning_task(model, training, validation), deepcopy(trained_weights(model))
    before = task.validate()
    facts = train(task, settings, folder, checkpoints, model.device, deadline)
    if facts["validation"]["loss"] >= before["loss"] or facts["validation"]["order"] < before["order"]:
        model.load_state_dict(start, strict=False)
        facts["kept"] = "the adapter as it was, since tuning did not help on the held-out topics"
    return {**facts, "before": before}


def pairs_as_labels(corpus: Corpus, count: int, seed: int) -> Labelled:
    """Posts of the corpus, each with its own comment and with some of other posts."""
    pairs = [pair for posts, comments in corpus.text_pairs(count, seed) for pair in zip(posts, comments, strict=True)]
    others = np.random.default_rng(seed).integers(len(pairs), size=(len(pairs), _NEGATIVES))
    texts = [[own, *(pairs[at][1] for at in row)] for (_, own), row in zip(pairs, others, strict=True)]
    candidates = Candidates.of([[post] for post, _ in pairs], texts)
    return Labelled(candidates, np.tile([_REAL_GRADE] + [0.0] * _NEGATIVES, len(pairs)))
