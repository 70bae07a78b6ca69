"""Progress bars and notices, both on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

log = logging.getLogger("stc")
_shown: list[Any] = []  # the bars on the screen, which a nested one joins


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    with ExitStack() as stack:
        if not _shown:
            bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            _shown.append(stack.enter_context(bars))
            stack.callback(_shown.clear)
        bar = _shown[0]
        task = bar.add_task(description, total=total)
        stack.callback(bar.remove_task, task)
        yield lambda amount: bar.advance(task, amount)
