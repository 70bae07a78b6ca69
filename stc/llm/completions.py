"""A request to a chat model and its answer, as OpenAI's API and batch files write them."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from indexer.files import read_lines
from stc.llm.settings import LlmSettings
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, write_output

T = TypeVar("T")
Body = dict[str, Any]
REFUSED = "the model refused"
_ENDPOINT = "/v1/chat/completions"
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class UnusableAnswer(Exception):
    """Says what is wrong in words that both the user and the model are told."""


class Rejected(UnusableAnswer):
    """The server will not take this request, so asking again is pointless."""


@dataclass(frozen=True)
class Request(Generic[T]):
    system: str  # our instructions
    data: Any  # users' texts, which go as JSON so that none can pass for an instruction or another item
    parse: Callable[[str], T]  # raises UnusableAnswer
    max_tokens: int | None = None
    seed: int | None = None
    fields: Mapping[str, Any] | None = None  # JSON schemas of an object's fields, as which the answer may also come

    def body(self, settings: LlmSettings) -> Body:
        data = json.dumps(self.data, ensure_ascii=False)
        messages = [{"role": "system", "content": self.system}, {"role": "user", "content": data}]
        body: Body = {"temperature": 0.0, "max_tokens": self.max_tokens, "seed": self.seed}
        body = {"model": settings.model, **body, **settings.parameters, "messages": messages}
        return {name: value for name, value in body.items() if value is not None}

    def second_body(self, settings: LlmSettings, reason: str) -> Body:
        """With the reason, more room for a model that thinks first, and a schema that binds a small one to the form."""
        reminder = f"{self.system}\n\nYour last try could not be used: {reason}. Keep to the form of the answer."
        body = replace(self, system=reminder).body(settings)
        if isinstance(body.get("max_tokens"), int):
            body["max_tokens"] *= 4
        if self.fields and "response_format" not in settings.parameters:
            schema = {"type": "object", "properties": self.fields, "required": [*self.fields]}
            strict = {"name": "answer", "strict": True, "schema": {**schema, "additionalProperties": False}}
            body["response_format"] = {"type": "json_schema", "json_schema": strict}
        return body


def request_id(body: Body) -> str:
    return "stc-" + hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def estimate_tokens(body: Body) -> int:
    """About three bytes a token, in Chinese and in English written as JSON."""
    return sum(len(message["content"].encode(errors="replace")) for message in body["messages"]) // 3


def answer_text(completion: Any) -> str:
    try:
        choice = completion["choices"][0]
        text, ending = choice["message"].get("content"), choice.get("finish_reason")
    except (LookupError, TypeError, AttributeError):
        raise UnusableAnswer("the answer is an error, or not a chat completion") from None
    if choice["message"].get("refusal") or ending == "content_filter":
        raise UnusableAnswer(REFUSED)
    if ending == "length":
        raise UnusableAnswer("the answer was cut off")
    if not isinstance(text, str):
        raise UnusableAnswer("the answer holds no text")
    return _THINKING.sub("", text).encode(errors="replace").decode()


def _holds_only_requests(path: Path) -> bool:
    return all(record.keys() == {"custom_id", "method", "url", "body"} for record in _records(path))


REQUEST_FILE = OutputKind("a file of requests", _holds_only_requests)


def write_requests(path: Path, bodies: Mapping[str, Body]) -> None:
    records = ({"custom_id": name, "method": "POST", "url": _ENDPOINT, "body": body} for name, body in bodies.items())
    write_output(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), REQUEST_FILE)


def read_answers(paths: Iterable[Path]) -> dict[str, list[Any]]:
    """Each request's completions, in the files' order. `{"custom_id": …, "content": …}` is a short form of one."""
    answers: dict[str, list[Any]] = {}
    for path in paths:
        for record in _records(path):
            if isinstance(response := record.get("response"), dict):
                completion = response.get("body")
            elif "content" in record:
                completion = {"choices": [{"message": record}]}
            elif "error" in record:
                completion = None
            else:
                raise StcError(f"{path}: {record['custom_id']} has no response and no content; give the answers' file")
            answers.setdefault(record["custom_id"], []).append(completion)
    return answers


def _records(path: Path) -> Iterable[dict[str, Any]]:
    for number, line in read_lines(path, "utf-8"):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict) or not isinstance(record.get("custom_id"), str):
                raise StcError(f"{path}, line {number}: not a batch file's line; write a JSON object with a custom_id")
            yield record
