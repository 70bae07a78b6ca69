"""Lines of `id<TAB>text`, as in NTCIR's repository and topic files, and what spreadsheets make of them."""

import re
from collections.abc import Iterator
from itertools import islice

from indexer.files import TextFile
from indexer.readers import names
from indexer.readers.delimited import ID
from indexer.tables import (
    BATCH_ROWS,
    MAX_TITLE_LINES,
    Row,
    find_table,
    split_grid,
    split_line,
    split_rows,
    split_tabs,
    tab_blocks,
)
from stc_core.progress import log

_COLUMNS = {
    "id": (*names.POST_ID, *names.COMMENT_ID, *names.ID),
    "text": (*names.POST, *names.TEXT, *names.CONTEXT, *names.COMMENT, "topic", "topic_text"),
}
_AFTER_ID = re.compile(rf'\s*"?{ID.pattern}"?(?: *([,;])|[ \u3000])')
_LOOSE_ID = re.compile(r"[!-~]+|\w+[\w-]*\d")


class IdTexts:
    """The head says where ids and texts stand; `rows` or `columns` then reads the file."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.table = find_table(file, _COLUMNS)
        self.delimiter = _delimiter(file.head)
        rows = [self._split(line) for line in file.head]
        self.titles = next((at for at, row in enumerate(rows[:MAX_TITLE_LINES]) if _is_entry(row)), 0)
        rows = [row for row in rows[self.titles :] if any(row)]
        self.places = None if self.table or self.delimiter == " " else self._other_places(rows)
        entries = sum(len(row) > 1 and bool(_LOOSE_ID.fullmatch(row[0])) for row in rows)
        self.has_ids = bool(self.table or self.places) or (self.delimiter != " " and 2 * entries > len(rows))

    def rows(self) -> Iterator[tuple[int, str, str]]:
        """Line number, id and text."""
        rows: Iterator[Row]
        if self.table:
            rows = ((number, [row["id"], row["text"]]) for number, row in self.table.rows())
        elif self.delimiter == " ":
            rows = ((number, self._split(line)) for number, line in self.file.lines() if line.strip())
        else:
            rows = split_rows(self.file, self.delimiter, self.titles)
        return self._checked(rows)

    def columns(self) -> Iterator[list[list[str]]]:
        """Ids and texts, a block at a time."""
        if self.table or self.places or self.delimiter != "\t":
            rows = self.rows()
            while batch := list(islice(rows, BATCH_ROWS)):
                yield _columns(batch)
            return
        for number, block in tab_blocks(self.file, self.titles):
            yield split_grid(block, 2) or _columns(list(self._checked(split_tabs(number, block))))

    def _split(self, line: str) -> list[str]:
        if self.delimiter == " ":
            return line.strip().split(None, 1)
        if self.delimiter == "\t":
            return next(split_tabs(0, line), (0, [""]))[1]
        return split_line(line, self.delimiter) or [""]

    def _other_places(self, rows: list[list[str]]) -> tuple[int, int] | None:
        """Where the id and the text are, if every row shows that they are not simply the two cells in that order."""
        width = min((sum(map(bool, row)) for row in rows), default=0)
        ids = [place for place in range(width) if all(ID.fullmatch(row[place]) for row in rows)]
        texts = [place for place in range(width) if place not in ids]
        if len(rows) < 3 or not ids or not texts or (width == 2 and ids == [0]):
            return None
        if self.delimiter != "\t" and len(set(map(len, rows))) > 1:  # commas of the text's own
            return None
        text = max(texts, key=lambda place: len({row[place] for row in rows}))
        log.info("%s: taking ids from column %d and texts from column %d", self.file.path, ids[0] + 1, text + 1)
        return ids[0], text

    def _checked(self, rows: Iterator[Row]) -> Iterator[tuple[int, str, str]]:
        for number, cells in rows:
            if self.places:
                cells = [cells[place] if place < len(cells) else "" for place in self.places]
            name, text = cells[0], self.delimiter.join(filter(None, cells[1:]))
            if not text and name.startswith(("#", "```")):
                continue
            if not name or (len(cells) == 1 and not ID.fullmatch(name)):
                cure = "add the id, or join the line to the one above"
                raise self.file.error(number, f"expected an id, a tab and a text; {cure}")
            yield number, name, text


def _columns(rows: list[tuple[int, str, str]]) -> list[list[str]]:
    return [[row[1] for row in rows], [row[2] for row in rows]]


def _is_entry(row: list[str]) -> bool:
    """Not a title. An id alone is an entry with an empty text."""
    return sum(map(bool, row)) > 1 or bool(row and ID.fullmatch(row[0]))


def _delimiter(head: list[str]) -> str:
    """A tab, unless there is none and every line starts with an id and the same other mark."""
    lines = [line for line in head if line.strip(" ,;\t")]
    if any("\t" in line.strip() for line in lines):
        return "\t"
    marks = {(found[1] or " ") if (found := _AFTER_ID.match(line)) else "\t" for line in lines}
    return marks.pop() if len(marks) == 1 else "\t"
