"""Time of `stc add` and `stc remove` for 500 pairs, each a whole command, on a copy of a workspace.

    python benchmarks/updating.py DATA WORKSPACE [--pairs 500] [--rounds 3]

For ten million pairs, give it scale.py's workspace, and compare with the time that scale.py gives for indexing.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from corpora import heldout_posts

import stc


def new_pairs(posts: list[str], count: int, mark: str) -> list[dict[str, str]]:
    """Real texts that the corpus lacks; `mark` makes them this round's own."""
    return [
        {"post": f"{posts[at % len(posts)]} {mark}p{at}", "comment": f"{posts[-at % len(posts)][:30]} {mark}c{at}"}
        for at in range(count)
    ]


def command(workspace: Path, *words: object) -> tuple[float, dict]:
    """An stc command's seconds, and its result."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "stc", *map(str, words), "-w", str(workspace), "--json"]
    result = subprocess.run(line, check=True, capture_output=True)
    return time.perf_counter() - started, json.loads(result.stdout)


def add(workspace: Path, pairs: list[dict[str, str]]) -> float:
    (file := workspace.with_name("pairs.jsonl")).write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    seconds, result = command(workspace, "add", file)
    assert result["pairs"] == len(pairs)
    return seconds


def remove(workspace: Path, pairs: list[dict[str, str]]) -> float:
    (file := workspace.with_name("texts.txt")).write_text("".join(pair["comment"] + "\n" for pair in pairs), "utf-8")
    seconds, result = command(workspace, "remove", "--texts-from", file)
    assert result["pairs"] == len(pairs)
    return seconds


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds weibo/")
    parser.add_argument("workspace", type=Path)
    return parser


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pairs", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.workspace.parent) as folder:
        path, posts = shutil.copytree(args.workspace, Path(folder) / "workspace"), heldout_posts(args.data)
        workspace = stc.open(path)
        workspace.reply(posts[0])  # so that the default system's data is there to be updated
        before, times = workspace.corpus.fingerprint, []
        for number in range(args.rounds + 1):  # the first compiles the kernels
            pairs, started = new_pairs(posts, args.pairs, f"r{number}"), time.perf_counter()
            workspace.add(pairs)
            added = time.perf_counter()
            workspace.remove(texts=[pair["comment"] for pair in pairs])
            times.append((added - started, time.perf_counter() - added, add(path, pairs), remove(path, pairs)))
        print(f"{workspace.corpus.counts['pair']:,} pairs, with {', '.join(workspace.systems())}; {args.pairs} changed")
        for name, seconds in zip(
            ("ws.add", "ws.remove", "stc add", "stc remove"), zip(*times[1:], strict=True), strict=True
        ):
            print(f"{name:<12}{median(seconds):6.2f} s")
        assert stc.open(path).corpus.fingerprint == before


if __name__ == "__main__":
    main()
