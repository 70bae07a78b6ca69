"""Tables as people and spreadsheets save them: comma, semicolon or tab, under a header in any case and order."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from indexer.files import MAX_LINE, TextFile
from stc_core.errors import StcError

Columns = Mapping[str, Sequence[str]]  # our name for a column -> the names it goes by, the likeliest first
Row = tuple[int, list[str]]  # a line number and its cells

DELIMITERS = "\t,;"
MAX_TITLE_LINES = 30
BATCH_ROWS = 4096

# A quoted cell may hold tabs or line breaks, but not both: two stray quotes must not swallow the rows between them.
_TAB_CELL = re.compile(r'"((?:[^"\t]|"")*+|(?:[^"\n]|"")*+)"(?=\t|\n|\Z)|[^\t\n]*')
_OPENING_QUOTE = re.compile(r'"(?<![^\t\n]")')


@dataclass(frozen=True)
class Table:
    """The rows under a header. Cells are stripped text; blank rows and repeats of the header are left out."""

    file: TextFile
    delimiter: str
    header_line: int
    header: list[str]
    places: dict[str, int]  # of the columns that were asked for and found

    def __post_init__(self) -> None:
        names = [plain_name(cell) for cell in self.header]
        for place in self.places.values():
            if names.count(names[place]) > 1:
                raise self.file.error(self.header_line, f"two columns are named {self.header[place]!r}; rename one")

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        for number, cells in self._fit(split_rows(self.file, self.delimiter, self.header_line)):
            yield number, {column: cells[place] for column, place in self.places.items()}

    def batches(self) -> Iterator[tuple[Sequence[int], dict[str, list[str]]]]:
        """The same rows as line numbers and columns, some thousands at a time, which is several times faster."""
        if self.delimiter != "\t":
            rows = split_rows(self.file, self.delimiter, self.header_line)
            while batch := list(islice(rows, BATCH_ROWS)):
                yield self._columns(batch)
            return
        for number, block in tab_blocks(self.file, self.header_line):
            grid = split_grid(block, len(self.header))
            if grid is None or self.header[0] in grid[0]:
                yield self._columns(split_tabs(number, block))
            else:
                yield range(number, number + len(grid[0])), {column: grid[at] for column, at in self.places.items()}

    def _columns(self, rows: Iterable[Row]) -> tuple[list[int], dict[str, list[str]]]:
        fitted = list(self._fit(rows))
        columns = {column: [cells[place] for _, cells in fitted] for column, place in self.places.items()}
        return [number for number, _ in fitted], columns

    def _fit(self, rows: Iterable[Row]) -> Iterator[Row]:
        width = len(self.header)
        for number, cells in rows:
            if len(cells) != width:
                if any(cells[width:]):
                    cure = f"put a text that holds {self.delimiter!r} in double quotes"
                    raise self.file.error(number, f"{len(cells)} cells under a header of {width}; {cure}")
                cells = (cells + [""] * width)[:width]
            if cells != self.header:
                yield number, cells


def find_table(file: TextFile, columns: Columns, optional: Collection[str] = ()) -> Table | None:
    """The table under the first header that names every column but the optional ones. None leaves `file` unread."""
    for number, line in enumerate(file.head[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            header = split_line(line, delimiter)
            places = find_columns(header, columns)
            if places and all(column in places or column in optional for column in columns):
                return Table(file, delimiter, number, header, places)
    return None


def numbered_table(file: TextFile, delimiter: str, places: dict[str, int], titles: int = 0) -> Table:
    """Rows with no header, whose columns go by their numbers."""
    width = max(1 + max(places.values()), *map(len, split_head(file.head, delimiter)))
    return Table(file, delimiter, titles, [str(number) for number in range(1, width + 1)], places)


def read_table(path: str | Path, columns: Columns, optional: Collection[str] = (), encoding: str = "utf-8") -> Table:
    table = find_table(TextFile(path, encoding), columns, optional)
    if table is None:
        wanted = ", ".join(names[0] for column, names in columns.items() if column not in optional)
        raise StcError(f"{path}: no header names the columns {wanted}; put one above the rows")
    return table


@lru_cache(4096)
def plain_name(name: str) -> str:
    """`Post ID`, `post_id` and `postId` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def find_columns(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Where each column stands. A cell serves the first column that asks for it."""
    names = [plain_name(cell) for cell in header]
    places: dict[str, int] = {}
    for column, aliases in columns.items():
        found = (names.index(alias) for alias in map(plain_name, aliases) if alias in names)
        place = next((place for place in found if place not in places.values()), None)
        if place is not None:
            places[column] = place
    return places


def pick(record: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
    """A record's values by our names for them."""
    keys = list(record)
    return {column: record[keys[place]] for column, place in find_columns(keys, columns).items()}


def split_line(line: str, delimiter: str) -> list[str]:
    """One line's cells, read leniently: for looking at a file's head."""
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [cell.strip() for cell in line.split(delimiter)]


def split_head(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """The rows that are not blank, read as leniently. A quoted cell may span lines."""
    if delimiter == "\t":
        return [cells for _, cells in split_tabs(0, "\n".join(lines))]
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        rows = [split_line(line, delimiter) for line in lines]
    return [cells for row in rows if any(cells := list(map(str.strip, row)))]


def split_rows(file: TextFile, delimiter: str, skip: int = 0) -> Iterator[Row]:
    """The rows that are not blank, after the first `skip` lines."""
    if delimiter == "\t":
        for number, block in tab_blocks(file, skip):
            yield from split_tabs(number, block)
        return
    lines = (line + "\n" for _, block in file.blocks(skip) for line in block.replace("\r", " ").split("\n"))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skip + 1
    try:
        for raw in reader:
            if any(cells := list(map(str.strip, raw))):
                yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise file.error(number, f'broken CSV ({error}); close the quote, and write a " inside it as ""') from None


def tab_blocks(file: TextFile, skip: int = 0) -> Iterator[tuple[int, str]]:
    """The file's blocks, cut again so that no quoted cell of several lines is parted."""
    held: tuple[int, str] | None = None
    for number, block in file.blocks(skip):
        if held:
            number, block, held = held[0], f"{held[1]}\n{block}", None
        last_tab = block.rfind("\t")
        if '"' in block[last_tab + 1 :] and len(block) - (cut := _row_start(block, last_tab)) < MAX_LINE:
            held = number + block.count("\n", 0, cut), block[cut:]
            block = block[: max(cut - 1, 0)]
        yield number, block
    if held:
        yield held


def _row_start(block: str, place: int) -> int:
    """The start of a line at or before `place` that no quoted cell reaches into."""
    start = block.rfind("\n", 0, max(place, 0)) + 1
    while start and block.count('"', start, block.find("\t", start)) % 2:
        start = block.rfind("\n", 0, max(block.rfind("\t", 0, start), 0)) + 1
    return start


def split_grid(block: str, width: int) -> list[list[str]] | None:
    """The columns of tab-separated lines, if each has `width` cells, none is quoted and no first cell is empty."""
    for quote in _OPENING_QUOTE.finditer(block):
        cell, starts_row = _TAB_CELL.match(block, quote.start()), block[quote.start() - 1 : quote.start()] != "\t"
        if cell and _unquote(cell, starts_row) != cell[0]:
            return None
    marked = block.replace("\n", "\t\n")
    breaks = len(marked) - len(block)
    cells = marked.split("\t")
    if len(cells) != (breaks + 1) * width or "".join(cells[width::width]).count("\n") != breaks:
        return None
    columns = [list(map(str.strip, cells[place::width])) for place in range(width)]
    return columns if all(columns[0]) else None


def split_tabs(number: int, block: str) -> Iterator[Row]:
    """Tab-separated rows. A stray quote is text; only quotes that a spreadsheet would have added are taken off."""
    if block.startswith('"') or '\t"' in block or '\n"' in block:
        rows = _split_quoted_tabs(number, block)
    else:
        rows = enumerate((list(map(str.strip, line.split("\t"))) for line in block.split("\n")), number)
    return (row for row in rows if any(row[1]))


def _split_quoted_tabs(number: int, block: str) -> Iterator[Row]:
    place = 0
    while place <= len(block):
        end = block.find("\n", place) % (len(block) + 1)
        line = block[place:end]
        if '"' not in line or (line[0] == line[-1] == '"' and line.count('"') == 2):
            yield number, list(map(str.strip, line.split("\t")))
        else:
            cells, end = [], place - 1
            while end < place or block.startswith("\t", end):
                cell = _TAB_CELL.match(block, end + 1)
                assert cell
                cells.append(cell)
                end = cell.end()
            all_quoted = all(cell[1] is not None or not cell[0] for cell in cells)
            yield number, [_unquote(cell, all_quoted).strip() for cell in cells]
        number, place = number + block.count("\n", place, end) + 1, end + 1


def _unquote(cell: re.Match[str], always: bool) -> str:
    inner = cell[1]
    if inner is not None and (always or not inner or re.search('[",\t\n]', inner)):
        return inner.replace('""', '"')
    return cell[0]
