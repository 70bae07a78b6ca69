"""Each system answers in a thread of its own, taking all the requests that wait for it as one batch."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from stc_core.protocols import Context, Replies, ReplyOptions

Respond = Callable[[Sequence[Context], ReplyOptions], list[Replies]]
MAX_BATCH = 256  # contexts
MAX_WAITING = 16 * MAX_BATCH


@dataclass(frozen=True, eq=False)
class _Request:
    contexts: Sequence[Context]
    options: ReplyOptions
    answer: asyncio.Future[list[Replies]]


class Lane:
    """Nothing waits for a batch to fill: requests pile up only while the last batch is computed."""

    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[_Request] = []
        self._waiting_contexts = 0
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, contexts: Sequence[Context], options: ReplyOptions) -> list[Replies]:
        if self._waiting_contexts + len(contexts) > MAX_WAITING:
            raise HTTPException(429, f"{MAX_WAITING:,} contexts already wait for this system; try again later")
        request = _Request(contexts, options, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._waiting_contexts += len(contexts)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    async def _work(self) -> None:
        while self._waiting:
            await self._answer(self._take_batch())

    def _take_batch(self) -> list[_Request]:
        """The oldest request, and those with the same options that fit beside it."""
        batch, rest, size = self._waiting[:1], [], len(self._waiting[0].contexts)
        for request in self._waiting[1:]:
            if request.options == batch[0].options and size + len(request.contexts) <= MAX_BATCH:
                batch.append(request)
                size += len(request.contexts)
            else:
                rest.append(request)
        self._waiting = rest
        self._waiting_contexts -= size
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        contexts = [context for request in batch for context in request.contexts]
        try:
            loop = asyncio.get_running_loop()
            replies = iter(await loop.run_in_executor(self._thread, self._respond, contexts, batch[0].options))
        except Exception as error:
            if len(batch) > 1:  # one request's fault must not fail its neighbours
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for request in batch:
            own = [next(replies) for _ in request.contexts]
            if not request.answer.done():
                request.answer.set_result(own)
