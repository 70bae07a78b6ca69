"""The one way to a language model: the cache first, then batch files, then the server, within a cap."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stc.llm.cache import AnswerCache
from stc.llm.completions import (
    REQUEST_FILE,
    Body,
    Rejected,
    Request,
    UnusableAnswer,
    answer_text,
    estimate_tokens,
    read_answers,
    request_id,
    write_requests,
)
from stc.llm.settings import LlmSettings
from stc_core.errors import StcError
from stc_core.extras import require_extra
from stc_core.outputs import check_output
from stc_core.progress import log, progress

if TYPE_CHECKING:
    from stc.llm.endpoint import Endpoint

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    request: str
    reason: str


class Client:
    """With a batch file to write or to read, it sends nothing. Without a workspace, it caches nothing."""

    def __init__(self, settings: LlmSettings, workspace: Path | None) -> None:
        self.settings = settings
        self.written = 0  # requests in the batch file
        if settings.requests:
            check_output(settings.requests, REQUEST_FILE, settings.answers)
        self._given = read_answers(settings.answers)
        self._cache = AnswerCache(workspace) if workspace else None
        self._live = not (settings.requests or settings.answers)
        # Two servers may call different models by one name.
        self._source = hashlib.sha256(str(settings.url).rstrip("/").encode()).hexdigest()[:16] if self._live else ""

    def ask(self, requests: Sequence[Request[T]], deadline: float | None = None) -> Iterator[tuple[int, T | Failure]]:
        """Each request's place and its parsed answer, as they come. One that waits for a batch file is left out.

        `deadline` is in seconds, for all the calls together.
        """
        bodies = [request.body(self.settings) for request in requests]
        names = [request_id(body) for body in bodies]
        if names:
            self._check_given(set(names))
        places: dict[str, list[int]] = {}  # of the unanswered ones; equal requests are asked once
        for at, name in enumerate(names):
            answer = self._known(name, requests[at])
            if answer is None or isinstance(answer, Failure):
                places.setdefault(name, []).append(at)
            if answer is not None:
                yield at, answer
        open_bodies = {name: bodies[ats[0]] for name, ats in places.items()}
        tokens = sum(map(estimate_tokens, open_bodies.values()))
        count = f"{len(places):,} requests for {self.settings.model}, with about {tokens:,} tokens of input"
        if self.settings.requests:
            write_requests(self.settings.requests, open_bodies)
            self.written = len(places)
            log.info(f"Wrote {count}, to {self.settings.requests}")
        elif self._live and places:
            if len(places) > self.settings.max_calls:
                cure = "raise --llm-max-calls or llm(max_calls=...)"
                raise StcError(f"{count}, are over the cap of {self.settings.max_calls:,}; {cure}")
            if len(places) > 1 and deadline is None:
                log.info(f"Sending {count}, to {self.settings.url}")
            for name, answer in self._send({name: requests[ats[0]] for name, ats in places.items()}, deadline):
                yield from ((at, answer) for at in places[name])

    def _check_given(self, names: set[str]) -> None:
        strays = [name for name in self._given if name not in names and self._cached(name) is None]
        if strays and len(strays) == len(self._given):
            raise StcError(
                f"{self.settings.answers[0]} answers none of the open requests; "
                "give the workspace, model and options that the requests were written with"
            )
        if strays:
            log.warning(f"Left out {len(strays):,} answers that fit no open request, such as {strays[0]}")

    def _cached(self, name: str) -> str | None:
        return self._cache.get(name, self._source or None) if self._cache else None

    def _known(self, name: str, request: Request[T]) -> T | Failure | None:
        """From the cache, or the last usable answer in the batch files."""
        if (text := self._cached(name)) is not None:
            with suppress(UnusableAnswer):
                return request.parse(text)
        failure = None
        for completion in reversed(self._given.get(name, ())):
            try:
                return self._accept(name, request, completion)
            except UnusableAnswer as error:
                failure = failure or Failure(name, str(error))
        return failure

    def _accept(self, name: str, request: Request[T], completion: Any) -> T:
        text = answer_text(completion)
        answer = request.parse(text)
        if self._cache:
            self._cache.put(name, self._source, text)
        return answer

    @cached_property
    def _endpoint(self) -> "Endpoint":
        require_extra("llm", "A language model")
        from stc.llm.endpoint import Endpoint  # `openai` takes a second to import

        return Endpoint(self.settings)

    def _send(self, requests: dict[str, Request[T]], deadline: float | None) -> Iterator[tuple[str, T | Failure]]:
        """After an error no call starts, and the answers to those under way still reach the cache."""
        endpoint, stopped = self._endpoint, threading.Event()
        second_tries = threading.Semaphore(self.settings.max_calls - len(requests))

        def ask_twice(name: str, body: Body, first: bool = True) -> T | Failure:
            try:
                return self._accept(name, requests[name], endpoint.complete(body))
            except UnusableAnswer as error:
                if first and not isinstance(error, Rejected) and second_tries.acquire(blocking=False):
                    return ask_twice(name, requests[name].second_body(self.settings, str(error)), first=False)
                return Failure(name, str(error))

        def call(name: str) -> T | Failure | None:
            try:
                return None if stopped.is_set() else ask_twice(name, requests[name].body(self.settings))
            except Exception:
                stopped.set()
                raise

        pool, quiet = ThreadPoolExecutor(self.settings.concurrency), deadline is not None or len(requests) == 1
        try:
            futures = {pool.submit(call, name): name for name in requests}
            with nullcontext(lambda amount: None) if quiet else progress("Asking", len(requests)) as advance:
                for future in as_completed(futures, deadline):
                    if (answer := future.result()) is not None:
                        yield futures[future], answer
                    advance(1)
        except TimeoutError:
            raise StcError(f"{self.settings.url} gave no answer in {deadline:g} s") from None
        finally:
            stopped.set()
            pool.shutdown(wait=deadline is None)
