"""Corpora of one pair or dialogue a row, with no header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, zip_longest

from indexer.files import HEAD_LINES, TextFile
from indexer.read_options import HEADERLESS, NAME_COLUMNS, ReadOptions
from indexer.readers import names
from indexer.readers.labels import Labels, level_of
from indexer.readers.layout import ENOUGH_ROWS, mostly
from indexer.readers.records import Entry, Records, gather
from indexer.readers.turns import RecordError, split_at_markers, without_markers
from indexer.tables import plain_name, split_grid, split_head, split_rows, split_tabs, tab_blocks
from stc_core.errors import StcError

ID = re.compile(r"(?=\D*\d)[A-Za-z0-9][A-Za-z0-9_.:-]*")
_NOT_TEXT = re.compile(
    rf"{ID.pattern}|(?:[A-Z][a-z][a-z] [A-Z][a-z][a-z] )?[-+]?\d[\d/.:, 年月日万%TZ+-]*([AP]M)?|https?://[!-~]+"
)
_COLUMN_NAME = re.compile(r"[A-Za-z]+(_[A-Za-z]+)*_?\d?|[\u4e00-\u9fff]{2,4}")
_ONLY_A_COLUMN_NAME = re.compile(
    r"([a-z]+(_[a-z]+)+|(\w+ ){0,2}(question|answer|response)s?|[\u4e00-\u9fff]{2}(内容|文本|编号|名称|id|问题|答案))"
    r"(\s*[(（].*)?",
    re.IGNORECASE,
)
_EVERY_CELL = "no header: each cell is a turn, and answers the one before it"


def find_delimiter(file: TextFile) -> str | None:
    """Prose has commas too, so they count only where all rows have as many, or in a file named .csv."""
    lines = [line for line in file.head if line.strip()]
    if 2 * sum("\t" in line.strip(" ") for line in lines) >= len(lines):
        return "\t"
    barred = sum(len(_split_bars(line)) > 1 and line[0] != "|" and '"|"' not in line for line in lines)
    if 10 * barred >= 9 * len(lines):  # but not as in Markdown, or between quoted cells
        return "|"
    delimiter = likeliest_delimiter(file.head)
    widths = list(map(len, head_rows(file, delimiter)))
    is_prose = len(widths) < ENOUGH_ROWS or 2 * sum(f"{delimiter} " in line for line in lines) > len(lines)
    is_table = file.is_named(".csv") or (len(set(widths)) == 1 and not is_prose)
    return delimiter if is_table and max(widths, default=0) > 1 else None


def likeliest_delimiter(lines: Sequence[str]) -> str:
    return max(";,", key=lambda delimiter: sum(len(row) > 1 for row in split_head(lines, delimiter)))


def head_rows(file: TextFile, delimiter: str) -> list[list[str]]:
    rows = list(map(unpadded, split_head(file.head, delimiter)))
    return rows[:-1] if len(file.head) == HEAD_LINES and len(rows) > 1 else rows  # the last may be cut short


def unpadded(cells: list[str], keep: int = 2) -> list[str]:
    """A spreadsheet pads short rows."""
    while len(cells) > keep and not cells[-1]:
        cells = cells[:-1]
    return cells


def read_turns(file: TextFile, delimiter: str) -> Iterator[Records]:
    """Every cell is a turn."""
    if delimiter == "|":
        yield from gather((_split_bars(line) for _, line in file.lines() if line.strip()), _EVERY_CELL)
    elif delimiter != "\t":
        yield from gather((cells for _, cells in split_rows(file, delimiter)), _EVERY_CELL)
    else:
        for number, block in tab_blocks(file):
            if grid := split_grid(block, 2):
                yield Records(grid[0], grid[1], reading=_EVERY_CELL)
            else:
                yield from gather((cells for _, cells in split_tabs(number, block)), _EVERY_CELL)


def _split_bars(line: str) -> list[str]:
    """A bar with no spaces around it parts turns only if it is the line's one bar."""
    turns = line.split("|") if line.count("|") == 1 else f" {line.strip().removesuffix('|')} ".split(" | ")
    return list(map(str.strip, turns))


def read_without_header(file: TextFile, delimiter: str, options: ReadOptions, as_pairs: bool) -> Iterator[Records]:
    """Cells are turns, but for columns of labels, ids, numbers or times."""
    refuse_unknown_header(file, delimiter)
    rows = [row for row in head_rows(file, delimiter) if sum(map(bool, row)) > 1]
    columns, others = columns_of(rows)
    texts = {at: cells for at, cells in enumerate(columns) if cells and at not in others}
    ends = [0, -1, *(at for at in others if at < min(texts, default=0))] if len(rows) > 1 else []
    label = next(
        (at for at in ends if mostly(len(row) > max(at, 2) and level_of(row[at]) in (0, 1) for row in rows)), None
    )
    if rows and (doubt := _doubt(rows, texts, delimiter, label is not None, as_pairs)):
        shown = ", ".join(f"{number} = {cell[:20]!r}" for number, cell in enumerate(max(rows[:5], key=len)[:30], 1))
        raise StcError(
            f"{file.path} has no header, and {doubt} ({shown}); give the columns' numbers as --post-column and "
            f"--comment-column, or as --turn-column if each row is one turn; or give {HEADERLESS[delimiter]} if every "
            "cell is a turn"
        )
    if delimiter != "\t" or (label is None and (not others or len(texts) < 2)):
        return read_turns(file, delimiter)
    if label is None and list(texts) == [1, 3] and all(map(ID.fullmatch, columns[0] + columns[2])):
        padded = (cells + [""] * 3 for _, cells in split_rows(file, delimiter))
        entries = (Entry([row[1], row[3]], row[0], row[2]) for row in padded)
        return gather(entries, "no header: columns 1 to 4 are post id, post, comment id, comment")
    reading = _EVERY_CELL + "".join(f"; column {at + 1} holds no text, and is left out" for at in others if at != label)
    reading += "" if label is None else f"; {'the last column' if label < 0 else f'column {label + 1}'} is a label"
    return gather(_text_cells(file, others, label, options), reading)


def columns_of(rows: list[list[str]]) -> tuple[list[list[str]], list[int]]:
    """Each column's filled cells, and which columns hold no text."""
    columns = [list(filter(None, column)) for column in zip_longest(*rows)]
    enough = min(len(rows), 2 + len(rows) // 5)  # the longest dialogue may end in a 233
    filled = (at for at, cells in enumerate(columns) if len(cells) >= enough)
    return columns, [at for at in filled if mostly(map(_NOT_TEXT.fullmatch, columns[at]))]


def _doubt(rows: list[list[str]], texts: dict[int, list[str]], delimiter: str, labelled: bool, as_pairs: bool) -> str:
    """Why these columns of texts may not be turns. Labelled rows repeat their context, so only the last can tell."""
    wide = sum(len(row) > 2 for row in rows)
    if delimiter != "\t" and wide > (len(rows) // 2 if delimiter == "|" else 0):  # a text may hold a bar
        return "more than two columns"
    if len(texts) < 2 and len(rows) >= ENOUGH_ROWS and not (len(rows[0]) == 2 and "://" in rows[0][1]):
        return "one column of texts, which may be half of a corpus for --posts FILE --comments FILE"
    for at in list(texts)[-1 if labelled else 0 :]:
        if (at == min(texts) and _are_speakers(texts[at])) or (len(texts) > 2 and _are_categories(texts[at])):
            return f"column {at + 1} seems to hold speakers' names or categories"
    if as_pairs and not labelled and len(texts) > 2 and len(set(map(len, rows))) == 1 and len(rows) >= ENOUGH_ROWS:
        return f"{len(texts)} texts in every row, where dialogues would differ in length"
    return ""


def _text_cells(file: TextFile, others: list[int], label: int | None, options: ReadOptions) -> Iterator[list[str]]:
    labels, width = Labels(), max(label or 0, 1) + 1
    for number, cells in split_rows(file, "\t"):
        cells = unpadded(cells + [""] * width, keep=width)
        try:
            if label is not None and not (options.ignore_labels or labels.keeps(cells[label])):
                continue
        except RecordError as error:
            raise file.error(number, str(error)) from None
        turns = [cell for at, cell in enumerate(cells) if at not in others and label not in (at, at - len(cells))]
        yield [*chain(*map(split_at_markers, turns[:-1])), *map(without_markers, turns[-1:])]
    labels.report(str(file.path))


def refuse_unknown_header(file: TextFile, delimiter: str) -> None:
    rows = [row for row in head_rows(file, delimiter) if sum(map(bool, row)) > 1]
    if rows and _is_header([cell for cell in rows[0] if cell], rows[1:]):
        raise StcError(
            f"{file.path}: no post and comment among the columns {rows[0][:30]}; {NAME_COLUMNS}; "
            f"or give {HEADERLESS[delimiter]} if that line is no header"
        )


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """A known name, or bare words that are unlike what stands below them."""
    words = [cell for cell in first if not names.is_sentence(cell)]
    if any(plain_name(cell) in names.ANY or _ONLY_A_COLUMN_NAME.fullmatch(cell) for cell in words):
        return True
    if not body or not all(map(_COLUMN_NAME.fullmatch, first)):
        return False
    if len(first) > 2 and all(len(row) == len(first) for row in body):
        return bool(columns_of(body)[1]) or max(map(len, chain(*body))) > 1.5 * max(map(len, first))
    return "".join(first).isascii() and len(body) > 1 and not any("".join(row).isascii() for row in body)


def _are_categories(cells: list[str]) -> bool:
    return 3 * len(set(cells)) <= len(cells) and max(map(len, cells)) <= 16


def _are_speakers(cells: list[str]) -> bool:
    """A few short names that take turns. A post repeats too, but in one stretch."""
    distinct, stretches = set(cells), len(list(groupby(cells)))
    are_names = all(len(cell) <= 12 and cell.isalpha() for cell in distinct)
    return are_names and 1 < len(distinct) <= 4 and stretches >= 2 * len(distinct)
