"""DAWnet's training speed against the step-by-step implementation that the tests hold it equal to.

    python -m benchmarks.dawnet_training DATA [--batches 4] [--preset small]

Both take the same DailyDialog batches, spread over the range of lengths, through forward, backward and Adam. The
direct one is timed in float32 and in mixed precision, and its better speed counts. The clock is one thread's.
Learning every turn, the fast model encodes a dialogue once; learning last turns only, it has no such advantage.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from generator.dialogue.batch import Batch
from generator.dialogue.keywords import Keywords
from generator.dialogue.settings import preset
from generator.dialogue.training import TrainingData, new_network
from generator.dialogue.windows import Dialogues, Preprocessor
from indexer.readers import ReadOptions, read_dialogues
from indexer.text import Pipeline
from stc_core.devices import mixed_precision
from tests.generator.dialogue.oracle import direct_losses

CPU = torch.device("cpu")
LAST_TURN_TOKENS = 1024  # a batch of last turns has about 80 dialogues


def tokens_a_second(loss_of, preprocessor, batches, bfloat16):
    torch.manual_seed(0)
    network = new_network("dawnet", preprocessor).train()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def step(windows):
        with mixed_precision(CPU, bfloat16):
            loss = loss_of(network, windows)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    step(batches[0][:2])
    started = time.process_time()
    for windows in batches:
        step(windows)
    tokens = sum(len(exchange.response) for windows in batches for window in windows for exchange in window.exchanges)
    return tokens / (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--batches", type=int, default=4)
    parser.add_argument("--preset", default="small")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    settings = replace(preset(arguments.preset, "en")[0], dropout=0.0, true_keywords=0.0)  # the oracle has neither
    pipeline, texts = (
        Pipeline.default("en"),
        read_dialogues(arguments.data / "dailydialog/train.jsonl.gz", ReadOptions()),
    )
    dialogues, vocabulary = Dialogues.read(texts, pipeline, settings.vocabulary)
    keywords = Keywords(dialogues.idf(len(vocabulary)), settings.keyword_vocabulary)
    last_turns = replace(settings, every_turn=False, batch_tokens=LAST_TURN_TOKENS)
    for name, chosen in (("every turn", settings), ("last turns", last_turns)):
        data = TrainingData.of(dialogues, Preprocessor(pipeline, vocabulary, keywords, chosen))
        plan = sorted(data.plan(np.random.default_rng(0)), key=lambda rows, sizes=data.sizes: sizes[rows].mean())
        batches = [data.windows(plan[int((n + 0.5) * len(plan) / arguments.batches)]) for n in range(arguments.batches)]
        fast = tokens_a_second(lambda net, windows: net(Batch(windows, CPU))["loss"], data.preprocessor, batches, True)
        full, mixed = (
            tokens_a_second(
                lambda net, windows: sum(direct_losses(net, windows).values()), data.preprocessor, batches, half
            )
            for half in (False, True)
        )
        print(
            f"{name}: {fast:,.0f} response tokens/s; direct {full:,.0f} in float32, {mixed:,.0f} mixed; "
            f"{fast / max(full, mixed):.1f}x"
        )


if __name__ == "__main__":
    main()
