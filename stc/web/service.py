"""A workspace's systems, as the HTTP routes see them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException

from stc.systems.registry import SYSTEMS, SystemLike, find_systems
from stc.web.batching import Lane
from stc.workspace import Workspace
from stc_core.parts import MissingPartError
from stc_core.protocols import Context, Replies, ReplyOptions


class Service:
    """The default system and any `chosen` ones load now, so that their errors show at once; others on first use."""

    def __init__(self, workspace: Workspace, chosen: Sequence[SystemLike], defaults: Mapping[str, Any]) -> None:
        self.workspace, self._defaults, self._all = workspace, defaults, not chosen
        loaded = find_systems([spec.served(spec) for spec in find_systems(chosen)])
        specs = loaded if chosen else [spec.served(spec) for spec in SYSTEMS.values()]
        self.specs, self.default = {spec.name: spec for spec in specs}, loaded[0].name
        self._lanes: dict[str, Lane] = {}
        for spec in loaded:
            workspace.reply("你好 hello", spec, **(defaults if spec is loaded[0] else {}))

    def systems(self) -> list[str]:
        return self.workspace.systems() if self._all else list(self.specs)

    def is_screened(self, system: str) -> bool:
        return self.specs[system].settings.screened

    def find(self, name: str | None) -> str:
        """Only among the names served: a client never names a file to run, nor settings that cost memory."""
        for served in self.specs:
            if served.lower() == (name or self.default).lower():
                return served
        raise HTTPException(404, f"no system {name!r} is served here; choose from {', '.join(self.systems())}")

    async def ask(self, system: str, contexts: Sequence[Context], options: Mapping[str, Any]) -> list[Replies]:
        if system not in self._lanes:
            self._lanes[system] = Lane(partial(self._respond, system))
        defaults = {
            name: v for name, v in self._defaults.items() if name != "min_confidence" or self.specs[system].confident
        }
        try:
            return await self._lanes[system].ask(contexts, ReplyOptions(**{**defaults, **options}))
        except MissingPartError as error:
            raise HTTPException(404, str(error)) from error

    def _respond(self, system: str, contexts: Sequence[Context], options: ReplyOptions) -> list[Replies]:
        return self.workspace.reply_many(contexts, self.specs[system], **vars(options))
