"""Checks on what callers ask of a workspace."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from indexer.errors import StcError
from indexer.protocols import Context, ReplyOptions

MAX_REPLIES = 1000
MAX_TEXT_LENGTH = 100_000


def as_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise StcError("Give a list of texts, not one string.")
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise StcError(f"A text must be a string, not {text!r:.40}.")
        if len(text) > MAX_TEXT_LENGTH:
            raise StcError(f"A text has {len(text):,} characters: the limit is {MAX_TEXT_LENGTH:,}.")
    return texts


def as_contexts(contexts: Iterable[str | Context]) -> list[Context]:
    if isinstance(contexts, str):
        raise StcError("Give a list of posts, not one string.")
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
    options = ReplyOptions(k=checked_k(k, MAX_REPLIES), **given)
    if options.noise is not None and not 0 <= options.noise < math.inf:
        raise StcError(f"The noise is {options.noise}: give a standard deviation from 0 up.")
    if options.noise_mean is not None and not math.isfinite(options.noise_mean):
        raise StcError(f"The noise's mean is {options.noise_mean}: give a finite number.")
    if options.decoding not in (None, "greedy", "beam", "sample"):
        raise StcError(f"There is no decoding {options.decoding!r}: choose greedy, beam or sample.")
    return options
