"""Which model is asked, where, and within what limits. Light to import."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from stc_core.errors import StcError
from stc_core.settings import option

MODEL_VARIABLE, URL_VARIABLE, KEY_VARIABLE = "STC_LLM", "STC_LLM_URL", "STC_LLM_KEY"
_OPTIONS = ("requests", "answers", "max_calls", "concurrency", "timeout", "retries")


@dataclass(frozen=True)
class LlmSettings:
    """The key is not among them: it is read from the environment when a call is made, and so is never saved."""

    model: str
    url: str | None = None
    requests: Path | None = None  # write what is unanswered to this batch file, and send nothing
    answers: Sequence[Path] = ()  # batch files of answers
    max_calls: int = 1000
    concurrency: int = 4
    timeout: float = 120.0  # seconds a call
    retries: int = 3  # after a 429, a 5xx, a time-out or a lost connection
    parameters: Mapping[str, Any] = field(default_factory=dict)  # go into each request; None takes ours out

    @staticmethod
    def of(model: str | None = None, url: str | None = None, **options: Any) -> "LlmSettings":
        """The environment names what is left out. An option that is not ours is a field of the request."""
        ours = {name: options.pop(name) for name in _OPTIONS if name in options}
        if unfit := options.keys() & {"messages", "stream", "n", "key", "api_key"}:
            raise StcError(f"{min(unfit)} cannot be set for a language model; a key goes in {KEY_VARIABLE}")
        model, url = model or os.environ.get(MODEL_VARIABLE, ""), url or os.environ.get(URL_VARIABLE)
        return LlmSettings(str(model), url and str(url), **ours, parameters=options)

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise StcError(f"no language model is named; give it as llm(model=..., url=...), or set {MODEL_VARIABLE}")
        if not (self.url or self.requests or self.answers):
            raise StcError(
                f"where is {self.model}? Give its address, such as http://localhost:11434/v1, as --llm-url, "
                f"as llm(url=...) or in {URL_VARIABLE}, or write the requests to a file"
            )
        if self.url and not _is_address(self.url):
            raise StcError(
                "the model's address is http(s)://HOST[:PORT]/PATH, such as http://localhost:11434/v1; "
                f"a key goes in {KEY_VARIABLE}, not in the address"
            )
        for name, least in (("concurrency", 1), ("retries", 0), ("max_calls", 0)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise StcError(f"{name}={value!r}: give a whole number, {least} or more")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout <= 86_400:
            raise StcError(f"timeout={self.timeout!r}: give a number of seconds, up to a day")


@dataclass(frozen=True)
class LlmOptions:
    """The options of the commands that have a model label replies."""

    llm: str | None = option(None, "Have this language model label the replies.")
    llm_url: str | None = option(
        None, f"Its OpenAI-style address, else {URL_VARIABLE}. The key is read from {KEY_VARIABLE}."
    )
    llm_requests: Path | None = option(None, "Send nothing: write the open requests to this OpenAI batch file.")
    llm_answers: Sequence[Path] = option((), "Send nothing: read answers from this batch file; repeatable.", files=True)
    llm_max_calls: int | None = option(None, f"Make at most this many calls. [default: {LlmSettings.max_calls}]", 0)
    llm_set: list[str] | None = option(
        None, "NAME=VALUE: concurrency, timeout, retries, or a field of the request, as temperature=null; repeatable."
    )

    def llm_settings(self) -> LlmSettings | None:
        batch = self.llm_requests or self.llm_answers
        if self.llm is None:
            if batch or self.llm_url or self.llm_set or self.llm_max_calls is not None:
                raise StcError("the --llm-... options need a model; name it with --llm MODEL")
            return None
        if self.llm_url and batch:
            raise StcError("with --llm-requests or --llm-answers nothing is sent; leave out either them or --llm-url")
        values = dict(map(_setting, self.llm_set or ()))
        values |= {} if self.llm_max_calls is None else {"max_calls": self.llm_max_calls}
        requests, answers = self.llm_requests and Path(self.llm_requests), [Path(each) for each in self.llm_answers]
        return LlmSettings.of(self.llm, self.llm_url, requests=requests, answers=answers, **values)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or name in ("model", "url", "requests", "answers"):
        raise StcError(f"--llm-set {name}: give NAME=VALUE for what has no option of its own, such as timeout=300")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and parts.port != 0 and "@" not in parts.netloc and not parts.query
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)


def api_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise StcError(f"{KEY_VARIABLE} holds characters that no key has; set it again")
    return key
