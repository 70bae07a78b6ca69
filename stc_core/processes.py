"""A map over all cores for work that holds the GIL."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, starmap
from typing import Any, TypeVar

from stc_core.threads import thread_count

Result = TypeVar("Result")
_TASKS_A_WORKER = 8  # at a time, which bounds the results that wait in memory


def map_processes(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], worth_it: bool
) -> Iterator[Result]:
    """`function(*task)` for each task, in order; in this process unless it is `worth_it` to start workers."""
    if not worth_it or thread_count() == 1:
        yield from starmap(function, tasks)
        return
    # Unlike multiprocessing, joblib needs no __main__ guard in the user's script.
    from joblib import Parallel, delayed

    start = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    tasks = iter(tasks)
    with Parallel(thread_count(), return_as="generator", batch_size=1, idle_worker_timeout=5, **start) as workers:
        while some := list(islice(tasks, _TASKS_A_WORKER * thread_count())):
            yield from workers(delayed(function)(*task) for task in some)


def _end_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
