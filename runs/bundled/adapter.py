"""Tune hybrid-large's adapter in one pass over the labels: stage 0 reads the earlier rounds, and stage 1 the later."""

import argparse
import logging
import re
from pathlib import Path

import numpy as np
import torch
from data import Data, flat

from rankers.hybrid.settings import CROSS_ENCODERS
from rankers.neural.cross_encoder import CrossEncoder
from rankers.neural.tuning import tuning_task
from stc_core.devices import choose_device
from stc_core.training import Training, load_weights, train

STAGES = [(range(5), 0.0), (range(5, 10), 0.9)]  # the rounds of labels, and over what share the rate falls
RATE, SEQUENCES_A_STEP = 6e-4, 4


def garbled(text, other, rng):
    """As a weak generator writes: a phrase repeated, or two halves of different replies. A corpus has few such."""
    own, others = (re.findall(r"[\w']+ ?" if each.isascii() else ".", each) for each in (text, other))
    cut = rng.integers(len(own) // 3, 2 * len(own) // 3 + 1)
    return "".join(own[:cut] + (own[max(cut - 3, 0) : cut] * 2 + own if rng.random() < 0.5 else others[2:][-5:]))


def with_garbled(pools, rng, share=0.35):
    for context, levels in pools:
        best, other = max(levels, key=levels.get), list(levels)[rng.integers(len(levels))]
        gets_one = len(best) > 7 and rng.random() < share
        yield context, {garbled(best, other, rng): 0} | levels if gets_one else levels


def unpunctuated(text):
    """As some corpora are published, and as many people write."""
    return " ".join(re.sub(r"[^\w\s'’\[\]]", " " if text.isascii() else "", text).split()) or text


def without_punctuation(pools, rng, share=0.12):
    """The pools, some of them stripped of it."""
    for context, levels in pools:
        if rng.random() < share:
            yield tuple(map(unpunctuated, context)), {unpunctuated(text): level for text, level in levels.items()}
        else:
            yield context, levels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=CROSS_ENCODERS)
    parser.add_argument("stage", type=int, choices=range(len(STAGES)))
    given = parser.parse_args()
    data, language, rng = given.data, given.language, np.random.default_rng(0)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(0)
    model = CrossEncoder(CROSS_ENCODERS[language], choose_device())
    rounds, decay_share = STAGES[given.stage]
    training, validation = (
        [pool for own in data.labelled(language, split, which).values() for pool in own]
        for split, which in (("train", rounds), ("validation", (5,)))
    )
    training = list(without_punctuation(with_garbled(training, rng), rng))
    task = tuning_task(model, [flat(training)], [flat(validation[::3])], SEQUENCES_A_STEP)
    if given.stage:
        load_weights(task.model, given.out / f"adapter-{language}-{given.stage - 1}" / "weights.safetensors")
    folder = given.out / f"adapter-{language}-{given.stage}"
    settings = Training(epochs=1, learning_rate=RATE, decay_share=decay_share, check_every=10**6)
    print(train(task, settings, folder, folder / "checkpoints", model.device))


if __name__ == "__main__":
    main()
