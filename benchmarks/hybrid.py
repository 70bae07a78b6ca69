"""How long the hybrids take to answer one post with ten replies, and how long hybrid takes to train.

    python benchmarks/hybrid.py DATA WORKSPACE [--posts 100] [--train]

WORKSPACE holds DATA/weibo. Every hybrid that is trained in it is timed. --train times `stc train hybrid` with the
labels of runs/hybrid instead, from a bare index in a temporary folder.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import stc
from indexer.readers import read_topics

LABELS = Path(__file__).parent.parent / "runs" / "hybrid"


def time_training(weibo):
    with tempfile.TemporaryDirectory() as folder:
        workspace = stc.index(weibo, Path(folder) / "workspace")
        labels = [weibo / "train-label", LABELS / "training-labels.tsv", LABELS / "ablation-labels.tsv"]
        started = time.perf_counter()
        workspace.train("hybrid", topics=[weibo / "train-id-post", weibo / "heldout-id-post"], labels=labels)
        seconds = time.perf_counter() - started
        print(f"training hybrid, {workspace.part('hybrid').facts['labels']:,} labels: {seconds:.0f} s")


def time_replies(workspace, posts):
    cases = [("hybrid, no generator", "hybrid", False)]
    if workspace.has("vae"):
        cases.append(("hybrid, with the generator", "hybrid", True))
    if workspace.has("cross-encoder"):
        cases.append(("hybrid-large", "hybrid-large", None))
    for name, system, generate in cases:
        times = []
        for post in posts[:: 4 if system == "hybrid-large" else 1]:
            started = time.perf_counter()
            workspace.reply(post, system, generate=generate)
            times.append(1000 * (time.perf_counter() - started))
        median, slow = np.percentile(times[1:], [50, 95])
        print(f"{name}: median {median:.0f} ms, 95% {slow:.0f} ms; the first, with loading, {times[0]:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", nargs="?")
    parser.add_argument("--posts", type=int, default=100)
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    weibo = arguments.data / "weibo"
    if arguments.train:
        time_training(weibo)
    else:
        posts = list(read_topics(weibo / "heldout-id-post").values())
        time_replies(stc.open(arguments.workspace), posts[-arguments.posts :])


if __name__ == "__main__":
    main()
