"""Our CPU kernels for the LSTM and the GRU against torch's own layers, on whole training steps.

    python benchmarks/recurrent_layers.py WORKSPACE DIALOGUES [--steps 5] [--model vae] [--preset small]

WORKSPACE is an indexed corpus after `stc train lda`, and DIALOGUES a file of English dialogues. A step is forward,
backward, clipping and the optimisers. The variants take turns on the same batches, and the clock is one thread's
process time. Only the recurrent layers differ: the rest is in bfloat16 wherever the CPU has it.
"""

import argparse
import time
from functools import partial
from unittest.mock import patch

import numpy as np
import torch

import stc
from generator.dialogue import gru
from generator.dialogue import training as dialogue
from generator.dialogue.keywords import Keywords
from generator.dialogue.settings import preset
from generator.dialogue.windows import Dialogues, Preprocessor
from generator.vae import lstm
from generator.vae import training as vae
from generator.vae.dataset import prepare
from generator.vae.settings import PRESETS
from indexer.readers import ReadOptions, read_dialogues
from indexer.text import Pipeline
from stc_core.devices import fast_dtype, mixed_precision
from stc_core.training.optimisers import make_optimisers

CPU = torch.device("cpu")


def torch_layer(kernel, packed, dtype, layer, x, sizes, state):
    """torch.lstm or torch.gru over time-major packed rows. Padded, an LSTM is one oneDNN call."""
    weights = [weight.to(dtype) for weight in layer.all_weights[0]]
    state = [each.to(dtype)[None] for each in state] if isinstance(state, tuple) else state.to(dtype)[None]
    options = (weights, True, 1, 0.0, True, False)
    with torch.autocast("cpu", enabled=False):
        if packed:
            return kernel(x.to(dtype), torch.tensor(sizes), state, *options)[0]
        real = (torch.arange(sizes[0]) < torch.tensor(sizes)[:, None]).flatten().nonzero()[:, 0]
        grid = x.new_zeros(len(sizes) * sizes[0], x.shape[1], dtype=dtype).index_copy(0, real, x.to(dtype))
        return (
            kernel(grid.unflatten(0, (len(sizes), -1)), state, *options, False)[0].flatten(0, 1).index_select(0, real)
        )


def torch_gru(packed, dtype, layer, inputs, spans, initial):
    places, sizes = torch.as_tensor(np.concatenate(spans.steps)), list(map(len, spans.steps))
    rows, first = inputs.index_select(0, places), initial[spans.longest_first]
    states = torch_layer(torch.gru, packed, dtype, layer, rows, sizes, first)
    return states.new_zeros(len(inputs), layer.hidden_size).index_copy(0, places, states)


def vae_task(arguments, name):
    workspace, (settings, training) = stc.open(arguments.workspace), PRESETS[name]
    _, data = prepare(workspace.corpus, workspace.load("lda"), settings, 0)
    return vae.task_of(vae.new_model(data, settings, 0), data, CPU), training


def dawnet_task(arguments, name):
    (settings, training), pipeline = preset(name, "en"), Pipeline.default("en")
    texts = read_dialogues(arguments.dialogues, ReadOptions())
    dialogues, vocabulary = Dialogues.read(texts, pipeline, settings.vocabulary)
    keywords = Keywords(dialogues.idf(len(vocabulary)), settings.keyword_vocabulary)
    data = dialogue.TrainingData.of(dialogues, Preprocessor(pipeline, vocabulary, keywords, settings))
    return dialogue.task_of("dawnet", data, (), CPU, 0, ""), training


MODELS = {"vae": (vae_task, lstm, partial(torch_layer, torch.lstm)), "dawnet": (dawnet_task, gru, torch_gru)}


def compare(task, training, module, theirs, steps, dtypes):
    """Seconds a step, for each variant."""
    variants = {"ours": module.run_fused} | {
        f"{'packed' if packed else 'padded'} {dtype}": partial(theirs, packed, dtype)
        for packed in (True, False)
        for dtype in dtypes
    }
    optimisers, random = make_optimisers(task.model, training), np.random.default_rng(0)
    seconds = dict.fromkeys(variants, 0.0)
    for number, item in enumerate(task.plan(random)[: steps + 1]):
        batch = task.batch(item if number else item[:4], random, 0.5)
        # A few rows warm up. Batches bring new shapes, as in training, so the order of turns rotates.
        for name in np.roll(list(variants), number):
            started = time.process_time()
            with patch.object(module, "run_fused", variants[name]), mixed_precision(CPU):
                loss = task.model(batch)["loss"]
            loss.backward()
            torch.nn.utils.clip_grad_norm_(task.model.parameters(), training.clip, foreach=True)
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
            seconds[name] += (time.process_time() - started) / steps if number else 0.0
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace")
    parser.add_argument("dialogues")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--model", choices=MODELS, action="append")
    parser.add_argument("--preset", choices=PRESETS, action="append")
    parser.add_argument("--float32", action="store_true", help="also time torch's layers in float32")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    dtypes = [fast_dtype(CPU), *[torch.float32] * arguments.float32]
    for model in arguments.model or MODELS:
        make_task, module, theirs = MODELS[model]
        for name in arguments.preset or ("small", "paper"):
            seconds = compare(*make_task(arguments, name), module, theirs, arguments.steps, dtypes)
            shown = ", ".join(f"{variant} {value:.3f} s" for variant, value in seconds.items())
            ours = seconds.pop("ours")
            print(f"{model} {name}: {shown}; {min(seconds.values()) / ours:.2f}x torch's best", flush=True)


if __name__ == "__main__":
    main()
