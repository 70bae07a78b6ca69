"""Lines of `id<TAB>text`, as in NTCIR's repository and topic files, or the same two columns under a header."""

import re
from collections.abc import Iterator

from indexer.files import TextFile
from indexer.readers import options as names
from indexer.readers.delimited import ID
from indexer.tables import Row, Table, find_table, split_grid, split_rows, split_tabs, tab_blocks

_COLUMNS = {
    "id": (*names.POST_ID, *names.COMMENT_ID, *names.ID),
    "text": (*names.POST, *names.TEXT, *names.COMMENT, "topic", "topic_text"),
}
_AFTER_ID = re.compile(rf'\s*"?{ID.pattern}"?(?: *([,;])|[ \u3000])')


def has_ids(file: TextFile) -> bool:
    """Whether this half of a parallel corpus has ids, and not texts alone."""
    lines = [line for line in file.head if line.strip()]
    tabbed = sum(bool(re.match(r" *[!-~]+ *\t", line)) for line in lines)
    return tabbed > 0.9 * len(lines) or _table(file) is not None


def id_text_rows(file: TextFile) -> Iterator[tuple[int, str, str]]:
    """Line number, id and text."""
    if table := _table(file):
        rows: Iterator[Row] = ((number, [row["id"], row["text"]]) for number, row in table.rows())
    elif (delimiter := _delimiter(file)) == " ":
        rows = ((number, line.strip().split(None, 1)) for number, line in file.lines() if line.strip())
    else:
        return _checked(file, split_rows(file, delimiter), delimiter)
    return _checked(file, rows, "\t")


def id_text_columns(file: TextFile) -> Iterator[list[list[str]]]:
    """The same as ids and texts, a block at a time."""
    if _table(file) or _delimiter(file) != "\t":
        yield from ([[name], [text]] for _, name, text in id_text_rows(file))
        return
    for number, block in tab_blocks(file):
        if grid := split_grid(block, 2):
            yield grid
        else:
            rows = list(_checked(file, split_tabs(number, block), "\t"))
            yield [[row[1] for row in rows], [row[2] for row in rows]]


def _table(file: TextFile) -> Table | None:
    return find_table(file, _COLUMNS)


def _delimiter(file: TextFile) -> str:
    """A tab, unless there is none and every line starts with an id and the same other mark."""
    lines = [line for line in file.head if line.strip(" ,;")]
    if any("\t" in line.strip() for line in lines):
        return "\t"
    marks = {(found[1] or " ") if (found := _AFTER_ID.match(line)) else "\t" for line in lines}
    return marks.pop() if len(marks) == 1 else "\t"


def _checked(file: TextFile, rows: Iterator[Row], delimiter: str) -> Iterator[tuple[int, str, str]]:
    for number, cells in rows:
        name, text = cells[0], delimiter.join(cells[1:]).strip(f"{delimiter}\t " if len(cells) > 2 else "")
        if not text and name.startswith("#"):
            continue
        if not name or (len(cells) == 1 and not ID.fullmatch(name)):
            raise file.error(number, "expected an id, a tab and a text; add the id, or join the line to the one above")
        yield number, name, text
