"""Records as pairs and dialogues: JSON and YAML values, a table's rows, Python's dicts and lists."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from indexer.read_options import NAME_COLUMNS, ReadOptions
from indexer.readers import names
from indexer.readers.json_values import TOO_DEEP
from indexer.readers.labels import Labels
from indexer.readers.layout import Layout, find_layout
from indexer.readers.records import BATCH_PAIRS, Entry, Records, gather
from indexer.readers.turns import (
    RecordError,
    Turn,
    as_speaker,
    as_text,
    as_turn,
    content_text,
    split_at_markers,
    spoken,
    turn_keys,
    without_markers,
)
from indexer.tables import plain_name
from stc_core.errors import StcError

SAMPLE = 50  # records whose values help to tell texts from counts
Entries = Iterator[list[str] | Entry]


class RecordReader:
    """Reads one source's records, each of which comes with the number of its line (or other `unit`)."""

    def __init__(self, source: str, options: ReadOptions, unit: str = "line", layout: Layout | None = None) -> None:
        self._source, self._options, self._unit = source, options, unit
        self._layouts: dict[tuple[str, ...], Layout | None] = {tuple(layout.columns): layout} if layout else {}
        self._sample: list[Any] = []
        self._reading = ""
        self._labels = Labels()
        self._turn_rows: dict[str, list[tuple[str, Turn]]] = {}  # by dialogue, as a log may interleave several
        self._half_pair: dict[str, Any] = {}  # the first

    def read(self, values: Iterable[tuple[int, Any]]) -> Iterator[Records]:
        for records in gather(self._entries(iter(values))):
            records.reading = self._reading
            yield records
        self._labels.report(self._source)

    def _entries(self, values: Iterator[tuple[int, Any]]) -> Entries:
        head, number = list(islice(values, SAMPLE)), 1
        self._sample = [value for _, value in head]
        try:
            if head and self._is_header(header := head[0][1]):
                values = ((at, _under(header, row)) for at, row in chain(head[1:], values))
                head = []
            for number, value in chain(head, values):
                yield from self._value(value)
                if number > BATCH_PAIRS and self._half_pair and not self._reading:
                    break
        except (RecordError, RecursionError) as error:
            cause = error if isinstance(error, RecordError) else TOO_DEEP
            raise StcError(f"{self._source}, {self._unit} {number}: {cause}") from None
        if self._half_pair and not self._reading:
            raise StcError(f"{self._source}: {_no_pair(self._half_pair)}")
        for rows in self._turn_rows.values():
            if all(place.isdecimal() for place, _ in rows) and len(dict(rows)) == len(rows):
                rows.sort(key=lambda row: int(row[0]))
            yield _dialogue(turn for _, turn in rows)

    def _is_header(self, first: Any) -> bool:
        """A list is a dialogue unless its texts are distinct, bare names that make a layout."""
        if not _is_texts(first):
            return False
        if not self._options.named_columns:
            known = [plain for plain in map(plain_name, first) if plain in names.POST + names.COMMENT]
            if any(map(names.is_sentence, first)) or len(set(known)) < len(known):
                return False
        return find_layout(first, [], self._options) is not None

    def _layout(self, record: dict[str, Any]) -> Layout | None:
        keys = tuple(record)
        if keys not in self._layouts:
            if len(self._layouts) > 1000:
                self._layouts.clear()
            alike = [other for other in self._sample if isinstance(other, dict) and other.keys() == record.keys()]
            self._layouts[keys] = find_layout(keys, alike or [record], self._options)
        return self._layouts[keys]

    def _value(self, value: Any) -> Entries:
        if isinstance(value, dict):
            yield from self._object(value)
        elif not isinstance(value, list):
            if value is not None:
                raise RecordError("a lone text; write each record as a list of turns, or as a post and a comment")
        elif value and (isinstance(value[0], list) or self._is_record(value[0])):
            yield from chain.from_iterable(map(self._value, value))
        else:
            self._reading = self._reading or "each list is a dialogue"
            if len(value) == 2 and isinstance(value[1], list):
                yield from _replies(value[0], value[1])
            else:
                yield _dialogue(map(as_turn, value)) if dict in map(type, value) else list(map(as_text, value))

    def _is_record(self, value: Any) -> bool:
        """Rather than a turn of the list that holds it."""
        layout = self._layout(value) if isinstance(value, dict) else None
        return layout is not None and (bool(layout.dialogue_id) or not layout.text)

    def _object(self, record: dict[str, Any]) -> Entries:
        if not (layout := self._layout(record)):
            yield from self._unknown_object(record)
            return
        self._reading = self._reading or str(layout)
        if layout.turns:
            turns = record[layout.turns]
            first: Any = turns[0] if turns and isinstance(turns, list) else None
            has_references = _has_key(first, "others") and plain_name(turn_keys(tuple(first))["text"]) in names.TEXT
            yield from [_dialogue(map(as_turn, turns))] if has_references else self._value(turns)
        elif rows := _side_by_side(record, layout):
            yield from chain.from_iterable(map(self._object, rows))
        elif layout.text:
            self._keep_turn(record, layout)
        elif not layout.label or self._labels.keeps(_label(record[layout.label])):
            yield from self._pair(record, layout)

    def _pair(self, record: dict[Any, Any], layout: Layout) -> Entries:
        post, reply = record[layout.post], record[layout.comment]
        if len(record) == 2 and type(post) is type(reply) is str and "__eo" not in post + reply:  # the short way
            yield [as_text(post), as_text(reply)]
            return
        if layout.supplement:
            post = f"{as_text(post)} {as_text(record[layout.supplement])}"
        if _is_texts(post) and len(post) > 1 and not self._options.post_column:
            name = plain_name(layout.post or "")
            if name in names.PLURAL_POST:
                yield from chain.from_iterable(_replies(each, reply) for each in post)
                return
            if name in names.POST:
                raise RecordError(
                    f"{layout.post!r} holds a list; give --post-column {layout.post} if those are a dialogue's turns, "
                    "or rename it 'posts' if each has this reply"
                )
        if isinstance(history := record.get(layout.history), list):
            post = [turn for item in (*history, post) for turn in _as_list(item)]
        yield from _replies(post, reply, as_text(record.get(layout.post_id)), as_text(record.get(layout.comment_id)))

    def _keep_turn(self, record: dict[Any, Any], layout: Layout) -> None:
        text = content_text(record[layout.text]).replace("_comma_", ",")  # EmpatheticDialogues' escape
        turn = Turn(text, as_speaker(record.get(layout.speaker)), plain_name(layout.speaker or "") in names.ROLE)
        dialogue = as_text(record.get(layout.dialogue_id)) or next(reversed(self._turn_rows), "")
        self._turn_rows.setdefault(dialogue, []).append((as_text(record.get(layout.turn_number)), turn))

    def _unknown_object(self, record: dict[str, Any]) -> Entries:
        is_half = any(plain_name(key) in (*names.POST, *names.COMMENT, *names.TEXT) for key in record)
        if _is_texts(record.get("columns")) and isinstance(record.get("data"), list):  # pandas' orient="split"
            yield from self._value([_under(record["columns"], row) for row in record["data"]])
        elif wrapped := [value for value in record.values() if _holds_records(value)]:
            for value in wrapped:
                first = value[0] if isinstance(value, list) else None
                if isinstance(first, dict) and not self._layout(first):
                    yield from chain.from_iterable(map(self._value, value))
                elif isinstance(first, dict) and is_half and not self._is_record(first):
                    raise RecordError(_no_pair(record))  # a post's comments under an unknown name, or a chat?
                else:
                    yield from self._value(value)
        elif is_half or not record:  # writers leave out a key whose value is empty
            self._half_pair = self._half_pair or record
            yield []
        else:
            raise RecordError(_no_pair(record))


def _replies(context: Any, replies: Any, post_id: str = "", comment_id: str = "") -> Entries:
    before, replies = list(map(as_turn, _as_list(context))), _as_list(replies) or [""]
    if _has_key(replies[0], "role") and as_turn(replies[-1]).speaker == "assistant":  # a chat, not alternatives
        chat = list(map(as_turn, replies))
        yield _dialogue(chat if any(turn.speaker == "user" for turn in chat) else before + chat)
        return
    turns = [turn.text for turn in (spoken(before) if any(turn.speaker for turn in before) else before)]
    turns = split_at_markers(turns[0]) if len(turns) == 1 else turns
    comment_id = comment_id if len(replies) == 1 else ""
    for reply in replies:
        text, own_id = ((turn := as_turn(reply)).text, turn.id) if isinstance(reply, dict) else (as_text(reply), "")
        whole = [*turns, without_markers(text)] if text and turns and turns[-1] else ["", ""]
        yield Entry(whole, post_id, own_id or comment_id) if post_id or own_id or comment_id else whole


def _dialogue(turns: Iterable[Turn]) -> Entry:
    said = spoken(turns)
    return Entry([turn.text for turn in said], others=[list(turn.others) for turn in said])


def _side_by_side(record: dict[str, Any], layout: Layout) -> list[dict[str, Any]]:
    """The rows of an object that holds whole columns, as lists or by row number."""
    first = record[layout.text or layout.post or ""]
    if isinstance(first, dict) and first and all(map(str.isdecimal, first)):
        return [{key: cells.get(row) for key, cells in record.items() if isinstance(cells, dict)} for row in first]
    if not isinstance(first, list) or not first or _has_key(first[0], "speaker"):
        return []
    columns = {key: record[key] for key in layout.columns if isinstance(record[key], list)}
    post, other = plain_name(layout.post or ""), layout.comment or layout.speaker or layout.dialogue_id or ""
    if other not in columns or post == "patterns":  # a bot's intent: any response answers any pattern
        return []
    are_replies = len(first) != len(columns[other]) or plain_name(other) in names.PLURAL_COMMENT
    if post in names.CONTEXT + names.TURNS and are_replies:
        return []
    if len(lengths := {len(cells) for cells in columns.values()}) > 1:
        if len(first) == 1:
            return []
        raise RecordError(f"the lists {list(columns)} differ in length ({sorted(lengths)}); give each row every cell")
    return [record | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _under(header: Sequence[str], row: Any) -> dict[str, Any]:
    if not isinstance(row, list) or len(row) > len(header):
        raise RecordError(f"a row does not fit the header {header[:12]}; give it one cell a column")
    return dict(zip(header, row, strict=False))


def _label(value: Any) -> str:
    return "" if isinstance(value, list | dict) else as_text(value)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _has_key(value: Any, kind: str) -> bool:
    return isinstance(value, dict) and kind in turn_keys(tuple(value))


def _holds_records(value: Any) -> bool:
    """As in {"train": [...], "valid": [...]} or {"result": {"data": [...]}}."""
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _no_pair(record: dict[str, Any]) -> str:
    return f"no post and comment among {list(record)[:30]}; {NAME_COLUMNS}"
