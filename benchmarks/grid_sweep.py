"""A 25-point sweep of k1 and b, beside the same with bm25s and ir_measures.

    python benchmarks/grid_sweep.py DATA WORKSPACE [--topics 3000]

WORKSPACE holds the Weibo corpus. No labels exist for so many posts, so each post's top ten under the default settings
get random levels: that fixes the work, not the quality. Both sides go from the posts' text to nDCG@10 for each point.
bm25s is given the comments as term ids, at no cost, and indexes them again at each point, as it must. stc's time also
covers dropping repeated replies, its own three measures and cross-validation. Compilation is excluded on both sides.
"""

import argparse
import random
import time
from itertools import product
from pathlib import Path

import bm25s
import ir_measures
import numpy as np
from corpora import heldout_posts

import stc

GRID = {"k1": [0.6, 0.9, 1.2, 1.5, 1.8], "b": [0.15, 0.3, 0.45, 0.6, 0.75]}


def with_stc(path, topics, qrels, grid):
    result = stc.sweep(topics, qrels, "R2", grid, workspace=path, measures="nDCG@10")
    return [means["nDCG@10"] for means in result.values()][:-1]


def with_bm25s(corpus, documents, ids, topics, qrels, grid):
    vocabulary = {str(term): term for term in range(len(corpus.vocabulary))}
    queries = [terms.tolist() for terms in corpus.terms(list(topics.values()))]
    asked = {topic: query for topic, query in zip(topics, queries, strict=True) if query}
    evaluator, means = ir_measures.evaluator([ir_measures.nDCG @ 10], qrels), []
    for k1, b in product(*grid.values()):
        engine = bm25s.BM25(k1=k1, b=b, method="lucene", backend="numba")
        engine.index((documents, dict(vocabulary)), show_progress=False)
        words = [list(map(str, query)) for query in asked.values()]
        rows, scores = engine.retrieve(words, k=10, n_threads=-1, show_progress=False)
        run = {
            topic: {ids[row]: score for row, score in zip(found, values, strict=True) if score > 0}
            for topic, found, values in zip(asked, rows.tolist(), scores.tolist(), strict=True)
        }
        means += evaluator.calc_aggregate(run).values()
    return means


def timed(work):
    started, cpu = time.perf_counter(), time.process_time()
    result = work()
    return time.perf_counter() - started, time.process_time() - cpu, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--topics", type=int, default=3000)
    parser.add_argument("--side", type=int, default=5, help="values of each setting")
    args = parser.parse_args()
    grid = {name: values[: args.side] for name, values in GRID.items()}
    workspace, rng = stc.open(args.workspace), random.Random(0)
    topics = {f"t{number}": post for number, post in enumerate(heldout_posts(args.data)[: args.topics])}
    qrels = {
        topic: {entry.id: rng.randint(1 if rank == 0 else 0, 2) for rank, entry in enumerate(ranked)}
        for topic, ranked in workspace.run(topics, "R2").entries.items()
        if ranked
    }
    corpus = workspace.corpus
    terms = corpus.store.terms("comment", np.arange(corpus.searchable["comment"]))
    rows = np.flatnonzero(terms.lengths)  # as in Lucene, a comment without terms is not counted
    documents, ids = [each.tolist() for each in terms.take(rows)], corpus.store.ids("comment", rows)

    few, once = dict(list(topics.items())[:20]), {"k1": [1.0], "b": [0.5]}
    with_stc(args.workspace, few, qrels, once)
    with_bm25s(corpus, documents[:5000], ids, few, qrels, once)
    ours = timed(lambda: with_stc(args.workspace, topics, qrels, grid))
    theirs = timed(lambda: with_bm25s(corpus, documents, ids, topics, qrels, grid))
    print(f"{len(ours[2])} points, {len(topics):,} topics, {len(documents):,} comments")
    for name, (seconds, cpu, means) in {"stc": ours, "bm25s": theirs}.items():
        print(f"{name:6}{seconds:7.1f} s ({cpu:.1f} s of CPU), nDCG@10 from {min(means):.3f} to {max(means):.3f}")
    print(f"stc is {theirs[0] / ours[0]:.1f}x as fast")


if __name__ == "__main__":
    main()
