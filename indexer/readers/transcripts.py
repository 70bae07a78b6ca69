"""Plain text corpora that are not tables: each form has a test of a file's first lines, and a reader."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from indexer.files import TextFile
from indexer.readers.turns import END_OF_UTTERANCE, Turn, split_at_markers, spoken

Dialogues = Iterator[list[str]]

_NUMBERED = re.compile(r"(\d{1,9})[^\S\t](.*)", re.DOTALL)
_PERSONA = re.compile(r"(your|partner's)\spersona:")
_DATE = r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4}"
_TIME = r"[上下]?午?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.? ?[Mm]\.?)?"
_STAMPED = re.compile(
    rf"\u200e?(?:\[?{_DATE}[,\s]+|\[){_TIME}\]?(?:\s-)?\s(?:(?P<name>[^:：]{{1,60}})(?::\s|：)(?P<text>.*))?"
)
# QQ and WeChat put the sender and the time, in either order, on a line above the message.
_HEADLINE = re.compile(rf"(?:(?P<name>[^\t:]{{1,60}}?) +)?{_DATE} +{_TIME}(?: +(?P<late_name>[^\t:]{{1,60}}))?$")
_CLOCK = re.compile(r"\d:\d\d:\d\d")
_LABELLED = re.compile(r"^[01][\t,]|[\t,][01](\.0)?$")
_NAMED = re.compile(r"(?P<name>\w[\w .]{0,19}?) ?(?::(?!//)|：)(?P<text>.*)")
_ASKER = r"(?:q|question|问|問|问题) ?\d*"
_FAQ_LINE = re.compile(rf"(?P<name>{_ASKER}|(?:a|answer|答|回答|答案) ?\d*) ?[:：](?P<text>.*)", re.IGNORECASE)
_NO_MESSAGE = re.compile(r"<Media omitted>|\u200e.*|(This message was|You) deleted( this message)?\.?")
_MAX_SPEAKERS = 4
_MAX_BLOCK = 50  # lines


class Form(NamedTuple):
    reading: str
    fits: Callable[[list[str]], bool]  # is given the first lines, stripped
    read: Callable[[TextFile], Dialogues]


def _lines(file: TextFile) -> Iterator[str]:
    return (line.strip() for _, line in file.lines())


def _blocks(lines: Iterable[str]) -> Dialogues:
    return (list(block) for filled, block in groupby(lines, bool) if filled)


def _fits_blocks(head: list[str]) -> bool:
    """Half of a line-parallel corpus has the odd blank line too, but no steady rhythm of them."""
    sizes = list(map(len, _blocks(head)))
    if 4 * sum(bool(_CLOCK.search(line)) for line in head) > sum(sizes):  # subtitles, or a log
        return False
    return len(sizes) > 1 and 5 * sum(1 < size <= _MAX_BLOCK for size in sizes) > 4 * len(sizes)


def _fits_conv(head: list[str]) -> bool:
    return "E" in head and all(line in ("", "E", "M") or line.startswith("M ") for line in head[:-1])


def _read_conv(file: TextFile) -> Dialogues:
    for is_mark, lines in groupby(filter(None, _lines(file)), "E".__eq__):
        if not is_mark:
            yield ["" if line == "M" else line.removeprefix("M ").strip() for line in lines]


def _fits_personachat(head: list[str]) -> bool:
    """Numbers that count up may also number unrelated pairs, so it takes one more sign of ParlAI's form."""
    lines = [line for line in head if line]
    numbers = [int(found[1]) for found in map(_NUMBERED.match, lines) if found]
    counts_up = len(numbers) == len(lines) and all(now in (1, last + 1) for last, now in pairwise([0, *numbers]))
    return counts_up and any(_PERSONA.search(line) or "\t\t" in line for line in lines)


def _read_personachat(file: TextFile) -> Dialogues:
    turns: list[str] = []
    for number, line in file.lines():
        if not line.strip():
            continue
        if not (found := _NUMBERED.match(line)):
            raise file.error(number, "expected a number, a space and two turns; add the number")
        if found[1] == "1" and turns:
            yield turns
            turns = []
        if not _PERSONA.match(found[2]):
            turns += [turn.strip() for turn in found[2].split("\t")[:2] if turn != "__SILENCE__"]
    yield turns


def _opening(head: list[str]) -> re.Pattern[str] | None:
    """How each message of a transcript opens, if it is one: with a time, with Q or A, or with one of a few names."""
    lines = [line.strip() for line in head if line.strip()]
    untabbed = [line for line in lines if "\t" not in line.replace(":\t", ":")]
    if lines and _STAMPED.match(lines[0]) and any(found and found[1] for found in map(_STAMPED.match, untabbed)):
        return _STAMPED
    asks = [_asks(found[1]) for found in map(_FAQ_LINE.match, untabbed) if found]
    if asks[:2] == [True, False] and any(map(_FAQ_LINE.match, lines[:5])):
        return _FAQ_LINE
    names = [found[1].lower() for found in map(_NAMED.match, untabbed) if found]
    if len(names) == len(lines) and _fits_blocks(head):  # each dialogue may have speakers of its own
        return _NAMED
    regulars = [name for name in names if names.count(name) > 1 or len(names) <= _MAX_SPEAKERS]
    return _NAMED if 5 * len(regulars) >= 4 * len(lines) and 1 < len(set(regulars)) <= _MAX_SPEAKERS else None


def _asks(speaker: str) -> bool:
    return bool(re.fullmatch(_ASKER, speaker.lower()))


def _fits_messages(head: list[str]) -> bool:
    blocks = list(_blocks(head))
    return 2 * sum(len(block) > 1 and bool(_HEADLINE.match(block[0])) for block in blocks) > len(blocks)


def _read_messages(file: TextFile, opening: re.Pattern[str]) -> Dialogues:
    """A line that opens no message goes on with the one above it. With no times, a Q or a blank line starts afresh."""
    messages: list[tuple[str, list[str]]] = []
    above = ""
    for _, line in file.lines():
        if found := opening.match(line.strip()):
            parts = found.groupdict("")
            speaker = (parts["name"] or parts.get("late_name", "")).lower()
            if messages and ((opening in (_NAMED, _FAQ_LINE) and _asks(speaker)) or (opening is _NAMED and not above)):
                yield _said(messages)
                messages = []
            messages.append((speaker, [parts.get("text", "")]))
        elif messages:
            messages[-1][1].append(line.rstrip())
        above = line.strip()
    yield _said(messages)


def _said(messages: list[tuple[str, list[str]]]) -> list[str]:
    turns = (Turn("\n".join(lines).strip(), speaker) for speaker, lines in messages if speaker)
    return [turn.text for turn in spoken(turn for turn in turns if not _NO_MESSAGE.fullmatch(turn.text))]


FORMS = {
    "eou": Form(
        f"each line is a dialogue, split at {END_OF_UTTERANCE}",
        lambda head: any(END_OF_UTTERANCE in line and not _LABELLED.search(line) for line in head[:20]),
        lambda file: (split_at_markers(line) for line in _lines(file) if line),
    ),
    "conv": Form("each M line is a turn, and E parts dialogues", _fits_conv, _read_conv),
    "personachat": Form("numbered lines of two turns, without personas", _fits_personachat, _read_personachat),
    "messages": Form(
        "each message is a turn, without the line above it",
        _fits_messages,
        lambda file: _read_messages(file, _HEADLINE),
    ),
    "chat": Form(
        "each message is a turn, without its sender's name",
        lambda head: bool(_opening(head)),
        lambda file: _read_messages(file, _opening(file.head) or _NAMED),
    ),
    "blocks": Form(
        "each line is a turn, and blank lines part dialogues", _fits_blocks, lambda file: _blocks(_lines(file))
    ),
}
