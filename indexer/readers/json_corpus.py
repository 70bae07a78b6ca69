"""JSON records as pairs and dialogues: lists of turns, or objects with the usual keys."""

import re
from collections.abc import Iterator
from typing import Any

from indexer.files import TextFile
from indexer.readers import options as names
from indexer.readers.json_values import read_values
from indexer.readers.options import NAME_COLUMNS, ReadOptions
from indexer.readers.records import BATCH_PAIRS, Records
from indexer.tables import Columns, find_columns
from stc_core.errors import StcError

_SURROGATE = re.compile("[\ud800-\udfff]")


class NotARecordError(Exception):
    """Says what is wrong with a value; the reader adds where."""


class Keys:
    """Which of an object's keys is which column, remembered for each set of keys."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._seen: dict[tuple[str, ...], dict[str, str]] = {}

    def of(self, record: dict[str, Any]) -> dict[str, str]:
        keys = tuple(record)
        if keys not in self._seen:
            if len(self._seen) > 1000:
                self._seen.clear()
            self._seen[keys] = {column: keys[place] for column, place in find_columns(keys, self._columns).items()}
        return self._seen[keys]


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
    raise NotARecordError(
        f"a list or an object stands where a text should; if other keys hold the texts, {NAME_COLUMNS}"
    )


def read_json(file: TextFile, options: ReadOptions) -> Iterator[Records]:
    reader = _Reader(options)
    for number, value in read_values(file):
        try:
            reader.add(value)
        except NotARecordError as error:
            raise file.error(number, str(error)) from None
        if len(reader.records.posts) >= BATCH_PAIRS:
            if reader.first_half_pair and not reader.has_pairs:
                break
            reader.finished.append(reader.finish())
        if reader.finished:
            yield from reader.take()
    if reader.first_half_pair and not reader.has_pairs:
        raise StcError(f"{file.path}: {_no_pair(reader.first_half_pair)}")
    yield reader.finish()


def _no_pair(record: dict[str, Any]) -> str:
    return f"no post and comment among the keys {list(record)[:8]}; {NAME_COLUMNS}"


class _Reader:
    def __init__(self, options: ReadOptions) -> None:
        named = options.post_column or options.comment_column
        turns = {} if named else {"turns": names.TURNS, "history": ("history",)}
        self.record_keys = Keys({**options.columns, **turns})
        self.turn_keys = Keys(
            {
                "text": (*names.TEXT, *names.COMMENT, *names.POST),
                "others": ("responses", "references"),
                "role": ("role", "from"),
                "id": (*names.COMMENT_ID, *names.POST_ID, "id"),
            }
        )
        self.records = Records()
        self.finished: list[Records] = []
        self.has_pairs = False
        self.first_half_pair: dict[str, Any] = {}

    def finish(self) -> Records:
        records, self.records = self.records, Records()
        return records

    def take(self) -> list[Records]:
        finished, self.finished = self.finished, []
        return finished

    def add(self, value: Any) -> None:
        if isinstance(value, dict):
            self._add_object(value)
        elif not isinstance(value, list):
            if value is not None:
                raise NotARecordError("a lone text; write each record as a list of turns, or as a post and a comment")
        elif value and (isinstance(value[0], list) or self._is_pair(value[0])):
            for item in value:
                self.add(item)
        elif len(value) == 2 and isinstance(value[1], list):
            self._add_replies(value[0], value[1])
        else:
            self._add_dialogue(value)

    def _is_pair(self, value: Any) -> bool:
        keys = self.record_keys.of(value) if isinstance(value, dict) else {}
        return "turns" in keys or ("post" in keys and "comment" in keys and "others" not in self.turn_keys.of(value))

    def _add_object(self, record: dict[str, Any]) -> None:
        keys = self.record_keys.of(record)
        if "post" in keys and "comment" in keys:
            self.has_pairs = True
            context, reply = record[keys["post"]], record[keys["comment"]]
            if len(record) == 2 and type(context) is type(reply) is str:  # the commonest form, by the shortest way
                self._use_ids(False, False).add([as_text(context), as_text(reply)])
                return
            if keys["post"] == "input" and record.get("instruction"):
                context = f"{as_text(record['instruction'])} {as_text(context)}"
            if "history" in keys and isinstance(history := record[keys["history"]], list):
                earlier = [turn for item in history for turn in (item if isinstance(item, list) else [item])]
                context = earlier + (context if isinstance(context, list) else [context])
            post_id = as_text(record[keys["post_id"]]) if "post_id" in keys else ""
            comment_id = as_text(record[keys["comment_id"]]) if "comment_id" in keys else ""
            self._add_replies(context, reply, post_id, comment_id)
        elif "turns" in keys and isinstance(record[keys["turns"]], list):
            self.add(record[keys["turns"]])
        elif wrapped := [value for value in record.values() if _holds_records(value)]:
            for value in wrapped:
                for item in value if isinstance(value, list) else [value]:
                    self.add(item)
        elif not record or "post" in keys or "comment" in keys:  # writers leave out a key whose value is empty
            self.first_half_pair = self.first_half_pair or record
            self._use_ids(False, False)
            self.records.add([])
        else:
            raise NotARecordError(_no_pair(record))

    def _add_replies(self, context: Any, replies: Any, post_id: str = "", comment_id: str = "") -> None:
        turns = [self._text(turn) for turn in context] if isinstance(context, list) else [self._text(context)]
        if not isinstance(replies, list):
            replies = [replies]
        elif len(replies) != 1:
            replies, comment_id = replies or [""], ""
        for reply in replies:
            reply_id = self._field(reply, "id") if isinstance(reply, dict) else ""
            reply_id = reply_id or comment_id
            records = self._use_ids(bool(post_id), bool(reply_id))
            text = self._text(reply)
            records.add([*turns, text] if text and turns and turns[-1] else ["", ""])
            if records.post_ids is not None:
                records.post_ids.append(post_id)
            if records.comment_ids is not None:
                records.comment_ids.append(reply_id)

    def _add_dialogue(self, items: list[Any]) -> None:
        records = self._use_ids(False, False)
        self.has_pairs = True
        if dict not in map(type, items):
            records.add(list(map(as_text, items)))
            return
        items = [item for item in items if self._text(item) and self._field(item, "role") != "system"]
        others = [self._others(item) for item in items]
        if any(others):
            records.others[len(records.posts)] = others
        records.add([self._text(item) for item in items])

    def _use_ids(self, post: bool, comment: bool) -> Records:
        """A stretch has ids for all of a side or for none, so a change starts the next one."""
        if (self.records.post_ids is not None) != post or (self.records.comment_ids is not None) != comment:
            self.finished.append(self.finish())
            self.records.post_ids, self.records.comment_ids = [] if post else None, [] if comment else None
        return self.records

    def _text(self, turn: Any) -> str:
        if not isinstance(turn, dict):
            return as_text(turn)
        if "text" not in self.turn_keys.of(turn):
            raise NotARecordError(f"no text among the keys {list(turn)[:8]}; if they are a pair's, {NAME_COLUMNS}")
        return self._field(turn, "text")

    def _field(self, turn: Any, column: str) -> str:
        key = self.turn_keys.of(turn).get(column) if isinstance(turn, dict) else None
        return as_text(turn[key]) if key else ""

    def _others(self, turn: Any) -> list[str]:
        key = self.turn_keys.of(turn).get("others") if isinstance(turn, dict) else None
        return [text for text in map(self._text, turn[key]) if text] if key and isinstance(turn[key], list) else []


def _holds_records(value: Any) -> bool:
    """As in {"train": [...], "valid": [...]} or {"result": {"data": [...]}}."""
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)
