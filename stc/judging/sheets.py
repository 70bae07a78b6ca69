"""Blind sheets, to be filled in a spreadsheet or by a program. Only `item` ties a row to its origin."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from indexer.files import TextFile
from indexer.readers.json_values import looks_like_json, read_values
from indexer.tables import find_table
from stc.evaluation.items import File, one_line, text_hash
from stc.evaluation.qrels import LABEL_NAMES, TOPIC_NAMES, parse_level
from stc.judging.items import Item, assessor_name, shuffled
from stc.judging.pooling import graded_key
from stc.judging.store import JudgmentStore
from stc.llm.rubric import LABELS
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, write_output

_COLUMNS = {
    "item": ("item",),
    "topic": TOPIC_NAMES,
    "reply": ("reply", "reply a"),
    "label": LABEL_NAMES,
    "assessor": ("assessor", "judge", "annotator", "标注者"),
}
# What a spreadsheet would run as a formula, or rewrite as a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[=+\-@'＝＋－＠].*|[\d\s.,:/%e+\-()$¥年月日]+|true|false", re.IGNORECASE | re.DOTALL)
_CHOICES = {"a": "A", "b": "B", "tie": "tie", "t": "tie", "平": "tie"}


def write_sheet(path: File, items: Iterable[Item], assessor: str = "") -> Path:
    """CSV, or TSV or JSON Lines by the file's suffix. A sheet that somebody began to fill is never replaced."""
    path = Path(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json"):
        raise StcError(
            f"{path}: a sheet is a .csv, which spreadsheets open, a .tsv or a .jsonl; give --out such a name"
        )
    rows = [{**_shown(item), "label": "", "assessor": assessor} for item in shuffled(items) if item.needs_judging]
    if path.suffix.lower() == ".jsonl":
        content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    else:
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", quoting=csv.QUOTE_ALL)
        writer.writerow(rows[0] if rows else _COLUMNS)
        writer.writerows([_cell(value) for value in row.values()] for row in rows)
        content = "\ufeff" + buffer.getvalue()  # without the mark, Excel does not read UTF-8
    return write_output(path, content, _BLANK_SHEET)


def read_sheet(
    path: File, store: JudgmentStore, assessor: str | None = None, encoding: str = "utf-8"
) -> tuple[Counter[str], int]:
    """Record a sheet's labels, all or none. Returns each assessor's count, and that of rows left blank."""
    file = TextFile(Path(path), encoding)
    items = {item.key: item for item in store.items(everything=True)}
    pooled_texts = {text_hash(item.replies[0]) for item in items.values()}
    labels: dict[tuple[str, str], str] = {}
    spellings: dict[str, str] = {}
    blank = 0
    for number, row in _rows(file):
        if not row.get("label"):
            blank += 1
            continue
        reply = row.get("reply", "").removeprefix("'")
        item = items.get(row.get("item", "").lower() or graded_key(row.get("topic", "").removeprefix("'"), reply))
        if item is None:
            raise file.error(number, "this row is not in the pool; give -w the workspace that the sheet was made in")
        shown = text_hash(reply)
        if shown != text_hash(item.replies[0]) and shown in pooled_texts and not _NOT_TEXT.fullmatch(reply):
            raise file.error(number, "this reply belongs to another item; were only some of the columns sorted?")
        label = str(parse_level(row["label"])) if item.mode == "graded" else _CHOICES.get(row["label"].lower())
        if label is None or label not in LABELS[item.mode]:
            raise file.error(number, f"the label is {row['label']!r}; write one of {', '.join(LABELS[item.mode])}")
        if not (name := row.get("assessor", "").removeprefix("'") or assessor):
            raise file.error(number, "who judged this? Fill in the assessor column, or give --assessor NAME")
        name = spellings.setdefault(assessor_name(name).casefold(), assessor_name(name))
        if labels.setdefault((item.key, name), label) != label:
            raise file.error(number, f"{name} gave this item another label further up; keep one of them")
    if not labels:
        raise StcError(f"{path} holds no labels; fill in its label column")
    store.record((key, name, label) for (key, name), label in labels.items())
    return Counter(name for _, name in labels), blank


def _shown(item: Item) -> dict[str, Any]:
    if item.mode == "graded":
        return {"item": item.key, "topic": item.topic, "post": item.context[-1], "reply": item.replies[0]}
    return {"item": item.key, "context": item.context, "reply_a": item.replies[0], "reply_b": item.replies[1]}


def _cell(value: str | tuple[str, ...]) -> str:
    if isinstance(value, tuple):
        return "  ".join(f"[{number}] {one_line(turn)}" for number, turn in enumerate(value, 1))
    text = one_line(value)
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text


def _rows(file: TextFile) -> Iterator[tuple[int, dict[str, str]]]:
    if looks_like_json(file):
        return ((number, _json_row(file, number, record)) for number, record in read_values(file))
    table = find_table(file, _COLUMNS, optional=_COLUMNS.keys() - {"label"})
    if table is None or not ("item" in table.places or {"topic", "reply"} <= table.places.keys()):
        raise StcError(f"{file.path}: no header names the columns item and label; keep the sheet's first row")
    return table.rows()


def _json_row(file: TextFile, number: int, record: Any) -> dict[str, str]:
    if not isinstance(record, dict):
        raise file.error(number, "not a JSON object; write one a line")
    row = {key.strip().lower(): str(value).strip() for key, value in record.items() if value is not None}
    return {"reply": row.get("reply_a", ""), **row}


def _is_blank_sheet(path: Path) -> bool:
    return all("item" in row and not row.get("label") for _, row in _rows(TextFile(path)))


_BLANK_SHEET = OutputKind("a blank sheet", _is_blank_sheet)
