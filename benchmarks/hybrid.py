"""How long the hybrids take to answer one post with ten replies, beside their peers, and the dense search's recall.

    python benchmarks/hybrid.py DATA WORKSPACE [--posts 200] [--alone]

A WORKSPACE that does not exist is first indexed from DATA/weibo, and timed. --alone times only `hybrid`, as for the
workspaces of scale.py. The peer of `hybrid` embeds the post with MiniLM and searches a flat Faiss index of one vector
a comment; those vectors are random, which does not change a flat search's time. The peer of the cross-encoder is
sentence-transformers' on the same base model, as it comes and in bfloat16.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from corpora import heldout_posts

import stc
from rankers.hybrid.query import Query
from rankers.hybrid.retrieval import dense_index
from rankers.hybrid.settings import CROSS_ENCODERS, POSTS, SENTENCE_ENCODERS
from stc.systems.hybrid import HybridSettings
from stc.systems.hybrid_parts import cross_encoder, post_search


def timed(name, work, items):
    """The median milliseconds, after a first call that loads."""
    times = []
    for item in items:
        started = perf_counter()
        work(item)
        times.append(1000 * (perf_counter() - started))
    median, slow = np.percentile(times[1:], [50, 95])
    print(f"{name}: median {median:.1f} ms, 95% {slow:.1f} ms; the first, with loading, {times[0]:.0f} ms", flush=True)
    return median


def time_indexing(corpus, path):
    for options in (["--search-only"], ["--trusted"], []):
        started = perf_counter()
        command = [sys.executable, "-m", "stc", "index", corpus, "-w", path, "--force", *options]
        subprocess.run(command, check=True, capture_output=True)
        print(f"stc index {' '.join(options)}: {perf_counter() - started:.1f} s", flush=True)


def recall(workspace, posts):
    """Of the exact search over the same stored vectors."""
    search = post_search(workspace, POSTS)
    comments = dense_index(workspace.derived("hybrid"), "comment", workspace.corpus.searchable["comment"])
    queries = [Query(search.encoder, [post]) for post in posts]
    for side, index, k, vectors in (
        ("posts", search.index, POSTS, [query.meaning for query in queries]),
        ("comments", comments, HybridSettings().dense_depth, [query.response for query in queries]),
    ):
        exact = (np.argpartition(-index.scores(v, np.arange(len(index.codes))), k)[:k] for v in vectors)
        shares = [np.isin(best, index.search(v, k)).mean() for best, v in zip(exact, vectors, strict=True)]
        print(f"dense search: {np.mean(shares):.0%} of the nearest {k} of {len(index.codes):,} {side}")


def beside_peers(workspace, posts, ours):
    import faiss
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    minilm, flat = SentenceTransformer(SENTENCE_ENCODERS["zh"]), faiss.IndexFlatIP(384)
    flat.add(np.random.default_rng(0).standard_normal((workspace.corpus.counts["comment"], 384), np.float32))
    peer = timed("MiniLM and Faiss", lambda post: flat.search(minilm.encode([post]), 10), posts)
    print(f"hybrid is {peer / ours:.1f}x as fast")

    timed("hybrid-large", lambda post: workspace.reply(post, "hybrid-large"), posts[::2])
    lists = [(post, [reply.text for reply in workspace.reply(post, k=30)]) for post in posts[::8]]
    lists, model = [each for each in lists if each[1]], cross_encoder(workspace)
    ours = timed("our cross-encoder, 30 replies", lambda each: model.logits([each[0]], each[1]), lists)
    for dtype in (torch.float32, torch.bfloat16):
        theirs = CrossEncoder(CROSS_ENCODERS["zh"], max_length=160, model_kwargs={"dtype": dtype})
        peer = timed(f"CrossEncoder, {dtype}", lambda each, m=theirs: m.predict([(each[0], r) for r in each[1]]), lists)
        print(f"ours is {peer / ours:.1f}x as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--posts", type=int, default=200)
    parser.add_argument("--alone", action="store_true")
    given = parser.parse_args()
    if not given.workspace.exists():
        time_indexing(given.data / "weibo", given.workspace)
    workspace, posts = stc.open(given.workspace), heldout_posts(given.data)[1000 : 1000 + given.posts]
    ours = timed("hybrid", workspace.reply, posts)
    timed("hybrid, unscreened", lambda post: workspace.reply(post, "hybrid(screened=false)"), posts)
    recall(workspace, posts[:30])
    if not given.alone:
        beside_peers(workspace, posts, ours)


if __name__ == "__main__":
    main()
