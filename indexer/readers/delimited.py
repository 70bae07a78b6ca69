"""Corpora of one pair or dialogue a row, with no header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from indexer.files import HEAD_LINES, TextFile
from indexer.read_options import HEADERLESS, NAME_COLUMNS, ReadOptions
from indexer.readers import names
from indexer.readers.labels import BINARY, Labels
from indexer.readers.layout import ENOUGH_ROWS
from indexer.readers.records import Entry, Records, gather
from indexer.readers.turns import END_OF_UTTERANCE, RecordError, split_at_markers, without_markers
from indexer.tables import plain_name, split_grid, split_head, split_rows, split_tabs, tab_blocks
from stc_core.errors import StcError

ID = re.compile(r"(?=\D*\d)[A-Za-z0-9][A-Za-z0-9_.:-]*")
_NOT_TEXT = re.compile(rf"{ID.pattern}|[-+]?\d[\d/.:, 年月日-]*([AP]M)?|https?://[!-~]+")
_COLUMN_NAME = re.compile(r"[A-Za-z]+(_[A-Za-z]+)*_?\d?|[\u4e00-\u9fff]{2,4}")
_ONLY_A_COLUMN_NAME = re.compile(r"[A-Za-z]+(_[A-Za-z]+)+|[\u4e00-\u9fff]{2}(内容|文本|编号|名称|ID|id)")
_EVERY_CELL = "no header: each cell is a turn, and answers the one before it"


def find_delimiter(file: TextFile) -> str | None:
    """Prose has commas too, so they count only where each row has just one, or in a file named .csv."""
    lines = [line for line in file.head if line.strip()]
    if 2 * sum("\t" in line.strip(" ") for line in lines) >= len(lines):
        return "\t"
    delimiter = likeliest_delimiter(file.head)
    rows = _head_rows(file, delimiter)
    if ".csv" in (suffix.lower() for suffix in file.path.suffixes):
        return delimiter if any(len(row) > 1 for row in rows) else None
    is_prose = 2 * sum(f"{delimiter} " in line for line in lines) > len(lines)
    return delimiter if len(rows) >= ENOUGH_ROWS and not is_prose and all(len(row) == 2 for row in rows) else None


def likeliest_delimiter(lines: Sequence[str]) -> str:
    return max(";,", key=lambda delimiter: sum(len(row) > 1 for row in split_head(lines, delimiter)))


def read_turns(file: TextFile, delimiter: str) -> Iterator[Records]:
    """Every cell is a turn."""
    if delimiter != "\t":
        yield from gather((cells for _, cells in split_rows(file, delimiter)), _EVERY_CELL)
        return
    for number, block in tab_blocks(file):
        if grid := split_grid(block, 2):
            yield Records(grid[0], grid[1], reading=_EVERY_CELL)
        else:
            yield from gather((cells for _, cells in split_tabs(number, block)), _EVERY_CELL)


def read_without_header(file: TextFile, delimiter: str, options: ReadOptions) -> Iterator[Records]:
    """Cells are turns, but for columns of labels, ids, numbers or times."""
    rows = _head_rows(file, delimiter)
    as_turns = f"{HEADERLESS[delimiter]} if every cell is a turn"
    refuse_unknown_header(file, delimiter)
    if delimiter != "\t" and any(len(row) != 2 for row in rows):
        raise StcError(f"{file.path}: no header names a post and a comment column; add one, or give {as_turns}")
    full = [row for row in rows if sum(map(bool, row)) > 1]
    width = min(map(len, full), default=0)
    if len(full) > 1 and width > 2:
        for label in (0, -1):
            if all(BINARY.fullmatch(row[label]) for row in full):
                return _labelled(file, label, options)
    other = [place for place in range(width) if all(_NOT_TEXT.fullmatch(row[place]) for row in full)]
    texts = [place for place in range(width) if place not in other]
    if other and width == 2 and len(full) >= ENOUGH_ROWS and "://" not in full[0][other[0]]:
        raise StcError(
            f"{file.path} holds ids and texts, not pairs; give it with its other half as --posts FILE --comments FILE, "
            f"or give {as_turns}"
        )
    for place in texts:
        column = [row[place] for row in full]
        if (place == texts[0] and _are_speakers(column)) or (len(texts) > 2 and _are_categories(column)):
            raise StcError(
                f"{file.path}: column {place + 1} seems to hold speakers' names or categories; put a header above the "
                f"rows, such as `speaker`, `text` or `post`, `comment`, `category`, or give {as_turns}"
            )
    cells = (cells for _, cells in split_rows(file, delimiter))
    if other == [0, 2] and all(len(row) == 4 and ID.fullmatch(row[0]) and ID.fullmatch(row[2]) for row in full):
        entries = (Entry([row[1], row[3]], row[0], row[2]) for row in (row + [""] * 3 for row in cells))
        return gather(entries, "no header: the columns are post id, post, comment id, comment")
    if other and len(texts) > 1 and len(full) > 1:
        left_out = ", ".join(str(place + 1) for place in other)
        reading = f"{_EVERY_CELL}; column {left_out} holds no text, and is left out"
        return gather(([cell for place, cell in enumerate(row) if place not in other] for row in cells), reading)
    return read_turns(file, delimiter)


def refuse_unknown_header(file: TextFile, delimiter: str) -> None:
    rows = [row for row in _head_rows(file, delimiter) if sum(map(bool, row)) > 1]
    if rows and _is_header([cell for cell in rows[0] if cell], rows[1:]):
        raise StcError(
            f"{file.path}: no post and comment among the columns {rows[0][:12]}; {NAME_COLUMNS}; "
            f"or give {HEADERLESS[delimiter]} if that line is no header"
        )


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    words = [cell for cell in first if cell[-1] not in "?!.？！。"]
    if any(plain_name(cell) in names.ANY or _ONLY_A_COLUMN_NAME.fullmatch(cell) for cell in words):
        return True
    if not body or not all(map(_COLUMN_NAME.fullmatch, first)):
        return False
    cells = list(chain(*body))
    if len(first) > 2 and all(len(row) == len(first) for row in body):
        has_numbers = any(all(map(_NOT_TEXT.fullmatch, column)) for column in zip(*body, strict=True))
        if has_numbers or max(map(len, cells)) > 1.5 * max(map(len, first)):
            return True
    is_english = "".join(first).isascii() and not {"na", "null", "nan", "none"} & set(map(plain_name, first))
    return is_english and len(body) > 1 and not any("".join(row).isascii() for row in body)


def _are_speakers(cells: list[str]) -> bool:
    """A few short names that take turns. A post repeats too, but in one stretch."""
    distinct, stretches = set(cells), len(list(groupby(cells)))
    are_names = all(len(cell) <= 12 and cell.isalpha() for cell in distinct)
    return are_names and 1 < len(distinct) <= 4 and stretches >= 2 * len(distinct)


def _are_categories(cells: list[str]) -> bool:
    return len(cells) >= ENOUGH_ROWS and 3 * len(set(cells)) <= len(cells) and max(map(len, cells)) <= 16


def _labelled(file: TextFile, place: int, options: ReadOptions) -> Iterator[Records]:
    def dialogues() -> Iterator[list[str]]:
        for number, cells in split_rows(file, "\t"):
            cells = _unpadded(cells)
            label = cells.pop(place)
            try:
                if options.ignore_labels or labels.keeps(label):
                    marked = any(END_OF_UTTERANCE in cell for cell in cells)
                    yield [*chain(*map(split_at_markers, cells[:-1])), without_markers(cells[-1])] if marked else cells
            except RecordError as error:
                raise file.error(number, str(error)) from None

    labels = Labels()
    yield from gather(dialogues(), f"{_EVERY_CELL}; the {'last' if place else 'first'} column is a label")
    labels.report(str(file.path))


def _head_rows(file: TextFile, delimiter: str) -> list[list[str]]:
    rows = list(map(_unpadded, split_head(file.head, delimiter)))
    return rows[:-1] if len(file.head) == HEAD_LINES and len(rows) > 1 else rows  # the last may be cut short


def _unpadded(cells: list[str]) -> list[str]:
    while len(cells) > 2 and not cells[-1]:
        cells = cells[:-1]
    return cells
