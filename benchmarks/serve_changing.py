"""`stc serve` on the default system, under load, while pairs are added, removed and blocked.

    python benchmarks/serve_changing.py DATA WORKSPACE [--seconds 300] [--workers 1]

Every few seconds one command changes a copy of the workspace. After each, a probe checks that the server gives the
added reply, or no longer gives the removed or blocked one. It uses R2, which is sure to find the reply.
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from corpora import heldout_posts
from serve_load import http_request, load, served, watch_memory
from updating import add, command, new_pairs, parser_for, remove

import stc


def change(path: Path, port: int, posts: list[str], until: float, pause: float) -> tuple[int, int]:
    """How many commands ran, and after how many the very next answer was out of date."""
    commands = late = 0

    def check(pair: dict[str, str], expected: bool) -> None:
        nonlocal commands, late
        body = {"context": pair["comment"].split()[-1], "system": "R2"}
        answer = httpx.post(f"http://127.0.0.1:{port}/reply", json=body, timeout=60, trust_env=False).raise_for_status()
        commands, late = commands + 1, late + (bool(answer.json()["replies"]) != expected)
        time.sleep(pause)

    while time.perf_counter() < until:
        pairs = new_pairs(posts, 50, f"r{commands}")
        pairs[:2] = [pair | {"comment": f"加油 mark{commands}x{at}"} for at, pair in enumerate(pairs[:2])]
        add(path, pairs)
        check(pairs[0], True)
        command(path, "block", pairs[0]["comment"])
        check(pairs[0], False)
        remove(path, pairs[1:])
        check(pairs[1], False)
    return commands, late


async def measure(path: Path, port: int, server: psutil.Process, posts: list[str], args: argparse.Namespace) -> int:
    exchanges = [(http_request("/reply", {"context": post}), None) for post in posts]
    await load(port, exchanges, args.clients, args.seconds / 30)  # every worker has then started
    tally, memory, (commands, late) = await asyncio.gather(
        load(port, exchanges, args.clients, args.seconds),
        watch_memory(server, args.seconds),
        asyncio.to_thread(change, path, port, posts, time.perf_counter() + args.seconds, args.pause),
    )
    print(f"{len(tally.seconds) / args.seconds:,.0f} replies/s; {tally}")
    print(f"{commands} changes, {late} not served by the next request\nresident MiB, by sixths of the run: {memory}")
    return tally.errors + late


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--pause", type=float, default=3, help="seconds between two commands")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.workspace.parent) as folder:
        path, posts = shutil.copytree(args.workspace, Path(folder) / "workspace"), heldout_posts(args.data)
        stc.open(path).reply(posts[0])
        with served("-w", path, "--workers", args.workers) as (port, server):
            raise SystemExit(1 if asyncio.run(measure(path, port, server, posts, args)) else 0)


if __name__ == "__main__":
    main()
