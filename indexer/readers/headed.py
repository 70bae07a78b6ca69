"""Corpora that are tables under a header."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from indexer.files import TextFile
from indexer.read_options import HEADERLESS, ReadOptions
from indexer.readers.delimited import find_delimiter
from indexer.readers.layout import Layout, find_layout
from indexer.readers.names import is_sentence
from indexer.readers.records import Records
from indexer.readers.structured import RecordReader
from indexer.readers.turns import END_OF_UTTERANCE, RecordError
from indexer.tables import DELIMITERS, MAX_TITLE_LINES, Table, numbered_table, split_head, split_line
from stc_core.progress import log

_Batches = Iterator[tuple[Sequence[int], dict[str, list[str]]]]


def numbered_columns(file: TextFile, options: ReadOptions) -> tuple[Table, Layout] | None:
    """Columns that the user gave by number, unless a header calls them so, as pandas' does."""
    named = options.named_columns
    if not (named and all(map(str.isdecimal, named)) and (delimiter := find_delimiter(file))):
        return None
    rows = split_head(file.head, delimiter)
    if not rows or set(named) <= set(rows[0]):
        return None
    layout = find_layout([str(number) for number in range(1, max(map(len, rows)) + 1)], [], options)
    return (numbered_table(file, delimiter, {name: int(name) - 1 for name in named}), layout) if layout else None


def find_header(file: TextFile, options: ReadOptions) -> tuple[Table, Layout] | None:
    for number, line in enumerate(file.head[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS if line.startswith("|") else f"{DELIMITERS}|":
            header = split_line(line, delimiter)
            if line.count('"') % 2:  # a name that is wrapped in its cell
                header = next(iter(split_head(file.head[number - 1 : number + 9], delimiter)), header)
            end = number + "".join(header).count("\n")
            if len(header) < 2 and not (options.turn_column and delimiter == "\t"):
                continue
            rows = split_head(file.head[end : end + 50], delimiter)
            sample = [dict(zip(header, row + [""] * len(header), strict=False)) for row in rows if row != header]
            try:
                layout = find_layout(header, sample, options)
            except RecordError as error:
                raise file.error(number, str(error)) from None
            if layout and _is_header(file, number, delimiter, layout, options):
                places = {name: header.index(name) for name in layout.columns}
                return Table(file, delimiter, end, header, places), layout
    return None


def _is_header(file: TextFile, number: int, delimiter: str, layout: Layout, options: ReadOptions) -> bool:
    """Only titles stand above a header: lines with fewer cells, or lines set apart from it."""
    if options.format == "table" or options.named_columns:
        return True
    *above, header = (sum(map(bool, split_line(line, delimiter))) for line in file.head[:number])
    rows_above = sum(cells >= header for cells in above)
    if not rows_above or (not above[-1] and rows_above < 3):
        return True
    if any(map(is_sentence, layout.columns)):
        return False
    cure = f"give --format table if it is the header, or {HEADERLESS[delimiter]} if it is a pair"
    raise file.error(number, f"{layout.columns} look like a header, but rows stand above them; {cure}")


def read_headed(table: Table, layout: Layout, options: ReadOptions) -> Iterator[Records]:
    if table.header_line > 1:
        log.info("%s: the header is on line %d; what stands above it is left out", table.file.path, table.header_line)
    batches = _with_posts(table, layout, options.fill_down) if layout.post else table.batches()
    is_plain = replace(layout, post=None, comment=None, post_id=None, comment_id=None) == Layout()
    if is_plain and not any(END_OF_UTTERANCE in line for line in table.file.head):
        return _pairs(table.file, layout, batches)
    rows = (
        (number, dict(zip(columns, cells, strict=True)))
        for numbers, columns in batches
        for number, *cells in zip(numbers, *columns.values(), strict=True)
    )
    return RecordReader(str(table.file.path), options, layout=layout).read(rows)


def _with_posts(table: Table, layout: Layout, fill_down: bool) -> _Batches:
    """An empty post may be missing, or may be how a spreadsheet saves merged cells: only the user knows."""
    post, comment = layout.post or "", layout.comment or ""
    above = dict.fromkeys(filter(None, (post, layout.post_id)), "")
    lacking: list[int] = []
    for numbers, columns in table.batches():
        if fill_down:
            for row, text in enumerate(columns[post]):
                for name in above:
                    above[name] = columns[name][row] = columns[name][row] if text else above[name]
        if not all(columns[post]):
            rows = zip(numbers, columns[post], columns[comment], strict=True)
            lacking += [number for number, text, reply in rows if reply and not text]
        yield numbers, columns
    if lacking:
        lines = ", ".join(map(str, lacking[:10])) + (f" and {len(lacking) - 10:,} more" if lacking[10:] else "")
        cure = "if merged cells left them empty, --fill-down gives each the post above it"
        log.warning(f"{table.file.path}: a comment but no post on line {lines}, so these are left out; {cure}")


def _pairs(file: TextFile, layout: Layout, batches: _Batches) -> Iterator[Records]:
    """Whole columns at a time, which is several times faster than a record at a time."""
    for numbers, columns in batches:
        posts, comments = columns[layout.post or ""], columns[layout.comment or ""]
        ids = [columns[name] if name and any(columns[name]) else None for name in (layout.post_id, layout.comment_id)]
        for given, texts in zip(ids, (posts, comments), strict=True):
            for row, name in enumerate(given) if given and not all(given) else ():
                if not name and posts[row] and comments[row]:
                    raise file.error(numbers[row], f"{texts[row][:20]!r} has no id; fill it in or drop the column")
        yield Records(posts, comments, ids[0], ids[1], reading=str(layout))
