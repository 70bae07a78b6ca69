"""Each system answers in a thread of its own, in short turns that waiting requests share."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from starlette.exceptions import HTTPException

Respond = Callable[[Sequence[Any], Any], Sequence[Any]]  # questions and their options -> an answer each
MAX_BATCH = 256  # contexts
MAX_WAITING = 16 * MAX_BATCH  # in batches, and as many again in single requests
TURN_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class _Request:
    questions: Sequence[Any]
    options: Any
    result: asyncio.Future[list[Any]]
    answers: list[Any] = field(default_factory=list)

    @property
    def left(self) -> int:
        return len(self.questions) - len(self.answers)


class Lane:
    """Nothing waits for a batch to fill: requests pile up only while the last turn is computed.

    Turns go to the oldest request and to the shortest alternately, so neither kind starves the other.
    """

    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None
        self._size = 8  # questions that take about a turn

    async def ask(self, questions: Sequence[Any], options: Any) -> list[Any]:
        """If this is cancelled, what is left of its work is dropped."""
        alike = (each.left for each in self._waiting if (len(each.questions) == 1) == (len(questions) == 1))
        if sum(alike) + len(questions) > MAX_WAITING:
            raise HTTPException(429, f"{MAX_WAITING:,} contexts already wait for this system; try again later")
        request = _Request(questions, options, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await request.result
        finally:
            self._waiting.remove(request)

    async def _work(self) -> None:
        by_age = True
        while waiting := [request for request in self._waiting if not request.result.done()]:
            waiting = waiting if by_age else sorted(waiting, key=lambda request: request.left)
            shares, room, by_age = [], self._size, not by_age
            for request in waiting:
                if room and request.options == waiting[0].options:
                    shares.append((request, min(request.left, room)))
                    room -= shares[-1][1]
            await self._answer(shares)

    async def _answer(self, shares: list[tuple[_Request, int]]) -> None:
        questions = [each for request, count in shares for each in request.questions[len(request.answers) :][:count]]
        loop, first, started = asyncio.get_running_loop(), shares[0][0], perf_counter()
        try:
            answers = iter(await loop.run_in_executor(self._thread, self._respond, questions, first.options))
        except Exception as error:
            if len(shares) > 1:  # one request's fault must not fail its neighbours
                for share in shares:
                    await self._answer([share])
            elif not first.result.done():
                first.result.set_exception(error)
            return
        fitting = TURN_SECONDS * len(questions) / max(perf_counter() - started, 1e-6)
        self._size = int(min(max(fitting, self._size / 2, 1), MAX_BATCH))
        for request, count in shares:
            request.answers.extend(next(answers) for _ in range(count))
            if not request.left and not request.result.done():
                request.result.set_result(request.answers)
