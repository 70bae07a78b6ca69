"""Checks on what callers ask of a workspace."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any

from stc_core.errors import StcError
from stc_core.protocols import Context, ReplyOptions

MAX_REPLIES = 1000
MAX_TEXT_LENGTH = 100_000


def check_keywords(given: Iterable[str], options: type) -> None:
    """`options` is the dataclass whose fields may be given."""
    known = [field.name for field in fields(options)]
    if unknown := sorted(set(given) - set(known)):
        raise StcError(f"There is no option {unknown[0]!r}: choose from {', '.join(known)}.")


def _check_list(given: object, what: str) -> None:
    if isinstance(given, str):
        raise StcError(f"Give a list of {what}, not one string.")
    if isinstance(given, Mapping) or not isinstance(given, Iterable):  # a dict would give its keys
        raise StcError(f"Give a list of {what}, not a {type(given).__name__}.")


def as_texts(texts: Iterable[str]) -> list[str]:
    _check_list(texts, "texts")
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise StcError(f"A text must be a string, not {text!r:.40}.")
        if len(text) > MAX_TEXT_LENGTH:
            raise StcError(f"A text has {len(text):,} characters: the limit is {MAX_TEXT_LENGTH:,}.")
    return texts


def as_contexts(contexts: Iterable[str | Context]) -> list[Context]:
    _check_list(contexts, "posts")
    turns: list[Context] = [as_texts(each if _is_turns(each) else [each]) for each in contexts]  # type: ignore[list-item]
    if not all(turns):
        raise StcError("A context has no turns: give at least one.")
    return turns


def _is_turns(context: Any) -> bool:
    return isinstance(context, Iterable) and not isinstance(context, str | bytes)


def checked_k(k: int, most: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise StcError(f"k is {k!r}: give a whole number from 1 up.")
    return min(int(k), most)


def reply_options(k: int, given: Mapping[str, Any]) -> ReplyOptions:
    check_keywords(given, ReplyOptions)
    options = ReplyOptions(k=checked_k(k, MAX_REPLIES), **given)
    if not isinstance(options.topic, Integral | None):
        raise StcError(f"The topic is {options.topic!r}: give a whole number; `stc topics` lists them.")
    if options.noise is not None and not 0 <= options.noise < math.inf:
        raise StcError(f"The noise is {options.noise}: give a standard deviation from 0 up.")
    if options.noise_mean is not None and not math.isfinite(options.noise_mean):
        raise StcError(f"The noise's mean is {options.noise_mean}: give a finite number.")
    if options.decoding not in (None, "greedy", "beam", "sample"):
        raise StcError(f"There is no decoding {options.decoding!r}: choose greedy, beam or sample.")
    return options
