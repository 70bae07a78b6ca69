"""Corpora of one pair or dialogue a line: under a header, with none, or with DailyDialog's `__eou__`."""

import re
from collections.abc import Iterator, Sequence

from indexer.files import TextFile
from indexer.readers.options import COMMENT, NAME_COLUMNS, POST
from indexer.readers.records import Records, gather
from indexer.tables import DELIMITERS, Table, plain_name, split_grid, split_line, split_rows, split_tabs, tab_blocks
from stc_core.errors import StcError
from stc_core.progress import log

END_OF_TURN = "__eou__"
ID = re.compile(r"(?=\D*\d)[A-Za-z0-9][A-Za-z0-9_.:-]*")
_COLUMN_NAME = re.compile(r"[A-Za-z_][A-Za-z_ -]*\d?")
_ENOUGH_ROWS = 5  # fewer may look alike by chance, as posts such as 233 do


def read_with_header(table: Table) -> Iterator[Records]:
    if table.header_line > 1:
        log.info("%s: the header is on line %d; what stands above it is left out", table.file.path, table.header_line)
    for batch in table.batches():
        ids = {side: batch[side] for side in ("post_id", "comment_id") if side in batch and any(batch[side])}
        for side, text in (("post_id", "post"), ("comment_id", "comment")):
            if side in ids and not all(ids[side]):
                for row, given in enumerate(ids[side]):
                    if not given and batch["post"][row] and batch["comment"][row]:
                        start = batch[text][row][:20]
                        raise StcError(
                            f"{table.file.path}: the {text} {start!r} has no id; fill it in or drop the column"
                        )
        yield Records(batch["post"], batch["comment"], ids.get("post_id"), ids.get("comment_id"))


def read_eou(file: TextFile) -> Iterator[Records]:
    lines = (line.replace("__eot__", "").strip().removesuffix(END_OF_TURN) for _, line in file.lines())
    return gather([turn.strip() for turn in line.split(END_OF_TURN)] for line in lines if line)


def read_turns(file: TextFile, delimiter: str) -> Iterator[Records]:
    """Every cell is a turn."""
    if delimiter != "\t":
        yield from gather(cells for _, cells in split_rows(file, delimiter))
        return
    for number, block in tab_blocks(file):
        if grid := split_grid(block, 2):
            yield Records(grid[0], grid[1])
        else:
            yield from gather(cells for _, cells in split_tabs(number, block))


def read_without_header(file: TextFile) -> Iterator[Records]:
    """Cells are turns, unless the head shows that some are ids or labels, or names of columns that we do not know."""
    lines = [line for line in file.head if line.strip()]
    delimiter = _delimiter(file, lines)
    rows = [[cell.strip() for cell in line.rstrip().split(delimiter)] for line in lines]
    if delimiter != "\t":
        rows = [split_line(line, delimiter) for line in lines]
    _refuse_unknown_header(file, rows)
    if len(rows) > 1 and all(len(row) > 2 and row[0] in ("0", "1") for row in rows):
        log.info("%s: reading the lines labelled 1 as dialogues", file.path)
        return gather(cells[1:] for _, cells in split_rows(file, delimiter) if cells[0] != "0")
    width = min(map(len, rows))
    ids = [place for place in range(width) if all(ID.fullmatch(row[place]) for row in rows)]
    if ids == [0] and width == 2 and len(rows) >= _ENOUGH_ROWS:
        raise StcError(
            f"{file.path} holds ids and texts, not pairs; give it with its other half as --posts FILE --comments FILE "
            "(or --format tsv if the first column is the posts)"
        )
    if ids == [0, 2] and width == 4:
        header = ["post_id", "post", "comment_id", "comment"]
        return read_with_header(Table(file, delimiter, 0, header, {name: at for at, name in enumerate(header)}))
    if ids and width - len(ids) >= 2 and len(rows) > 1:
        log.info("%s: leaving out column %s, which holds numbers or ids", file.path, ids[0] + 1)
        cells = (cells for _, cells in split_rows(file, delimiter))
        return gather([cell for place, cell in enumerate(row) if place not in ids] for row in cells)
    return read_turns(file, delimiter)


def likeliest_delimiter(lines: Sequence[str], among: str = DELIMITERS) -> str:
    return max(among, key=lambda delimiter: sum(len(split_line(line, delimiter)) > 1 for line in lines))


def _delimiter(file: TextFile, lines: list[str]) -> str:
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"
    delimiter = likeliest_delimiter(lines, ";,")
    rows = [split_line(line, delimiter) for line in lines]
    named_csv = ".csv" in (suffix.lower() for suffix in file.path.suffixes)
    if (named_csv or len(rows) >= _ENOUGH_ROWS) and all(len(row) == 2 for row in rows):
        return delimiter
    if named_csv:
        raise StcError(
            f"{file.path}: no header names a post and a comment column; add one, {NAME_COLUMNS}, "
            "or give --format csv if every cell is a turn"
        )
    _refuse_unknown_header(file, rows)
    raise StcError(
        f"{file.path} has one text a line; if its other half is another file, give both as --posts FILE "
        "--comments FILE; otherwise part post and comment with a tab, or add a header"
    )


def _refuse_unknown_header(file: TextFile, rows: list[list[str]]) -> None:
    at = next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), None)
    if at is None:
        return
    header, body = [cell for cell in rows[at] if cell], rows[at + 1 :]
    known = {plain_name(name) for name in POST + COMMENT if len(name) > 1}
    english_over_chinese = (
        all(_COLUMN_NAME.fullmatch(cell) and " " not in cell for cell in header)
        and len(body) > 1
        and not any("".join(row).isascii() for row in body)
        and not {"na", "null", "nan", "none"} & set(map(plain_name, header))
    )
    if english_over_chinese or any(plain_name(cell) in known for cell in header):
        raise StcError(
            f"{file.path}: no post and comment among the columns {header[:8]}; {NAME_COLUMNS}, "
            "or give --format tsv or csv if that line is no header"
        )
