"""Checks on what callers ask of a workspace."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from indexer.readers import Source, find_corpora, names
from indexer.tables import pick
from stc.systems.spec import File
from stc_core.errors import StcError
from stc_core.options import MAX_REPLIES
from stc_core.protocols import Context, ReplyOptions
from stc_core.settings import changed

MAX_TEXT_LENGTH = 100_000
_ROW_KEYS = {"post": names.POST + names.TEXT, "label": ("label", "level", "relevance")}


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
    options = ReplyOptions(k=checked_k(k, MAX_REPLIES))
    return changed(options, given) if given else options


def files_of(files: Any) -> list[File]:
    several = isinstance(files, Iterable) and not isinstance(files, str | Mapping)
    listed = list(files) if several else [] if files is None else [files]
    if not all(isinstance(file, str | PathLike) for file in listed):
        raise StcError(f"Give a file's name, or a list of them, not {files!r:.40}.")
    return listed


def tables_of(given: Any) -> list[Any]:
    """Files, or objects in their place. A list is one table if it holds rows, and otherwise several."""
    if given is None:
        return []
    given = list(given) if isinstance(given, Iterator | tuple) else given
    rows = isinstance(given, list) and any(map(_is_row, given))
    return given if isinstance(given, list) and not rows else [given]


def _is_row(value: Any) -> bool:
    """Rather than a dict by topic."""
    return isinstance(value, list | tuple) or (isinstance(value, Mapping) and bool(pick(value, _ROW_KEYS)))


def is_given(value: Any) -> bool:
    return value is not None and value is not False and not (isinstance(value, list | dict) and not value)


def corpus_sources(corpus: Any, posts: File | None, comments: File | None) -> list[Source]:
    if (posts is None) != (comments is None):
        raise StcError("--posts and --comments go together: give both line-parallel files.")
    return find_corpora(corpus) + ([(Path(posts), Path(comments))] if posts and comments else [])
