"""Time and memory of `stc index` at one and ten million pairs, and the memory that queries take there.

    python benchmarks/scale.py DATA FOLDER [--pairs 1000000 10000000] [--train word2vec lda]

Each corpus is indexed twice: with --search-only, and then in full, which also readies `hybrid`.

The corpora are synthetic. Each text joins the first half of one real text to the second half of another, and one in
five gains a made-up word from a heavy-tailed stock, so that the vocabulary keeps growing. A post has five comments.
They and their workspaces stay in FOLDER: give `FOLDER/workspace-10000000` to search.py.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from corpora import heldout_posts

import stc
from indexer.readers import ReadOptions, read_corpus

COMMENTS_A_POST = 5
CHUNK = 100_000


def real_texts(data: Path) -> tuple[list[str], list[str]]:
    posts: dict[str, None] = {}
    comments: dict[str, None] = {}
    for source in (data / "weibo", *sorted((data / "weibo-large").glob("*.jsonl.gz"))):
        for batch in read_corpus(source, ReadOptions()):
            posts |= dict.fromkeys(batch.posts)
            comments |= dict.fromkeys(batch.comments)
    return [" ".join(text.split()) for text in posts], [" ".join(text.split()) for text in comments]


def recombined(texts: list[str], count: int, random: np.random.Generator) -> Iterator[list[str]]:
    heads = np.array([text[: len(text) // 2] for text in texts], object)
    tails = np.array([text[len(text) // 2 :] for text in texts], object)
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        made = random.choice(heads, size) + random.choice(tails, size)
        made[::5] += np.array([f" w{rank:x}" for rank in random.zipf(1.1, len(made[::5]))], object)
        yield made.tolist()


def write_corpus(folder: Path, pairs: int, posts: list[str], comments: list[str]) -> None:
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    for name, texts, repeats in (("post", posts, COMMENTS_A_POST), ("cmnt", comments, 1)):
        with (folder / f"repos-id-{name}").open("w", encoding="utf-8") as file:
            made = (text for chunk in recombined(texts, pairs // repeats, random) for text in chunk)
            file.writelines(f"repos-{name}-{at:08}\t{text}\n" * repeats for at, text in enumerate(made))


def measured(*arguments: object) -> tuple[float, float]:
    """An stc command's seconds, and the peak resident gigabytes of it and its workers together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "stc", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, peak / 1e9


def print_query_memory(path: Path, posts: list[str]) -> None:
    workspace = stc.open(path)
    print(f"  {len(workspace.corpus.vocabulary):,} words")
    workspace.search(posts, "pair")
    for system in ("R2", "hybrid"):
        workspace.reply_many(posts, system)
        memory = psutil.Process().memory_info()
        private = (memory.rss - memory.shared) / 1e9
        print(f"  after {len(posts):,} queries of {system}: {private:.2f} GB beyond the maps", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--train", nargs="*", default=[])
    arguments = parser.parse_args()
    if missing := [pairs for pairs in arguments.pairs if not (arguments.folder / f"corpus-{pairs}").exists()]:
        texts = real_texts(arguments.data)
        for pairs in missing:
            write_corpus(arguments.folder / f"corpus-{pairs}", pairs, *texts)

    for pairs in arguments.pairs:
        path = arguments.folder / f"workspace-{pairs}"
        for options in (["--search-only"], []):
            shutil.rmtree(path, ignore_errors=True)
            seconds, peak = measured("index", arguments.folder / f"corpus-{pairs}", "-w", path, *options)
            print(
                f"{pairs:,} pairs, {' '.join(['stc index', *options])}: {seconds:.1f} s "
                f"({seconds / pairs * 1e6:.1f} us a pair), peak {peak:.2f} GB",
                flush=True,
            )
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that no earlier work's memory is counted
            fresh.submit(print_query_memory, path, heldout_posts(arguments.data)).result()
        for part in arguments.train:
            print("  {}: {:.0f} s, peak {:.2f} GB".format(part, *measured("train", part, "-w", path)), flush=True)


if __name__ == "__main__":
    main()
