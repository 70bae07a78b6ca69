"""Response selection files: contexts, each with candidates that are labelled right or wrong."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, groupby
from pathlib import Path

from indexer.files import TextFile
from indexer.readers import names
from indexer.readers.json_values import looks_like_json, read_values
from indexer.readers.segmented import Spacing
from indexer.readers.turns import RecordError, as_text, split_at_markers, without_markers
from indexer.tables import Row, find_table, pick, split_rows
from stc_core.errors import StcError

GROUP = 10  # Douban's candidates a context
_LABEL = re.compile(r"[L+]?(\d{1,3})(?:[.,]0+)?(?:[Ee]\+?0+)?")
_COLUMNS = {
    "label": names.LABEL,
    "context": names.CONTEXT + names.POST,
    "candidate": ("candidate", "候选", *names.COMMENT, *names.TEXT),
}
_JSON_KEYS = {
    "context": names.CONTEXT + names.POST,
    "right": ("positive_responses", "positives"),
    "wrong": ("adversarial_negative_responses", "negative_responses", "negatives", "random_negative_responses"),
}
_Line = tuple[list[str], str, int]


@dataclass(frozen=True)
class Selection:
    """Context i has the candidates `candidates[i]`, labelled `labels[i]`: 0 is wrong."""

    contexts: list[list[str]]
    candidates: list[list[str]]
    labels: list[list[int]]


def read_selection(path: str | Path, encoding: str = "utf-8") -> Selection:
    """Douban's `label<TAB>turn<TAB>...<TAB>candidate` lines, or DailyDialog++'s JSON Lines."""
    file = TextFile(path, encoding)
    return grouped(_json_lines(file) if looks_like_json(file) else _delimited_lines(file), str(path))


def grouped(lines: Iterable[_Line], source: str) -> Selection:
    """Lines of turns, candidate and label. Those of one context stand together."""
    groups = [list(group) for _, group in groupby(lines, key=lambda line: line[0])]
    if not groups:
        raise StcError(f"{source} holds no candidates; write a label, the turns and a candidate on each line")
    if 2 * sum(len(group) == GROUP for group in groups) > len(groups):  # one context may stand twice in a row
        groups = [part for group in groups for part in _tens(group)]
    contexts = [group[0][0] for group in groups]
    candidates = [[line[1] for line in group] for group in groups]
    spacing = Spacing(chain(*contexts, *candidates))
    labels = [[line[2] for line in group] for group in groups]
    return Selection(spacing.restore_groups(contexts), spacing.restore_groups(candidates), labels)


def _tens(group: list[_Line]) -> list[list[_Line]]:
    return [group] if len(group) % GROUP else [group[start : start + GROUP] for start in range(0, len(group), GROUP)]


def _delimited_lines(file: TextFile) -> Iterator[_Line]:
    table = find_table(file, _COLUMNS)
    rows: Iterator[Row]
    if table and len(table.header) == len(_COLUMNS):
        rows = ((number, [row[column] for column in _COLUMNS]) for number, row in table.rows())
    else:
        header = find_table(file, {"label": _COLUMNS["label"]})
        marks = (found[1] for line in file.head if (found := re.match(r'"?\d"? *([\t,;])', line)))
        delimiter = "\t" if all("\t" in line for line in file.head[-3:] if line) else next(marks, "\t")
        rows = split_rows(file, delimiter, header.header_line if header else 0)
        rows = dropwhile(lambda row: not any(row[1][1:]), rows)  # titles
    for number, cells in rows:
        while len(cells) > 3 and not cells[-1]:  # a spreadsheet pads short rows
            cells.pop()
        if len(cells) < 3 or not (label := _LABEL.fullmatch(cells[0])):
            raise file.error(number, "expected a label (0 or 1), the turns and a candidate, parted by tabs")
        turns = [turn for cell in cells[1:-1] for turn in split_at_markers(cell) if turn]
        yield turns or [""], without_markers(cells[-1]), int(label[1])


def _json_lines(file: TextFile) -> Iterator[_Line]:
    for number, value in read_values(file):
        try:
            if not isinstance(value, dict) or len(found := pick(value, _JSON_KEYS)) < len(_JSON_KEYS):
                raise RecordError
            parts = found.values()
            context, right, wrong = (list(map(as_text, part if isinstance(part, list) else [part])) for part in parts)
        except RecordError:
            wanted = "context, positive_responses and negative_responses"
            raise file.error(number, f"expected an object whose {wanted} are lists of texts") from None
        yield from ((context, text, 0) for text in wrong)  # first, so that a tie in scores earns nothing
        yield from ((context, text, 1) for text in right)
