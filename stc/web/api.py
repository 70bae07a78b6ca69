"""`stc serve`: replies over HTTP, with the playground as its front page."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from indexer.text import display
from stc.systems.registry import SystemLike
from stc.web import schemas
from stc.web.batching import MAX_BATCH
from stc.web.chat import add_chat_routes
from stc.web.grounding import search_pairs
from stc.web.guard import MAX_BODY_BYTES, MAX_CHAT_BODY_BYTES, Access
from stc.web.monitoring import Metrics, Monitor
from stc.web.schemas import MAX_K, MAX_TEXT, MAX_TURNS
from stc.web.server import add_page, guarded_app, json_response
from stc.web.service import Service
from stc.workspace import Workspace

LIMITS = {"body_bytes": MAX_BODY_BYTES, "turns": MAX_TURNS, "text": MAX_TEXT, "batch": MAX_BATCH, "k": MAX_K}
HEALTH_PATIENCE = 0.5  # seconds
_DESCRIPTION = (
    f"Replies to a post or a chat. Limits: {MAX_BODY_BYTES >> 20} MiB a request ({MAX_CHAT_BODY_BYTES >> 20} under "
    f"/v1), {MAX_TURNS} turns, {MAX_TEXT:,} characters a turn, {MAX_BATCH} contexts a batch, and k up to {MAX_K}."
)
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.ErrorResponse, "description": "The request is wrong, or past a limit."},
    "5XX": {"model": schemas.ErrorResponse, "description": "The server, or one that it depends on, has failed."},
}


def reply_app(
    workspace: Workspace,
    access: Access,
    systems: Sequence[SystemLike] = (),
    *,
    feedback: bool = True,
    log_texts: bool = False,
    **defaults: Any,
) -> FastAPI:
    """`defaults` are reply options for the requests that do not give them."""
    service, feedback = Service(workspace, systems, defaults), feedback and os.access(workspace.path, os.W_OK)
    app = guarded_app(access, "playground.html", title="stc", description=_DESCRIPTION, version="1", responses=_ERRORS)
    _add_reply_routes(app, service, feedback)
    add_chat_routes(app, service)
    _add_server_routes(app, service, access, feedback)
    metrics = Metrics(service.follower)
    app.get("/metrics", tags=["server"], summary="Metrics", response_class=PlainTextResponse)(metrics.page)
    app.add_middleware(Monitor, metrics=metrics, log_texts=log_texts)
    add_page(app, "/docs", "docs.html")
    if access.token:  # gives the OpenAPI page its Authorize button
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


def _add_reply_routes(app: FastAPI, service: Service, takes_feedback: bool) -> None:
    def named(system: str) -> dict[str, Any]:
        return {"system": system, "screened": service.is_screened(system)}

    @app.post("/reply", response_model=schemas.ReplyResponse, tags=["replies"])
    async def reply(request: schemas.ReplyRequest, http: Request) -> Response:
        """The best replies to one context."""
        system = service.find(request.system)
        (replies,) = await service.ask(http, system, [request.context], request.reply_options())
        return json_response({**named(system), "replies": replies, **vars(replies)})

    @app.post("/reply/batch", response_model=schemas.BatchResponse, tags=["replies"])
    async def reply_batch(request: schemas.BatchRequest, http: Request) -> Response:
        """One list of replies a context."""
        system = service.find(request.system)
        replies = await service.ask(http, system, request.contexts, request.reply_options())
        return json_response({**named(system), "replies": replies, "reasons": [each.reason for each in replies]})

    @app.post("/score", response_model=schemas.ScoreResponse, tags=["replies"])
    async def score(request: schemas.ScoreRequest, http: Request) -> Response:
        """One number a candidate, whether the corpus holds it or not; higher is better."""
        system = service.find(request.system)
        scores = await service.score(http, system, request.context, request.candidates)
        return json_response({"system": system, "scores": scores})

    @app.post("/search", response_model=schemas.SearchResponse, tags=["replies"])
    def search(request: schemas.SearchRequest, http: Request) -> Response:
        """The pairs that BM25 finds, without those that are blocked or screened out."""
        http.scope["stc.texts"] = {"asked": [[request.query]]}
        hits = service.follower.use(lambda workspace: search_pairs(workspace, request.query, request.field, request.k))
        return json_response({"hits": hits})

    @app.post("/feedback", tags=["replies"])
    def feedback(request: schemas.FeedbackRequest, http: Request) -> dict[str, bool]:
        """The next training learns from it, and `down` takes the reply away from that post at once."""
        if not takes_feedback:
            raise HTTPException(
                403, "this server takes no feedback: its workspace is read-only, or it has --no-feedback"
            )
        service.follower.workspace.feedback(request.context, request.reply, request.rating, request.system)
        http.scope["stc"] = {"rating": request.rating}
        return {"stored": True}


def _add_server_routes(app: FastAPI, service: Service, access: Access, takes_feedback: bool) -> None:
    follower, checker = service.follower, ThreadPoolExecutor(1)

    @app.get("/systems", tags=["server"])
    def list_systems() -> dict[str, Any]:
        """The systems that are ready, the limits, and a few of the corpus's posts to try."""
        examples = follower.use(_examples)
        ready = [
            {"name": spec.name, "description": spec.description, "screened": service.is_screened(spec.name)}
            | {"confident": spec.confident, "steered": "vae" in spec.parts, "seeded": spec.extra == "generate"}
            for spec in map(service.specs.__getitem__, service.systems())
        ]
        about = {"limits": LIMITS, "feedback": takes_feedback, "examples": examples}
        return {"default": service.default, "systems": ready, **about}

    @app.get("/topics", tags=["server"])
    def list_topics(words: Annotated[int, Query(ge=1, le=50)] = 6) -> list[list[str]]:
        """The likeliest words of each topic that G1 to G5 can write about; empty if none of them is served."""

        def listed(workspace: Workspace) -> list[list[str]]:
            served = any("lda" in service.specs[name].parts for name in service.systems())
            return (
                [workspace.load("lda").words(at, words) for at in range(len(workspace.load("lda")))] if served else []
            )

        return follower.use(listed)

    unwell = {"model": schemas.Health, "description": "The workspace has changed, and the server cannot follow."}

    @app.get("/health", response_model=schemas.Health, responses={503: unwell}, tags=["server"])
    async def health() -> Response:
        """Which state of the workspace is served. It answers however busy the systems are, and needs no token."""
        check = asyncio.get_running_loop().run_in_executor(checker, follower.current)
        await asyncio.wait([check], timeout=HEALTH_PATIENCE)
        status = "switching" if check.cancel() else "ok"
        problem = follower.problem and ("see the server's log" if access.token else follower.problem)
        about = {"state": follower.state, "since": follower.since, "problem": problem or None}
        return json_response({"status": "stale" if problem else status, **about}, 503 if problem else 200)


def _examples(workspace: Workspace) -> list[str]:
    rows = np.unique(np.linspace(0, workspace.corpus.counts["post"] - 1, 24).astype(np.int32))
    posts = [post for post in map(display, workspace.corpus.store.texts("post", rows)) if 6 <= len(post) <= 40]
    return [post for post, reason in zip(posts, workspace.screen(posts), strict=True) if not reason][:4]
