"""The part of OpenAI's API that chat clients use. A model is a system."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from generator.tokens import split
from stc.web.schemas import MAX_K, MAX_TEXT, MAX_TURNS, Name, Noise
from stc.web.server import json_response
from stc.web.service import Service
from stc_core.protocols import ReplyOptions


def _joined(content: Any) -> Any:
    """A message's content is a text or a list of parts, of which only the texts are read."""
    if not isinstance(content, list):
        return "" if content is None else content
    return "\n".join(part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str))


class Message(BaseModel):
    role: str = Field("", description="Only `user` and `assistant` messages are turns.")
    content: Annotated[str, BeforeValidator(_joined, json_schema_input_type=str | list[dict[str, Any]] | None)] = ""


class StreamOptions(BaseModel):
    include_usage: bool = False


class _Question(BaseModel):
    model: Name | None = Field(None, description="One of those in /v1/models.", examples=[None])
    seed: int | None = 0
    stream: bool | None = False
    noise: Noise | None = None


class ChatRequest(_Question):
    """Other fields, such as `temperature`, are accepted and ignored."""

    messages: list[Message] = Field(min_length=1, examples=[[{"role": "user", "content": "今天终于下雪了"}]])
    n: int | None = Field(1, ge=1, le=MAX_K)
    stream_options: StreamOptions | None = None


class ResponsesRequest(_Question):
    """Nothing is stored, so `input` holds the whole chat."""

    input: str | list[Message] = Field(examples=["今天终于下雪了"])
    previous_response_id: str | None = Field(None, examples=[None])


def _turns(messages: Sequence[Message]) -> list[str]:
    """Clients resend a chat however long it has grown, so all but its last turn is cut to the limits, not refused."""
    said = [message for message in messages if message.role in ("user", "assistant")]
    turns = [message.content for message in said if message.content.strip()]
    if not said:
        raise HTTPException(422, "there is no user message to reply to")
    if said[-1].role == "user" and not said[-1].content.strip():  # only an image: not the turn before it again
        return [""]
    if turns and len(turns[-1]) > MAX_TEXT:
        raise HTTPException(422, f"the last message has more than {MAX_TEXT:,} characters")
    return [turn[-MAX_TEXT:].encode(errors="replace").decode() for turn in turns[-MAX_TURNS:]] or [""]


def add_chat_routes(app: FastAPI, service: Service) -> None:
    started = int(time.time())

    def described(name: str) -> dict[str, Any]:
        model = {"id": name, "object": "model", "created": started, "owned_by": "stc"}
        return model | {"screened": service.is_screened(name)}

    async def answer(
        http: Request, request: _Question, turns: list[str], count: int
    ) -> tuple[list[str], dict[str, Any]]:
        system = service.find(request.model)
        # Always the usual list of ten, so that the first choice is what `stc reply` puts first.
        options = {"k": max(count, ReplyOptions.k), "seed": (request.seed or 0) % 2**32, "noise": request.noise}
        (replies,) = await service.ask(http, system, [turns], options)
        about = {"model": system, "screened": service.is_screened(system), "reason": replies.reason}
        confidence = replies[0].confidence if replies else None
        return [reply.text for reply in replies[:count]] or [""], about | {"confidence": confidence}

    @app.post("/v1/chat/completions", tags=["OpenAI"])
    async def chat_completions(request: ChatRequest, http: Request) -> Response:
        """The best reply, or the best `n`. With no reply to give, the content is the fallback, or empty."""
        texts, about = await answer(http, request, turns := _turns(request.messages), request.n or 1)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), **about}
        usage = _usage(turns, texts, "prompt_tokens", "completion_tokens")
        if not request.stream:
            choices = [
                {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                for index, text in enumerate(texts)
            ]
            return json_response({**head, "object": "chat.completion", "choices": choices, "usage": usage})
        chunks: list[dict[str, Any]] = [{"choices": [choice]} for choice in _deltas(texts)]
        if request.stream_options and request.stream_options.include_usage:
            chunks.append({"choices": [], "usage": usage})
        events = [orjson.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        return _stream(b"data: %b" % event for event in [*events, b"[DONE]"])

    @app.post("/v1/responses", tags=["OpenAI"])
    async def responses(request: ResponsesRequest, http: Request) -> Response:
        """The best reply, in the shape of the Responses API."""
        if request.previous_response_id:
            raise HTTPException(400, "this server stores no responses; send the whole chat as `input`")
        given = request.input
        turns = _turns([Message.model_construct(role="user", content=given)] if isinstance(given, str) else given)
        (text,), about = await answer(http, request, turns, 1)
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        response = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": int(time.time()), **about}
        response |= {
            "status": "completed",
            "output": [item],
            "usage": _usage(turns, [text], "input_tokens", "output_tokens"),
        }
        response |= {"parallel_tool_calls": False, "tool_choice": "none", "tools": []}
        if not request.stream:
            return json_response(response)
        events = (
            {"type": f"response.{kind}", "sequence_number": number, **event}
            for number, (kind, event) in enumerate(_response_events(response, item, part))
        )
        return _stream(b"event: %b\ndata: %b" % (event["type"].encode(), orjson.dumps(event)) for event in events)

    @app.get("/v1/models", tags=["OpenAI"])
    def list_models() -> dict[str, Any]:
        """The default system comes first."""
        service.follower.current()
        names = sorted(service.systems(), key=lambda name: name != service.default)
        return {"object": "list", "data": [described(name) for name in names]}

    @app.get("/v1/models/{name}", tags=["OpenAI"])
    def get_model(name: str) -> dict[str, Any]:
        service.follower.current()
        if (system := service.find(name)) not in service.systems():
            raise HTTPException(404, f"{system} is not trained; run `stc train {system}`")
        return described(system)


def _stream(events: Iterable[bytes]) -> Response:
    """A reply is whole before it is ranked, so its events all leave at once."""
    return Response(b"".join(event + b"\n\n" for event in events), media_type="text/event-stream")


def _deltas(texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    for index, text in enumerate(texts):
        yield {"index": index, "delta": {"role": "assistant", "content": ""}, "finish_reason": None}
        yield {"index": index, "delta": {"content": text}, "finish_reason": None}
        yield {"index": index, "delta": {}, "finish_reason": "stop"}


def _response_events(
    response: dict[str, Any], item: dict[str, Any], part: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    begun, place = {"status": "in_progress"}, {"item_id": item["id"], "output_index": 0, "content_index": 0}
    yield "created", {"response": response | begun | {"output": [], "usage": None}}
    yield "output_item.added", {"output_index": 0, "item": item | begun | {"content": []}}
    yield "content_part.added", place | {"part": part | {"text": ""}}
    yield "output_text.delta", place | {"delta": part["text"], "logprobs": []}
    yield "output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield "completed", {"response": response}


def _usage(turns: Sequence[str], texts: Sequence[str], *names: str) -> dict[str, int]:
    counts = [len(split("\n".join(side))) for side in (turns, texts)]
    return dict(zip(names, counts, strict=True)) | {"total_tokens": sum(counts)}
