"""A workspace's systems, as the HTTP routes see them."""

from collections.abc import Sequence
from functools import partial

from starlette.exceptions import HTTPException

from stc.systems.table import find_system
from stc.web.batching import Lane
from stc.workspace import Workspace
from stc_core.errors import StcError
from stc_core.parts import MissingPartError
from stc_core.protocols import Context, Reply, ReplyOptions


class Service:
    """The default system and any `chosen` ones load now, so that their errors show at once; others on first use."""

    def __init__(self, workspace: Workspace, chosen: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self._chosen = list(dict.fromkeys(find_system(name).name for name in chosen))
        self.default = self._chosen[0] if chosen else workspace.default_system
        self._lanes: dict[str, Lane] = {}
        for name in self._chosen or [self.default]:
            workspace.reply("你好 hello", name)

    def systems(self) -> list[str]:
        return self._chosen or self.workspace.systems()

    def find(self, name: str | None) -> str:
        try:
            name = find_system(name or self.default).name
        except StcError as error:
            raise HTTPException(404, f"there is no system {name!r}; choose from {', '.join(self.systems())}") from error
        if self._chosen and name not in self._chosen:
            raise HTTPException(404, f"{name} is not served here; choose from {', '.join(self._chosen)}")
        return name

    async def ask(self, system: str, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        if system not in self._lanes:
            self._lanes[system] = Lane(partial(self._respond, system))
        try:
            return await self._lanes[system].ask(contexts, options)
        except MissingPartError as error:
            raise HTTPException(404, str(error)) from error

    def _respond(self, system: str, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        return self.workspace.reply_many(contexts, system, **vars(options))
