"""Runs and judgments to and from Python's objects: data frames, Hugging Face datasets, dicts and lists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from indexer.readers.objects import InMemory, is_frame
from stc_core.errors import StcError

if TYPE_CHECKING:
    import pandas

TOPIC_NAMES = ("topic", "topic id", "post id", "query id", "qid", "q id", "帖子id", "问题id")
ID_NAMES = ("comment id", "cmnt id", "reply id", "doc id", "corpus id", "docno", "docid", "评论id")
LABEL_NAMES = ("label", "level", "relevance", "rel", "grade", "score", "标签", "标注")
REPLY_COLUMNS = {
    "topic": (*TOPIC_NAMES, "query", "post"),
    "id": (*ID_NAMES, "id"),
    "text": ("reply", "comment", "response", "text"),
    "item": ("item",),  # an id or a text, as in a file
}


def named_rows(
    source: Any, what: str, columns: Mapping[str, Sequence[str]], in_order: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Each row's filled cells, as texts, found by their columns' usual names. A tuple's fields are those `in_order`."""
    if isinstance(source, Mapping):
        try:
            source = [dict(zip(source, cells, strict=True)) for cells in zip(*source.values(), strict=True)]
        except (TypeError, ValueError):
            raise StcError(f"{what}: give each column a list with one value a row") from None
    if not isinstance(source, Iterable) and not is_frame(source):
        raise StcError(f"{what}: give a path, a data frame, a dict or a list of rows, not {type(source).__name__}")
    places = {}
    for record in InMemory(source, what).rows():
        if isinstance(record, Mapping):
            if (keys := tuple(record)) not in places:
                places[keys] = _places(keys, columns)
            row = {column: record[key] for column, key in places[keys].items()}
        else:
            fits = isinstance(record, list) and len(record) <= len(in_order)
            row = dict(zip(in_order, record, strict=False)) if fits else {}
        yield {column: cell for column, cell in row.items() if cell not in (None, "")}


def read_records(source: Any, what: str, value: str, columns: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    """Rows with a topic; an id, a text or an item; and those of `columns` that are given.

    Nested dicts and tuples have no column names: their third field is called `value`.
    """
    columns = {**REPLY_COLUMNS, **columns}
    if isinstance(source, Mapping) and not ("topic" in (places := _places(source, columns)) and len(places) > 1):
        source = _by_topic(source, what)
    rows = list(named_rows(source, what, columns, ("topic", "item", value)))
    for number, row in enumerate(rows, 1):
        row |= {column: str(row[column]) for column in REPLY_COLUMNS if column in row}
        if "topic" not in row or row.keys().isdisjoint(("id", "text", "item")):
            raise StcError(f"{what}, row {number}: expected topic, comment_id or reply, and {value}; name them so")
    if not rows:
        raise StcError(f"{what}: there are no rows; give one a reply")
    return rows


def _places(keys: Iterable[Any], columns: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    given = {re.sub(r"[\s_-]+", " ", str(key).strip().lower()): key for key in keys}
    found = {column: [given[name] for name in names if name in given] for column, names in columns.items()}
    return {column: keys[0] for column, keys in found.items() if keys}


def _by_topic(source: Mapping[Any, Any], what: str) -> list[Any]:
    if not all(isinstance(inner, Iterable) and not isinstance(inner, str) for inner in source.values()):
        raise StcError(f"{what}: give each topic a dict from reply to number, or a list of replies")
    return [
        _row(topic, reply)
        for topic, inner in source.items()
        for reply in (inner.items() if isinstance(inner, Mapping) else inner)
    ]


def _row(topic: Any, reply: Any) -> Any:
    if hasattr(reply, "score"):  # a Reply or an Entry
        return {"topic": topic, "id": reply.id, "text": reply.text, "score": reply.score}
    return (topic, *reply) if isinstance(reply, tuple | list) else (topic, reply)


def data_frame(rows: Iterable[Mapping[str, Any]], index: str | None = None) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise StcError("a data frame needs pandas: run `pip install pandas`") from None
    frame = pandas.DataFrame(rows)
    return frame.set_index(index) if index else frame
