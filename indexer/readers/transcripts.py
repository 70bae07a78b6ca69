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
_STAMPED = re.compile(rf"\u200e?\[?{_DATE}[,\s]+{_TIME}\]?(?:\s-)?\s(?:([^:：]{{1,60}})(?::\s|：)(.*))?", re.DOTALL)
# QQ and WeChat put the sender and the time, in either order, on a line above the message.
_HEADLINE = re.compile(rf"(?:([^\t:]{{1,60}}?) +)?{_DATE} +{_TIME}(?: +([^\t:]{{1,60}}))?")
_CLOCK = re.compile(r"\d:\d\d:\d\d")
_OTHER_BARS = re.compile(r'^\||"\|"')  # Markdown's, and a quoted table's
_LABELLED = re.compile(r"^[01][\t,]|[\t,][01](\.0)?$")
_NAMED = re.compile(r"(\w[\w .]{0,19}?) ?(?::(?!//)|：)(.*)", re.DOTALL)
_NO_MESSAGE = re.compile(r"<Media omitted>|\u200e.*|(This message was|You) deleted( this message)?\.?")
_ASKERS = ("q", "question", "问", "問", "问题")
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


def _fits_bars(head: list[str]) -> bool:
    lines = list(filter(None, head))
    return 10 * sum(len(_split_bars(line)) > 1 and not _OTHER_BARS.search(line) for line in lines) >= 9 * len(lines)


def _read_bars(file: TextFile) -> Dialogues:
    return (_split_bars(line) for line in _lines(file) if line)


def _split_bars(line: str) -> list[str]:
    """A bar with no spaces around it parts turns only if it is the line's one bar."""
    turns = line.split("|") if line.count("|") == 1 else f" {line.removesuffix('|')} ".split(" | ")
    return list(map(str.strip, turns))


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


def _speakers(head: list[str]) -> set[str]:
    """The few names that open nearly all lines of a transcript, if it is one."""
    lines = [line.strip() for line in head if line.strip()]
    names = [found[1].lower() for found in map(_NAMED.match, lines) if found and "\t" not in found[2].strip()]
    if len(names) == len(lines) and set(names).isdisjoint(_ASKERS) and _fits_blocks(head):
        return set(names)  # each dialogue may have speakers of its own
    regulars = {name for name in names if names.count(name) > 1} if len(names) > _MAX_SPEAKERS else set(names)
    is_most = 5 * sum(name in regulars for name in names) >= 4 * len(lines)
    return regulars if is_most and 1 < len(regulars) <= _MAX_SPEAKERS else set()


def _is_stamped(head: list[str]) -> bool:
    found = [_STAMPED.match(line) for line in head if line.strip()]
    return bool(found and found[0]) and any(each and each[1] and "\t" not in each[0] for each in found)


def _read_chat(file: TextFile) -> Dialogues:
    """A line that opens with no time or name goes on with the message above it."""
    stamped, speakers = _is_stamped(file.head), _speakers(file.head)
    is_faq = not stamped and not speakers.isdisjoint(_ASKERS)
    turns: list[Turn] = []
    speaker = ""
    for line in _lines(file):
        text, opens = line, False
        found = (_STAMPED if stamped else _NAMED).match(line)
        if found and (stamped or not is_faq or found[1].lower() in speakers):
            speaker, text, opens = (found[1] or "").lower(), (found[2] or "").strip(), True
        if turns and ((opens and speaker in _ASKERS) if is_faq else not (line or stamped)):
            yield [turn.text for turn in spoken(turns)]
            turns = []
        if speaker and not _NO_MESSAGE.fullmatch(text):
            turns.append(Turn(text, speaker))
    yield [turn.text for turn in spoken(turns)]


def _fits_messages(head: list[str]) -> bool:
    blocks = list(_blocks(head))
    return 2 * sum(len(block) > 1 and bool(_HEADLINE.fullmatch(block[0])) for block in blocks) > len(blocks)


def _read_messages(file: TextFile) -> Dialogues:
    turns, speaker = [], ""
    for line in _lines(file):
        if found := _HEADLINE.fullmatch(line):
            speaker = found[1] or found[2] or ""
        elif speaker:
            turns.append(Turn(line, speaker))
    yield [turn.text for turn in spoken(turns)]


FORMS = {
    "eou": Form(
        f"each line is a dialogue, split at {END_OF_UTTERANCE}",
        lambda head: any(END_OF_UTTERANCE in line and not _LABELLED.search(line) for line in head[:20]),
        lambda file: (split_at_markers(line) for line in _lines(file) if line),
    ),
    "conv": Form("each M line is a turn, and E parts dialogues", _fits_conv, _read_conv),
    "personachat": Form("numbered lines of two turns, without personas", _fits_personachat, _read_personachat),
    "messages": Form("each message is a turn, without the line above it", _fits_messages, _read_messages),
    "chat": Form(
        "each message is a turn, without its sender's name",
        lambda head: _is_stamped(head) or bool(_speakers(head)),
        _read_chat,
    ),
    "bars": Form("each line's turns are parted by ' | '", _fits_bars, _read_bars),
    "blocks": Form(
        "each line is a turn, and blank lines part dialogues", _fits_blocks, lambda file: _blocks(_lines(file))
    ),
}
