"""Scoring beside pyNTCIREVAL, and `stc compare` at the real task's size, on random runs.

python benchmarks/scoring.py
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pyNTCIREVAL import Labeler
from pyNTCIREVAL.metrics import MSnDCG, PPlusMeasure, nERR

from stc.evaluation import Entry, Qrels, Run, evaluate

GAINS = [1, 3]


def random_task(run_count, topic_count, judged):
    rng = random.Random(0)
    levels = {
        f"test-post-{topic}": {f"repos-cmnt-{n}": rng.choices((0, 1, 2), (64, 29, 7))[0] for n in range(judged)}
        for topic in range(topic_count)
    }

    def ranking():
        return [Entry(f"repos-cmnt-{n}", None) for n in rng.sample(range(judged + judged // 10), 10)]

    runs = [Run(f"T{number}-C-R1", {topic: ranking() for topic in levels}) for number in range(run_count)]
    return Qrels(levels), runs


def score_with_pyntcireval(levels, rankings):
    """At its best: each topic's labeler and measures are made once for all runs."""
    scores = []
    for topic, judged in levels.items():
        labeler = Labeler(judged, truncate=10)
        counts = labeler.compute_per_level_doc_num(len(GAINS) + 1)
        measures = MSnDCG(counts, GAINS, 1), PPlusMeasure(counts, GAINS, 1), nERR(counts, GAINS, 10)
        labelled = [labeler.label(run[topic]) for run in rankings]
        scores.append([[measure.compute(ranked) for measure in measures] for ranked in labelled])
    return np.swapaxes(scores, 0, 1)


def best_of(repeats, work):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120)
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--judged", type=int, default=300, help="judgments a topic")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    qrels, runs = random_task(args.runs, args.topics, args.judged)
    rankings = [{topic: [entry.id for entry in ranked] for topic, ranked in run.entries.items()} for run in runs]

    theirs, expected = best_of(args.repeats, lambda: score_with_pyntcireval(qrels.levels, rankings))
    ours, report = best_of(args.repeats, lambda: evaluate(qrels, runs))
    np.testing.assert_allclose(report.scores, expected, rtol=0, atol=1e-9)
    print(f"Scoring in memory: stc {ours:.3f} s, pyNTCIREVAL {theirs:.3f} s, {theirs / ours:.1f}x; equal to 1e-9")

    with tempfile.TemporaryDirectory() as folder:
        files = [qrels.save(Path(folder, "qrels")), *(run.save(folder, name=run.name) for run in runs)]
        command = [sys.executable, "-m", "stc", "compare", *files, "--json"]
        seconds, _ = best_of(args.repeats, lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"stc compare --json, {args.runs} runs x {args.topics} topics, 10,000 trials: {seconds:.2f} s from start")


if __name__ == "__main__":
    main()
