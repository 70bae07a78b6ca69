"""Excel workbooks as tab-separated text, and Parquet files as JSON Lines."""

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stc_core.errors import StcError
from stc_core.extras import require_extra

MAX_WORKBOOK = 2**30  # bytes, unpacked: a sheet is read into memory whole
MAX_CELLS = 50_000_000
_BATCH_ROWS = 2048


def as_text_chunks(path: Path, sheet: str | None = None) -> Iterator[str] | None:
    """None for any other file, and for one that cannot be opened: the reader of text says why."""
    try:
        if not path.is_file():  # a pipe can be read only once
            return None
        with path.open("rb") as file:
            magic = file.read(5)
    except OSError:
        return None
    if magic == b"PAR1\x15":
        return _parquet(path)
    if magic.startswith(b"\xd0\xcf\x11\xe0") or (magic.startswith(b"PK\x03\x04") and _is_workbook(path)):
        return _workbook(path, sheet)
    return None


def cell_text(value: Any) -> str:
    """As it was typed: a spreadsheet, or a column with gaps, keeps 233 as 233.0."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        raise StcError(f"{path} is a damaged or unfinished workbook or zip archive; copy it again") from None
    found = any(member.filename.startswith("xl/") or member.filename == "content.xml" for member in members)
    if found and sum(member.file_size for member in members) > MAX_WORKBOOK:
        raise StcError(f"{path} unpacks to more than the limit of {MAX_WORKBOOK >> 30} GiB; save it as CSV UTF-8")
    return found


def _workbook(path: Path, wanted: str | None) -> Iterator[str]:
    import python_calamine as calamine

    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            shown = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
            if wanted is not None and wanted not in book.sheet_names:
                raise StcError(f"{path} has no sheet {wanted!r}; its sheets are {book.sheet_names}")
            merges = path.suffix.lower() != ".ods"  # calamine cannot tell OpenDocument's
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=merges) for name in ([wanted] if wanted else shown)
            ]
            # Beside a table, a sheet of one column is notes.
            sheets = [each for each in sheets if each.width > 1] or [each for each in sheets if each.width]
            if len(sheets) > 1:
                names = [each.name for each in sheets]
                raise StcError(
                    f"{path} has the sheets {names}; save one alone, or give `stc index` its name as --sheet"
                )
            rows = _sheet_rows(path, sheets[0], merges) if sheets else []
    except calamine.CalamineError as error:
        raise StcError(f"cannot read {path} as a workbook ({error}); save the sheet as CSV UTF-8") from None
    for start in range(0, len(rows), _BATCH_ROWS):
        text = io.StringIO()
        cells = ([cell_text(cell).replace("\t", " ") for cell in row] for row in rows[start : start + _BATCH_ROWS])
        csv.writer(text, delimiter="\t").writerows(cells)
        yield text.getvalue()


def _sheet_rows(path: Path, sheet: Any, merges: bool) -> list[list[Any]]:
    """Row n is the sheet's row n. A cell that is merged downwards stands in each of its rows."""
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
        raise StcError(f"{path} spans more than the limit of {MAX_CELLS:,} cells; save the sheet as CSV UTF-8")
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1] if left <= sheet.end[1] else ():
            row[left] = rows[top][left]
    return [row[sheet.start[1] :] for row in rows]


def _parquet(path: Path) -> Iterator[str]:
    require_extra("formats", "Reading Parquet")
    from arro3.io import read_parquet

    with path.open("rb") as file:
        file.seek(-4, io.SEEK_END)
        if file.read() != b"PAR1":
            raise StcError(f"{path} is an unfinished Parquet file; copy it again")
    try:
        for batch in read_parquet(path, batch_size=_BATCH_ROWS):
            names = [name for name in batch.column_names if not name.startswith("__index_level_")]  # pandas' own
            rows = zip(*(batch[name].to_pylist() for name in names), strict=True)
            records = (dict(zip(names, map(_whole, row), strict=True)) for row in rows)
            yield "".join(json.dumps(record, ensure_ascii=False, default=cell_text) + "\n" for record in records)
    except (KeyboardInterrupt, GeneratorExit, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise StcError(f"cannot read {path} as Parquet ({error}); copy it again, or export it as CSV") from None


def _whole(value: Any) -> Any:
    return cell_text(value) if isinstance(value, float) else value
