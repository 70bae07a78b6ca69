"""Response selection files: contexts, each with candidates that are labelled right or wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, groupby
from pathlib import Path

from indexer.files import TextFile
from indexer.readers import names
from indexer.readers.delimited import columns_of, find_delimiter, head_rows, likeliest_delimiter, unpadded
from indexer.readers.json_values import looks_like_json, read_values
from indexer.readers.labels import level_of
from indexer.readers.layout import ENOUGH_ROWS
from indexer.readers.segmented import Spacing
from indexer.readers.turns import RecordError, as_text, split_at_markers, without_markers
from indexer.tables import Row, find_table, pick, split_rows
from stc_core.errors import StcError

GROUP = 10  # Douban's candidates a context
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
    # A label first and a candidate last may have more turns between them than the one that is named.
    if table and (table.places["label"] or table.places["candidate"] != max(3, len(unpadded(table.header)) - 1)):
        rows = ((number, [row[column] for column in _COLUMNS]) for number, row in table.rows())
    else:
        header = find_table(file, {"label": _COLUMNS["label"]})
        delimiter = find_delimiter(file) or likeliest_delimiter(file.head)
        _refuse_added_columns(file, delimiter)
        rows = split_rows(file, delimiter, header.header_line if header else 0)
        rows = dropwhile(lambda row: not any(row[1][1:]), rows)  # titles
    for number, cells in rows:
        cells, level = unpadded(cells, keep=3), level_of(cells[0])
        if len(cells) < 3 or level is None or level not in range(1000) or (level > 1 and not cells[-1]):
            raise file.error(number, "expected a label (0 or 1), the turns and a candidate, parted by tabs")
        turns = [turn for cell in cells[1:-1] for turn in split_at_markers(cell) if turn]
        yield turns or [""], without_markers(cells[-1]), int(level)


def _refuse_added_columns(file: TextFile, delimiter: str) -> None:
    rows = [row[1:] for row in head_rows(file, delimiter) if len(row) > 2]
    if len(rows) >= ENOUGH_ROWS and (columns_of(rows)[1] or len({row[-1] for row in rows}) == 1):
        shown, cure = (
            [cell[:20] for cell in rows[0]],
            "remove it, or add a header with `label`, `context` and `candidate`",
        )
        raise StcError(f"{file.path}: one of the columns {shown} holds numbers, ids or one value throughout; {cure}")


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
