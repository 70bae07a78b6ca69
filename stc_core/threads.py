"""How many cores we use, and a map over them for work that releases the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from stc_core.errors import StcError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """STC_THREADS, or else every core that this process may run on."""
    setting = os.environ.get("STC_THREADS")
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise StcError(f"STC_THREADS is {setting!r}: set it to a whole number from 1 up.")
    return int(setting)


@cache
def _spinning_pools() -> Any:
    return ThreadpoolController().select(threading_layer="pthreads")


def one_blas_thread() -> AbstractContextManager[Any]:
    """For numpy's small products. After each, OpenBLAS's idle threads would spin on the cores that torch needs next."""
    return _spinning_pools().limit(limits=1)


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
