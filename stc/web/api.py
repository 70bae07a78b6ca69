"""`stc serve`: replies over HTTP, with the playground as its front page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import FastAPI, Response

from indexer.text import display
from stc.systems.registry import SystemLike
from stc.web.batching import MAX_BATCH
from stc.web.chat import add_chat_routes
from stc.web.guard import Access
from stc.web.schemas import MAX_K, MAX_TEXT, MAX_TURNS, BatchRequest, BatchResponse, ReplyRequest, ReplyResponse
from stc.web.server import MAX_BODY_BYTES, add_page, guarded_app, json_response
from stc.web.service import Service
from stc.workspace import Workspace

LIMITS = {"body_bytes": MAX_BODY_BYTES, "turns": MAX_TURNS, "text": MAX_TEXT, "batch": MAX_BATCH, "k": MAX_K}
_DESCRIPTION = (
    f"Replies to a post or a chat. Limits: {MAX_BODY_BYTES >> 20} MiB a request, {MAX_TURNS} turns, "
    f"{MAX_TEXT:,} characters a turn, {MAX_BATCH} contexts a batch, and k up to {MAX_K}."
)


def reply_app(workspace: Workspace, access: Access, systems: Sequence[SystemLike] = (), **defaults: Any) -> FastAPI:
    service = Service(workspace, systems, defaults)
    app = guarded_app(access, "playground.html", title="stc", description=_DESCRIPTION, version="1")

    def named(system: str) -> dict[str, Any]:
        return {"system": system, "screened": service.is_screened(system)}

    @app.post("/reply", response_model=ReplyResponse, tags=["replies"])
    async def reply(request: ReplyRequest) -> Response:
        """The best replies to one context."""
        system = service.find(request.system)
        (replies,) = await service.ask(system, [request.context], request.reply_options())
        return json_response({**named(system), "replies": replies, **vars(replies)})

    @app.post("/reply/batch", response_model=BatchResponse, tags=["replies"])
    async def reply_batch(request: BatchRequest) -> Response:
        """One list of replies a context."""
        system = service.find(request.system)
        replies = await service.ask(system, request.contexts, request.reply_options())
        return json_response({**named(system), "replies": replies, "reasons": [each.reason for each in replies]})

    @app.get("/systems", tags=["server"])
    def list_systems() -> dict[str, Any]:
        """The systems that are ready, the limits, and a few of the corpus's posts to try."""
        ready = [
            {"name": name, "description": service.specs[name].description, "screened": service.is_screened(name)}
            for name in service.systems()
        ]
        return {"default": service.default, "systems": ready, "limits": LIMITS, "examples": _examples(workspace)}

    @app.get("/health", tags=["server"])
    async def health() -> dict[str, str]:
        """Answers at once, however busy the systems are. It needs no token."""
        return {"status": "ok"}

    add_chat_routes(app, service)
    add_page(app, "/docs", "docs.html")
    if access.token:  # gives the OpenAPI page its Authorize button
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


def _examples(workspace: Workspace) -> list[str]:
    rows = np.unique(np.linspace(0, workspace.corpus.counts["post"] - 1, 24).astype(np.int32))
    posts = [post for post in map(display, workspace.corpus.store.texts("post", rows)) if 6 <= len(post) <= 40]
    return [post for post, reason in zip(posts, workspace.screen(posts), strict=True) if not reason][:4]
