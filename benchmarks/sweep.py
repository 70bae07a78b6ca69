"""Every command and API call, timed on the bundled sample, the Weibo corpus and a synthetic one ten times as large.

    python benchmarks/sweep.py DATA FOLDER [--sizes sample weibo tenfold]

Commands are timed from process start, and HTTP routes from one loopback client. The corpus's `hybrid` is the default
one, with no training. Generators are left out of the training here: `--minutes` sets their time.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import orjson
from corpora import heldout_posts
from scale import real_texts, write_corpus
from serve_load import served
from tabulate import tabulate
from updating import add, new_pairs, remove

import stc

SAMPLE = Path(stc.__file__).parent / "sample"
ADDED_PAIRS = 2_064_000  # nine times the Weibo corpus
CHANGED_PAIRS = 500
SYSTEMS = ("R1", "R2", "R4", "hybrid")


def command(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "stc", *map(str, arguments)], check=True, capture_output=True, input=b"hi\n")
    return time.perf_counter() - start


def milliseconds(call: Callable[[list[str]], object], posts: list[str]) -> float:
    call(posts[:2])
    start = time.perf_counter()
    call(posts)
    return (time.perf_counter() - start) / len(posts) * 1e3


def post_each(connection: HTTPConnection, route: str, field: str, others: dict[str, object], posts: list[str]) -> None:
    for post in posts:
        connection.request("POST", route, orjson.dumps({field: post, **others}), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            sys.exit(f"{route} gave {response.status}: {body.decode()}")


def http_timings(workspace: Path, posts: list[str]) -> Iterator[tuple[str, float]]:
    requests: dict[str, tuple[str, str, dict[str, object]]] = {
        "/reply, R2": ("/reply", "context", {"system": "R2"}),
        "/reply, hybrid": ("/reply", "context", {"system": "hybrid"}),
        "/search": ("/search", "query", {}),
        "/score, 30 texts": ("/score", "context", {"system": "hybrid", "candidates": posts[:30]}),
    }
    with (
        served("-w", workspace, "-s", "hybrid", "-s", "R2") as (port, _),
        closing(HTTPConnection("127.0.0.1", port)) as connection,
    ):
        for what, request in requests.items():
            yield f"POST {what} (ms)", milliseconds(partial(post_each, connection, *request), posts)


def timings(corpora: list[Path], labelled: Path, name: str, data: Path, folder: Path) -> Iterator[tuple[str, float]]:
    shutil.rmtree(folder, ignore_errors=True)
    topics, labels, at = labelled / f"{name}-id-post", labelled / f"{name}-label", ("-w", folder / "workspace")
    posts = heldout_posts(data)[:500]
    yield "stc index --search-only (s)", command("index", *corpora, "--search-only", *at)
    shutil.rmtree(folder)
    yield "stc index (s)", command("index", *corpora, *at)
    yield "stc train R1 (s)", command("train", "R1", *at)
    taught = ("--topics", labelled / "train-id-post", "--labels", labelled / "train-label")
    yield "stc train R4 (s)", command("train", "R4", *taught, *at)
    yield "stc info (s)", command("info", *at)
    for system in ("R2", "hybrid"):
        yield f"stc reply -s {system} (s)", min(command("reply", posts[0], "-s", system, *at) for _ in range(2))
    yield "stc chat, one turn (s)", command("chat", *at)
    systems = [word for system in SYSTEMS for word in ("-s", system)]
    yield "stc run, 4 systems (s)", command("run", topics, *systems, "--out", folder / "runs", *at)
    runs = sorted((folder / "runs").iterdir())
    yield "stc check (s)", command("check", *runs)
    yield "stc evaluate (s)", command("evaluate", labels, *runs)
    yield "stc compare --html (s)", command("compare", labels, *runs, "--html", folder / "report.html", *at)
    yield "stc pool (s)", command("pool", *runs, "--topics", topics, "--out", folder / "pool.csv", *at)
    yield "stc select (s)", command("select", data / "douban" / "test-part.txt.gz", *at)
    yield "stc test -s R2 (s)", command("test", data / "weibo-dialogues" / "test.jsonl.gz", "-s", "R2", *at)

    ws = stc.open(folder / "workspace")
    yield "ws.search (ms a post)", milliseconds(ws.search, posts)
    yield "ws.search(...).ids (ms a post)", milliseconds(lambda some: ws.search(some).ids, posts)
    for system in SYSTEMS:
        alone = milliseconds(lambda some, system=system: [ws.reply(post, system) for post in some], posts[:100])
        yield f"ws.reply, {system} (ms)", alone
        yield f"ws.reply_many, {system} (ms a post)", milliseconds(lambda some, s=system: ws.reply_many(some, s), posts)
    yield (
        "ws.score, 30 texts (ms)",
        milliseconds(lambda some: [ws.score(post, posts[:30]) for post in some], posts[:100]),
    )
    yield from http_timings(ws.path, posts[:100])
    pairs = new_pairs(posts, CHANGED_PAIRS, "new")
    yield f"stc add, {CHANGED_PAIRS} pairs (s)", add(ws.path, pairs)
    yield f"stc remove, {CHANGED_PAIRS} pairs (s)", remove(ws.path, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["sample", "weibo", "tenfold"])
    arguments = parser.parse_args()
    data, weibo, tenfold = arguments.data, arguments.data / "weibo", arguments.folder / "tenfold-corpus"
    if "tenfold" in arguments.sizes and not tenfold.exists():
        # The real corpus is a tenth of it, so that the labels still apply.
        write_corpus(tenfold, ADDED_PAIRS, *real_texts(data))
    inputs = {
        "sample": ([SAMPLE], SAMPLE, "test"),
        "weibo": ([weibo], weibo, "dev"),
        "tenfold": ([weibo, tenfold], weibo, "dev"),
    }
    table: dict[str, list[float]] = {}
    for size in arguments.sizes:
        for what, figure in timings(*inputs[size], data, arguments.folder / size):
            print(f"{size}: {what}: {figure:.3g}", file=sys.stderr)
            table.setdefault(what, []).append(figure)
    print(tabulate([[what, *figures] for what, figures in table.items()], arguments.sizes, "github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
