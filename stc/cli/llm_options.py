"""The options of the commands that ask a language model."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stc.llm.settings import KEY_VARIABLE, URL_VARIABLE, LlmSettings
from stc_core.errors import StcError

LlmUrlOption = Annotated[
    str | None,
    typer.Option(help=f"The model's OpenAI-style address, else {URL_VARIABLE}. Its key is read from {KEY_VARIABLE}."),
]
LlmRequestsOption = Annotated[
    Path | None, typer.Option(help="Send nothing: write the open requests to this file, in OpenAI's batch format.")
]
LlmAnswersOption = Annotated[
    list[Path] | None, typer.Option(help="Send nothing: read the answers from this batch file; repeatable.")
]
LlmMaxCallsOption = Annotated[
    int | None, typer.Option(min=0, help="Make at most this many calls.", show_default=str(LlmSettings.max_calls))
]
LlmSetOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="concurrency, timeout or retries, or any field of the request, such as temperature=null; repeatable.",
    ),
]


def llm_settings(
    model: str | None,
    url: str | None,
    requests: Path | None,
    answers: list[Path] | None,
    max_calls: int | None,
    others: list[str] | None,
) -> LlmSettings | None:
    if model is None:
        if url or requests or answers or others or max_calls is not None:
            raise StcError("the --llm-... options need a model; name it with --llm MODEL")
        return None
    if url and (requests or answers):
        raise StcError("with --llm-requests or --llm-answers nothing is sent; leave out either them or --llm-url")
    values = dict(map(_setting, others or ()))
    cap = {} if max_calls is None else {"max_calls": max_calls}
    return LlmSettings.of(model, url, requests=requests, answers=tuple(answers or ()), **cap, **values)


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals or name in ("model", "url", "requests", "answers", "max_calls"):
        raise StcError(f"--llm-set {name}: give NAME=VALUE for what has no option of its own, such as timeout=300")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
