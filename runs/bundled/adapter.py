"""Tune hybrid-large's adapter: one pass over the labels of one stage, from the stage before it."""

import argparse
import logging
from pathlib import Path

import torch
from data import Data, flat

from rankers.neural.cross_encoder import CrossEncoder
from rankers.neural.tuning import tuning_task
from stc_core.devices import choose_device
from stc_core.training import Training, load_weights, train

BASES = {"zh": "google-bert/bert-base-chinese", "en": "google-bert/bert-base-uncased"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=BASES)
    parser.add_argument("stage", type=int, choices=(1, 2))
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("httpx").disabled = True
    torch.manual_seed(0)
    model = CrossEncoder(BASES[given.language], choose_device())
    training, validation = given.data.first_pools(), given.data.dev_pools()[:40]
    task = tuning_task(model, flat(training), flat(validation))
    folder = given.out / f"adapter-{given.language}-{given.stage}"
    if given.stage > 1:
        load_weights(task.model, given.out / f"adapter-{given.language}-1" / "weights.safetensors")
    settings = Training(epochs=1, learning_rate=1e-3, decay_share=0.4, check_every=800, seed=given.stage)
    print(train(task, settings, folder, folder / "checkpoints", model.device))


if __name__ == "__main__":
    main()
