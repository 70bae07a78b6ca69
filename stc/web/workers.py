"""Several processes behind one socket. They map the same files, so the corpus is in memory once."""

import os
import signal
import socket
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import wait
from tempfile import TemporaryDirectory
from threading import Thread
from time import monotonic
from typing import Any

from fastapi import FastAPI

from stc.web.monitoring import SHARED_FOLDER
from stc.web.server import serve_on
from stc_core.progress import log

_SPAWN = get_context("spawn")
RESTART_SECONDS = 1.0  # at the least, between two starts of one worker


def run_workers(make_app: Callable[[], FastAPI], listener: socket.socket, count: int) -> None:
    """A worker that dies is replaced. Each stops gracefully when its pipe closes: on a signal to us, or our death."""
    stopping: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: stopping.append(number))
    their_end, our_end = _SPAWN.Pipe(duplex=False)

    def started() -> tuple[Any, float]:
        worker = _SPAWN.Process(target=_work, args=(make_app, listener, their_end))
        worker.start()
        return worker, monotonic()

    with TemporaryDirectory(prefix="stc-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        workers = [started() for _ in range(count)]
        while not stopping:
            wait([their_end], 0.2)
            for at, (worker, since) in enumerate(workers):
                if not worker.is_alive() and not stopping and monotonic() > since + RESTART_SECONDS:
                    log.warning(f"A worker ended with code {worker.exitcode}; starting another.")
                    workers[at] = started()
        listener.close()
        our_end.close()
        for worker, _ in workers:
            worker.join()


def _work(make_app: Callable[[], FastAPI], listener: socket.socket, pipe: Any) -> None:
    def stop_with_parent() -> None:
        wait([pipe])
        signal.raise_signal(signal.SIGTERM)

    Thread(target=stop_with_parent, daemon=True).start()
    serve_on(make_app(), listener)
