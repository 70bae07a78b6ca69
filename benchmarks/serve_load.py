"""`stc serve` under concurrent loopback clients, beside its own /health.

python benchmarks/serve_load.py DATA [-w WORKSPACE] [--slow SYSTEM]
"""

import argparse
import asyncio
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import numpy as np
import orjson
import psutil

import stc
from indexer.readers import read_topics


def http_request(path, body=None):
    content = orjson.dumps(body) if body else b""
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


HEALTH = (http_request("/health"), None)


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: int = 0
    different: int = 0

    def __str__(self):
        median, high, worst = 1000 * np.percentile(self.seconds, [50, 99, 100])
        times = f"median {median:.1f} ms, p99 {high:.1f} ms, worst {worst:.1f} ms"
        return f"{len(self.seconds):,} requests, {self.errors} errors, {self.different} unexpected answers; {times}"


async def client(port, exchanges, until, tally, pause=0.0):
    """A bare keep-alive client: an HTTP library would take more CPU than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < until:
        request, expected = next(exchanges)
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        tally.seconds.append(time.perf_counter() - started)
        tally.errors += not head.startswith(b"HTTP/1.1 200")
        tally.different += expected is not None and expected not in body
        if pause:
            await asyncio.sleep(pause)
    writer.close()


async def load(port, exchanges, clients, seconds, pause=0.0):
    tally, shared, until = Tally(), cycle(exchanges), time.perf_counter() + seconds
    await asyncio.gather(*(client(port, shared, until, tally, pause) for _ in range(clients)))
    return tally


async def watch_memory(process, seconds):
    sizes = []
    for _ in range(6):
        await asyncio.sleep(seconds / 6)
        sizes.append(f"{sum(each.memory_info().rss for each in (process, *process.children())) / 2**20:.0f}")
    return " ".join(sizes)


async def measure(port, server, exchanges, posts, args):
    short = args.seconds / 12
    empty = len((await load(port, [HEALTH], args.clients, short)).seconds) / short
    tally, memory = await asyncio.gather(
        load(port, exchanges, args.clients, args.seconds), watch_memory(server, args.seconds)
    )
    rate = len(tally.seconds) / args.seconds
    print(f"R2, ten replies: {rate:,.0f} requests/s, {rate / empty:.2f} of /health's {empty:,.0f}")
    print(f"  {tally}\n  resident MiB, by sixths of the run: {memory}")
    slow = (http_request("/reply/batch", {"contexts": posts[: args.slow_batch], "system": args.slow, "k": 100}), None)
    busy, health = await asyncio.gather(load(port, [slow], 1, short), load(port, [HEALTH], 1, short, pause=0.01))
    print(f"{args.slow}, batches of {args.slow_batch} with k = 100: {busy}\n  /health meanwhile: {health}")
    return tally.errors + tally.different + busy.errors + health.errors


@contextmanager
def served(*options):
    """Yields the server's port and its process. Its log is written, as by default, but not kept."""
    command = [sys.executable, "-m", "stc", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield int(re.search(r":(\d+)/", server.stdout.readline())[1]), psutil.Process(server.pid)
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds weibo/")
    parser.add_argument("-w", "--workspace", help="an index of DATA/weibo; built if not given")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--slow", default="R2", help="the system to keep busy while /health is timed")
    parser.add_argument("--slow-batch", type=int, default=256)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = (
            stc.open(args.workspace) if args.workspace else stc.index(args.data / "weibo", folder, search_only=True)
        )
        posts = list(read_topics(args.data / "weibo" / "heldout-id-post").values())
        exchanges = [
            (http_request("/reply", {"context": post, "system": "R2"}), orjson.dumps(own))
            for post, own in zip(posts, workspace.reply_many(posts, "R2"), strict=True)
        ]
        with served("-w", workspace.path, "-s", "R2", "-s", args.slow) as (port, server):
            faults = asyncio.run(measure(port, server, exchanges, posts, args))
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
