"""Replies as a terminal shows them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stc_core.protocols import Replies, Reply

STRONGEST = 8
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """Corpus text must not steer the terminal."""
    return _CONTROLS.sub(" ", text)


def printable_lines(text: str) -> list[str]:
    return [printable(line) for line in re.split(r"\r?\n", text)]


def reply_lines(replies: Sequence[Reply], explain: bool = False) -> Iterator[str]:
    for rank, reply in enumerate(replies, 1):
        sure = "" if reply.confidence is None else f"{reply.confidence:4.0%}  "
        start, (first, *more) = f"{rank:>2}. {reply.score:7.3f}  {sure}", printable_lines(reply.text)
        yield start + first
        yield from (" " * len(start) + line for line in more)
        if explain:
            yield from (f"{'':13}{line}" for line in explanation(reply))


def notes(replies: Replies) -> Iterator[str]:
    if replies.reason:
        yield printable(replies.reason if replies else f"No reply. {replies.reason}")
    for each in replies.withheld:
        yield printable(f"Withheld {each['id'] or 'a generated reply'}: {each['reason']}")


def explanation(reply: Reply) -> Iterator[str]:
    yield printable(f"{reply.source}: {reply.id}" if reply.id else reply.source)
    for name, value in (reply.details or {}).items():
        if value not in (None, "", [], {}):
            yield printable(f"{name.replace('_', ' ')}: {_shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        strongest = sorted(value.items(), key=lambda item: -abs(item[1]))[:STRONGEST]
        return ", ".join(f"{name} {weight:+.2f}" for name, weight in strongest)
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
