"""One turn's text, and a dialogue's turns, out of the values that a record holds."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from indexer.read_options import NAME_COLUMNS
from indexer.readers import names
from indexer.tables import find_columns

END_OF_UTTERANCE, END_OF_TURN = "__eou__", "__eot__"
_SURROGATE = re.compile("[\ud800-\udfff]")
_MACHINERY = re.compile(
    r"developer|observation|reasoning|thinking|ipython|(tool|function)(s|[_ -]?(call|result|response|use|output)s?)?"
)
_TURN_KEYS = {
    "text": (*names.TEXT, "parts", *names.COMMENT, *names.POST),
    "others": ("responses", "references"),
    "speaker": names.SPEAKER + names.AUTHOR,
    "role": names.ROLE,
    "id": (*names.COMMENT_ID, *names.POST_ID, "id"),
}


class RecordError(Exception):
    """Says what is wrong with a record; the reader adds where."""


class Turn(NamedTuple):
    text: str
    speaker: str = ""
    has_role: bool = False  # the speaker is one of a chat model's roles
    others: Sequence[str] = ()  # further acceptable replies to it
    id: str = ""


def as_text(value: Any) -> str:
    if isinstance(value, str):
        text = value.strip()
        try:
            text.encode()
        except UnicodeEncodeError:  # half an emoji, from a crawler that cut the text short
            return _SURROGATE.sub("", text)
        return text
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    raise RecordError(f"a list or an object stands where a text should; if other keys hold the texts, {NAME_COLUMNS}")


@lru_cache(1024)
def turn_keys(keys: tuple[str, ...]) -> dict[str, str]:
    found = (find_columns(keys, {role: aliases}) for role, aliases in _TURN_KEYS.items())
    return {role: keys[place] for each in found for role, place in each.items()}


def as_turn(value: Any) -> Turn:
    if not isinstance(value, dict):
        return Turn(as_text(value))
    fields = {role: value[key] for role, key in turn_keys(tuple(value)).items()}
    if "text" not in fields and "role" not in fields:
        raise RecordError(f"no text among the keys {list(value)[:12]}; if they are a pair's, {NAME_COLUMNS}")
    speaker, others = as_speaker(fields.get("speaker")), fields.get("others")
    others = [text for other in others if (text := as_turn(other).text)] if isinstance(others, list) else []
    text = "" if _MACHINERY.fullmatch(speaker) else content_text(fields.get("text"))
    return Turn(text, speaker, "role" in fields, others, as_text(fields.get("id")))


def as_speaker(value: Any) -> str:
    return str(value.get("role", value) if isinstance(value, dict) else "" if value is None else value).strip().lower()


def content_text(content: Any) -> str:
    """Of a message in parts, the text parts: no images, tool calls or reasoning."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (
        part.get("text") or part.get("value") or part.get("content") if isinstance(part, dict) else part
        for part in content
        if not isinstance(part, dict) or _is_said(str(part.get("type") or "text"), part)
    )
    return " ".join(filter(None, map(as_text, parts)))


def _is_said(kind: str, part: dict[str, Any]) -> bool:
    """Telegram's links and bold words are parts too."""
    return kind.endswith("text") or ("text" in part and not _MACHINERY.fullmatch(kind))


def spoken(turns: Iterable[Turn]) -> list[Turn]:
    """What people and the assistant said, with each speaker's consecutive turns joined."""
    said = [turn for turn in turns if turn.text and not _MACHINERY.fullmatch(turn.speaker)]
    # Task-oriented corpora call the second speaker `system`; anywhere else that is a prompt or a notice.
    partners = len({turn.speaker for turn in said} - {"system"})
    joined: list[Turn] = []
    for turn in said:
        if turn.speaker == "system" and (turn.has_role or partners > 1):
            continue
        if joined and turn.speaker and turn.speaker == joined[-1].speaker:
            turn = turn._replace(text=f"{joined.pop().text} {turn.text}")
        joined.append(turn)
    return joined


def split_at_markers(text: str) -> list[str]:
    """DailyDialog ends a turn with `__eou__`; Ubuntu ends an utterance with it, and a turn with `__eot__`."""
    if END_OF_TURN in text:
        return list(filter(None, map(without_markers, text.split(END_OF_TURN))))
    return [turn.strip() for turn in text.strip().removesuffix(END_OF_UTTERANCE).split(END_OF_UTTERANCE)]


def without_markers(text: str) -> str:
    pieces = text.replace(END_OF_TURN, END_OF_UTTERANCE).split(END_OF_UTTERANCE)
    return " ".join(filter(None, map(str.strip, pieces)))
