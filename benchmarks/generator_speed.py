"""The generator against JoeyNMT's RNN of the same size: training, decoding, and time to a perplexity.

    python benchmarks/generator_speed.py WORKSPACE [--seconds 120] [--device cuda] [--alone]

WORKSPACE is an indexed corpus after `stc train lda`. Both models get the same token ids, training pairs and
validation pairs, in length buckets. JoeyNMT (2.3) trains for --seconds, and ours for a quarter of that. On a CPU the
clock is one thread's process time. Our ten replies are greedy under ten draws of z; JoeyNMT's are a beam of ten,
its only way to several.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

import stc
from generator.batching import length_buckets
from generator.decoding import Decoding, decode
from generator.vae.batches import Sources, as_source, as_target, preceded
from generator.vae.dataset import prepare
from generator.vae.settings import PRESETS
from generator.vae.stepper import VaeStepper
from generator.vae.training import new_model, perplexity, task_of
from generator.vocabulary import END, PAD, SPECIALS, START, UNKNOWN
from stc_core.devices import choose_device, fast_dtype, mixed_precision
from stc_core.training import train

SETTINGS, TRAINING = PRESETS["paper"]
VALIDATION_PAIRS = 1000
REPLIES, REPLIES_A_BATCH, REPLY_STEPS = 960, 160, 16  # every reply is decoded for the same number of steps
JOEY_BATCH, JOEY_RATE = 64, 2e-3


def clock(device):
    if device.type == "cpu":
        return time.process_time()
    torch.cuda.synchronize(device)
    return time.perf_counter()


def decoding_speeds(write, posts, device):
    """Replies a second, at ten replies a post as in a run file, and at one."""
    for replies in (10, 1):
        count = REPLIES // replies
        batches = [posts.take(rows) for rows in length_buckets(posts.lengths[:count], REPLIES_A_BATCH // replies)]
        seconds = []
        for _ in range(3):
            started = clock(device)
            for batch in batches:
                write(batch, replies)
            seconds.append(clock(device) - started)
        yield REPLIES / min(seconds)


def ours(data, posts, seconds, device):
    def run(steps):
        model, stamps = new_model(data, SETTINGS, 0), []
        task = task_of(model, data, device)

        def batch(pairs, *rest):
            stamps.append((clock(device), len(pairs)))
            return task.batch(pairs, *rest)

        def validate():
            stamps.append((clock(device), 0))
            return {"loss": 0.0}

        with tempfile.TemporaryDirectory() as folder:
            training = replace(TRAINING, steps=steps, warmup=min(TRAINING.warmup, steps // 10))
            train(replace(task, batch=batch, validate=validate), training, Path(folder), Path(folder), device)
        return model, stamps[-1][0] - stamps[0][0], sum(pairs for _, pairs in stamps)

    run(2)  # compiles the kernels
    model, spent, pairs = run(max(int(seconds / (run(5)[1] / 5)), 1))
    with torch.no_grad(), mixed_precision(device):
        reached = perplexity(model, data.validation, device)
    model = model.to(fast_dtype(device) if device.type == "cpu" else torch.float32).requires_grad_(False)

    def write(batch, replies):
        memory = model.encode(Sources.of(as_source(batch, SETTINGS.post_length), device))
        rows = torch.arange(len(batch) * replies, device=device) // replies
        z = model.prior_of(memory.summary[rows], 0 * rows)[0]
        stepper = VaeStepper(model, memory, rows, 0 * rows, z + 0.8 * torch.randn_like(z), Decoding().negligible)
        decode(stepper, [REPLY_STEPS - 1] * len(rows), Decoding(min_length=REPLY_STEPS - 1), device=device)

    return pairs / spent, *decoding_speeds(write, posts, device), spent, reached


def joey_model(vocabulary):
    from joeynmt.model import build_model
    from joeynmt.vocabulary import Vocabulary

    # JoeyNMT lists the unknown token before the padding, so `joey_batch` swaps those two ids.
    ids = {"unk": PAD, "pad": UNKNOWN, "bos": START, "eos": END}
    symbols = {f"{name}_id": number for name, number in ids.items()} | {f"{name}_token": f"<{name}>" for name in ids}
    words = Vocabulary(vocabulary.tokens[len(SPECIALS) :], SimpleNamespace(**symbols, sep_token=None, lang_tags=[]))
    side = {"type": "recurrent", "rnn_type": "lstm", "hidden_size": SETTINGS.width, "num_layers": SETTINGS.layers}
    side |= {"embeddings": {"embedding_dim": SETTINGS.width}, "dropout": SETTINGS.dropout}
    decoder = side | {"attention": "luong", "init_hidden": "bridge"}
    encoder = side | {"hidden_size": SETTINGS.width // 2}  # in each direction: JoeyNMT's runs only both ways
    model = build_model({"encoder": encoder, "decoder": decoder, "tied_embeddings": True}, words, words)
    model.loss_function = ("crossentropy", 0.0)
    return model


def joey_batch(posts, comments, device):
    from joeynmt.batch import Batch

    def ids(rows):
        table = pad_sequence([torch.tensor(row.tolist()) for row in rows], batch_first=True, padding_value=PAD)
        return torch.where(table <= UNKNOWN, UNKNOWN - table, table)

    sources = as_source(posts, SETTINGS.post_length)
    targets = None if comments is None else ids(preceded(as_target(comments, SETTINGS.reply_length), START))
    lengths, rows = torch.from_numpy(sources.lengths), torch.arange(len(posts))
    batch = Batch(ids(sources), lengths, None, targets, None, rows, device, pad_index=1, eos_index=END)
    if targets is not None:
        batch.trg_input = batch.trg_input[:, : batch.trg.shape[1]]  # JoeyNMT leaves it too long if every reply was cut
    batch.sort_by_src_length()
    return batch


def joey(data, vocabulary, posts, seconds, device):
    from joeynmt.search import search

    def losses(examples, random):
        rows, comments = examples.pairs.T
        lengths = examples.comments.lengths[comments] // 4 * 100 + examples.posts.lengths[rows] // 8
        for pairs in length_buckets(lengths, JOEY_BATCH, random):
            batch = joey_batch(examples.posts.take(rows[pairs]), examples.comments.take(comments[pairs]), device)
            yield model(return_type="loss", **vars(batch))[0], batch

    torch.manual_seed(0)
    model = joey_model(vocabulary).to(device)
    optimiser = torch.optim.Adam(model.parameters(), JOEY_RATE)
    started, spent, pairs, random = clock(device), 0.0, 0, np.random.default_rng(0)
    while spent < seconds:
        for loss, batch in losses(data.training, random):
            (loss / batch.ntokens).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), TRAINING.clip)
            optimiser.param_groups[0]["lr"] = JOEY_RATE * min(1, (1 - spent / seconds) / TRAINING.decay_share)
            optimiser.step()
            optimiser.zero_grad()
            spent, pairs = clock(device) - started, pairs + batch.nseqs
            if spent >= seconds:
                break
    model.eval()
    with torch.no_grad():
        total, tokens = np.sum([(float(loss), batch.ntokens) for loss, batch in losses(data.validation, None)], 0)

    def write(batch, replies):
        search(
            model,
            joey_batch(batch, None, device),
            REPLY_STEPS,
            replies,
            -1,
            n_best=replies,
            min_output_length=REPLY_STEPS,
        )

    return pairs / spent, *decoding_speeds(write, posts, device), spent, np.exp(total / tokens)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--alone", action="store_true", help="leave JoeyNMT out")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    device, workspace = choose_device(arguments.device), stc.open(arguments.workspace)
    settings = replace(SETTINGS, validation_pairs=VALIDATION_PAIRS)
    vocabulary, data = prepare(workspace.corpus, workspace.load("lda"), settings, 0)
    posts = data.training.posts.take(np.random.default_rng(0).choice(data.training.pairs[:, 0], REPLIES))
    print(f"{'':10}{'pairs/s':>10}{'replies/s, ten a post':>23}{'one a post':>12}{'trained s':>11}{'perplexity':>12}")
    row = "{:10}{:10.0f}{:23.0f}{:12.0f}{:11.1f}{:12.1f}".format
    print(row("stc", *ours(data, posts, arguments.seconds / 4, device)), flush=True)
    if not arguments.alone:
        print(row("JoeyNMT", *joey(data, vocabulary, posts, arguments.seconds, device)))


if __name__ == "__main__":
    main()
