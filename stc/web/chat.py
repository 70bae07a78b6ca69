"""The part of OpenAI's API that chat clients use. A model is a system."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import orjson
from fastapi import FastAPI, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from generator.tokens import split
from stc.web.schemas import MAX_K, MAX_TEXT, MAX_TURNS, Name, Noise, Text
from stc.web.server import json_response
from stc.web.service import Service
from stc_core.protocols import ReplyOptions


def _joined(content: Any) -> Any:
    """A message's content is a text or a list of parts."""
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("only text parts can be answered")
    return "\n".join(part["text"] for part in content)


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[Text, BeforeValidator(_joined)] = Field("", description=f"Up to {MAX_TEXT:,} characters.")


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    """Other fields, such as `temperature`, are accepted and ignored. So are system and tool messages."""

    model: Name | None = Field(None, examples=["R2"])
    messages: list[ChatMessage] = Field(
        min_length=1, max_length=MAX_TURNS, examples=[[{"role": "user", "content": "今天终于下雪了"}]]
    )
    n: int | None = Field(1, ge=1, le=MAX_K)
    seed: int | None = 0
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    noise: Noise | None = None


def add_chat_routes(app: FastAPI, service: Service) -> None:
    started = int(time.time())

    def described(name: str) -> dict[str, Any]:
        model = {"id": name, "object": "model", "created": started, "owned_by": "stc"}
        return model | {"screened": service.is_screened(name)}

    @app.post("/v1/chat/completions", tags=["OpenAI"])
    async def chat_completions(request: ChatRequest) -> Response:
        """The best reply, or the best `n`. With no reply to give, the content is empty."""
        system = service.find(request.model)
        turns = [m.content for m in request.messages if m.role in ("user", "assistant") and m.content.strip()]
        if not turns:
            raise HTTPException(422, "messages: there is no user message to reply to")
        count = request.n or 1
        # Always the usual list of ten, so that the first choice is what `stc reply` puts first.
        options = {"k": max(count, ReplyOptions.k), "seed": (request.seed or 0) % 2**32, "noise": request.noise}
        (replies,) = await service.ask(system, [turns], options)
        texts = [reply.text for reply in replies[:count]] or [""]
        head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": system,
            "screened": service.is_screened(system),
            "reason": replies.reason,
        }
        if not request.stream:
            choices = [
                {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                for index, text in enumerate(texts)
            ]
            return json_response(
                {**head, "object": "chat.completion", "choices": choices, "usage": _usage(turns, texts)}
            )
        chunks: list[dict[str, Any]] = [{"choices": [choice]} for choice in _deltas(texts)]
        if request.stream_options and request.stream_options.include_usage:
            chunks.append({"choices": [], "usage": _usage(turns, texts)})
        # A reply is whole before it is ranked, so its events all leave at once.
        events = [orjson.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        return Response(b"".join(b"data: %b\n\n" % e for e in [*events, b"[DONE]"]), media_type="text/event-stream")

    @app.get("/v1/models", tags=["OpenAI"])
    def list_models() -> dict[str, Any]:
        """The default system comes first."""
        names = sorted(service.systems(), key=lambda name: name != service.default)
        return {"object": "list", "data": [described(name) for name in names]}

    @app.get("/v1/models/{name}", tags=["OpenAI"])
    def get_model(name: str) -> dict[str, Any]:
        if (system := service.find(name)) not in service.systems():
            raise HTTPException(404, f"{system} is not trained; run `stc train {system}`")
        return described(system)


def _deltas(texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    for index, text in enumerate(texts):
        yield {"index": index, "delta": {"role": "assistant", "content": ""}, "finish_reason": None}
        yield {"index": index, "delta": {"content": text}, "finish_reason": None}
        yield {"index": index, "delta": {}, "finish_reason": "stop"}


def _usage(turns: Sequence[str], texts: Sequence[str]) -> dict[str, int]:
    prompt, completion = (len(split("\n".join(side))) for side in (turns, texts))
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
