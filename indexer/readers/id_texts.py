"""Lines of `id<TAB>text`, as in NTCIR's repository and topic files, and what spreadsheets make of them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from indexer.files import TextFile
from indexer.readers import names
from indexer.readers.delimited import ID, columns_of, head_rows
from indexer.tables import (
    BATCH_ROWS,
    MAX_TITLE_LINES,
    Row,
    find_table,
    numbered_table,
    split_grid,
    split_line,
    split_rows,
    split_tabs,
    tab_blocks,
)

_COLUMNS = {
    "id": (*names.POST_ID, *names.COMMENT_ID, *names.ID),
    "text": (*names.POST, *names.TEXT, *names.CONTEXT, *names.COMMENT, "topic", "topic_text"),
}
_AFTER_ID = re.compile(rf'\s*"?{ID.pattern}"? *([,;])')
_LOOSE_ID = re.compile(r"[!-~]+|\w+[\w-]*\d")


class IdTexts:
    """The head says where ids and texts stand; `rows` or `columns` then reads the file."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.delimiter = file, _delimiter(file.head)
        starts = (split_line(line, self.delimiter) for line in file.head[:MAX_TITLE_LINES])
        self.titles = next((at for at, row in enumerate(starts) if _is_entry(row)), 0)
        rows = head_rows(file, self.delimiter)[sum(bool(line.strip("\t ,;")) for line in file.head[: self.titles]) :]
        self.table = find_table(file, _COLUMNS)
        if not self.table and (places := self._other_places(rows)):
            self.table = numbered_table(file, self.delimiter, places, self.titles)
        entries = sum(len(row) > 1 and bool(_LOOSE_ID.fullmatch(row[0])) for row in rows)
        self.has_ids = bool(self.table) or 2 * entries > len(rows)

    def rows(self) -> Iterator[tuple[int, str, str]]:
        """Line number, id and text."""
        if self.table:
            return self._checked((number, [row["id"], row["text"]]) for number, row in self.table.rows())
        return self._checked(split_rows(self.file, self.delimiter, self.titles))

    def columns(self) -> Iterator[list[list[str]]]:
        """Ids and texts, a block at a time."""
        if self.table or self.delimiter != "\t":
            rows = self.rows()
            while batch := list(islice(rows, BATCH_ROWS)):
                yield _columns(batch)
            return
        for number, block in tab_blocks(self.file, self.titles):
            yield split_grid(block, 2) or _columns(list(self._checked(split_tabs(number, block))))

    def _other_places(self, rows: list[list[str]]) -> dict[str, int] | None:
        """Where the id and the text are, if every row shows that they are not simply the two cells in that order."""
        columns, others = columns_of(rows)
        ids = [at for at in others if len(columns[at]) == len(rows) and all(map(ID.fullmatch, columns[at]))]
        texts = [at for at, cells in enumerate(columns) if at not in others and 2 * len(cells) > len(rows)]
        has_own_commas = self.delimiter != "\t" and len(set(map(len, rows))) > 1
        if len(rows) < 3 or not ids or not texts or (others, texts) == ([0], [1]) or has_own_commas:
            return None
        if sum(at < texts[0] for at in ids) > 1 or any(len(set(columns[at][1:])) > 1 for at in texts[1:]):
            shown, cure = [cell[:20] for cell in rows[0]], "put a header above them that names one `id` and one `text`"
            raise self.file.error(self.titles + 1, f"more than one id or text among the columns {shown}; {cure}")
        return {"id": ids[0], "text": texts[0]}

    def _checked(self, rows: Iterable[Row]) -> Iterator[tuple[int, str, str]]:
        for number, cells in rows:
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
    marks = {found[1] if "\t" not in line.strip() and (found := _AFTER_ID.match(line)) else "\t" for line in lines}
    return marks.pop() if len(marks) == 1 else "\t"
