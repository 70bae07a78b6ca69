"""A workspace's systems, as the HTTP routes see them."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from stc.systems.registry import SYSTEMS, SystemLike, find_systems
from stc.web.batching import Lane
from stc.web.following import Follower
from stc.workspace import Workspace
from stc_core.parts import MissingPartError
from stc_core.protocols import Context, Replies, ReplyOptions

CLIENT_LEFT = 499  # nginx's code, for the log


class Service:
    """The default system and any `chosen` ones load now, so that their errors show at once; others on first use."""

    def __init__(self, workspace: Workspace, chosen: Sequence[SystemLike], defaults: Mapping[str, Any]) -> None:
        self.defaults, self._all = defaults, not chosen
        self._loaded = find_systems([spec.served(spec) for spec in find_systems(chosen)])
        specs = self._loaded if chosen else [spec.served(spec) for spec in SYSTEMS.values()]
        self.specs, self.default = {spec.name: spec for spec in specs}, self._loaded[0].name
        self._lanes: dict[str, Lane] = {}
        self.follower = Follower(workspace, self._load)
        for spec in self._loaded:
            workspace.reply("你好 hello", spec, **(defaults if spec.name == self.default else {}))

    def _load(self, workspace: Workspace) -> None:
        workspace.block()  # reads the list
        for spec in self._loaded:
            workspace.pipeline(spec)

    def systems(self) -> list[str]:
        return self.follower.workspace.systems() if self._all else list(self.specs)

    def is_screened(self, system: str) -> bool:
        return self.specs[system].settings.screened

    def find(self, name: str | None) -> str:
        """Only among the names served: a client never names a file to run, nor settings that cost memory."""
        for served in self.specs:
            if served.lower() == (name or self.default).lower():
                return served
        raise HTTPException(404, f"no system {name!r} is served here; choose from {', '.join(self.systems())}")

    async def ask(
        self, http: Request, system: str, contexts: Sequence[Context], options: Mapping[str, Any]
    ) -> list[Replies]:
        defaults = {**self.defaults, **({} if self.specs[system].confident else {"min_confidence": None})}
        answers = await self._in_lane(http, system, contexts, ReplyOptions(**{**defaults, **options}))
        unanswered = sum(not each or each[0].source == "fallback" for each in answers)
        http.scope["stc"] |= {"contexts": len(contexts), "unanswered": unanswered}
        http.scope["stc.texts"] = {"asked": contexts, "replied": [each[0].text if each else None for each in answers]}
        return answers

    async def score(self, http: Request, system: str, context: Context, candidates: Sequence[str]) -> list[float]:
        http.scope["stc.texts"] = {"asked": [context]}
        return await self._in_lane(http, system, candidates, context)

    async def _in_lane(self, http: Request, system: str, questions: Sequence[Any], options: Any) -> list[Any]:
        http.scope["stc"] = {"system": system}
        if system not in self._lanes:
            self._lanes[system] = Lane(partial(self._respond, system))
        work = asyncio.create_task(self._lanes[system].ask(questions, options))
        hang_up = asyncio.ensure_future(http.receive())  # once the body is read, only a disconnection comes
        try:
            await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise HTTPException(CLIENT_LEFT, "the client has left")
            return work.result()
        except MissingPartError as error:
            raise HTTPException(404, str(error)) from error
        finally:
            work.cancel()
            hang_up.cancel()

    def _respond(self, system: str, questions: Sequence[Any], options: Any) -> Sequence[Any]:
        """Contexts and their reply options, or candidates and their context."""
        spec = self.specs[system]
        if isinstance(options, ReplyOptions):
            return self.follower.use(lambda workspace: workspace.reply_many(questions, spec, **vars(options)))
        return self.follower.use(lambda workspace: workspace.score(options, questions, spec))
