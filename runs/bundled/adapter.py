"""Tune hybrid-large's adapter: one stage, which makes one pass over its labels and starts from the stage before."""

import argparse
import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from data import Data, flat

from rankers.hybrid.settings import CROSS_ENCODERS
from rankers.neural.cross_encoder import CrossEncoder
from rankers.neural.tuning import tuning_task
from stc_core.devices import choose_device
from stc_core.training import Training, load_weights, train


class Stage(NamedTuple):
    rounds: str | None  # of labels. None: the Weibo labels in runs/ranksvm.
    rate: float = 3e-4
    needs_best: bool = False  # only the pools that hold a reply of the best level, which teach the most


STAGES = {
    "zh": [Stage(None, 1e-3), Stage("[123]"), Stage("[1-4]", needs_best=True), Stage("[45]")],
    "en": [Stage("1", 1e-3), Stage("2"), Stage("3"), Stage("[46]")],
}


def garbled(text, other, rng):
    """As a weak generator writes: a phrase repeated, or two halves of different replies. A corpus has few such."""
    own, others = (re.findall(r"[\w']+ ?" if each.isascii() else ".", each) for each in (text, other))
    cut = rng.integers(len(own) // 3, 2 * len(own) // 3 + 1)
    return "".join(own[:cut] + (own[max(cut - 3, 0) : cut] * 2 + own if rng.random() < 0.5 else others[2:][-5:]))


def with_garbled(pools, rng):
    for context, levels in pools:
        best, other = max(levels, key=levels.get), list(levels)[rng.integers(len(levels))]
        yield context, {garbled(best, other, rng): 0} | levels if len(best) > 7 and rng.random() < 0.5 else levels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=CROSS_ENCODERS)
    parser.add_argument("stage", type=int)
    given = parser.parse_args()
    data, language = given.data, given.language
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(0)
    model = CrossEncoder(CROSS_ENCODERS[language], choose_device())
    rounds, rate, needs_best = STAGES[language][given.stage]
    if rounds:
        training, validation = (
            [pool for own in data.labelled(language, split, which).values() for pool in own]
            for split, which in (("train", rounds), ("validation", 1))
        )
        training = [pool for pool in training if not needs_best or 2 in pool[1].values()]
        training = list(with_garbled(training, np.random.default_rng(0)))
    else:
        training, validation = data.first_pools(), data.dev_pools()[:40]
    task = tuning_task(model, [flat(training)], [flat(validation)])
    if given.stage:
        load_weights(task.model, given.out / f"adapter-{language}-{given.stage - 1}" / "weights.safetensors")
    print("before:", task.validate())
    folder = given.out / f"adapter-{language}-{given.stage}"
    settings = Training(epochs=1, learning_rate=rate, decay_share=0.4, check_every=10_000, seed=2 if rounds else 0)
    print(train(task, settings, folder, folder / "checkpoints", model.device))


if __name__ == "__main__":
    main()
