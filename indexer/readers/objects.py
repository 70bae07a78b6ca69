"""Data frames, data sets and Python's own collections, as the values that JSON would give.

They are known by their methods, so that none of their libraries is imported.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

from indexer.binary_tables import cell_text
from stc_core.errors import StcError


@dataclass(frozen=True, eq=False)
class InMemory:
    records: Any
    name: str  # for messages

    def values(self) -> Iterator[tuple[int, Any]]:
        """Each record with its number, from 1."""
        for number, row in enumerate(self._rows(), 1):
            is_mixed = isinstance(row, tuple | list) and len(row) > 2 and any(isinstance(cell, int) for cell in row)
            if is_mixed and not hasattr(row, "_asdict"):
                raise StcError(f"{self.name}, record {number}: a number among the turns; give dicts, or texts alone")
            yield number, _plain(row)

    def rows(self) -> Iterator[Any]:
        """Each record, for tables in which a number is no mistake."""
        return map(_plain, self._rows())

    def _rows(self) -> Iterable[Any]:
        records = self.records
        if hasattr(records, "itertuples"):  # pandas
            if not records.columns.is_unique:
                raise StcError(f"{self.name} has two columns of one name; rename one")
            records = records.reset_index() if set(records.index.names) - {None, *records.columns} else records
            rows = records.itertuples(index=False, name=None)
            unnamed = all(isinstance(column, Number) for column in records.columns)
            return rows if unnamed else (dict(zip(records.columns, row, strict=True)) for row in rows)
        if hasattr(records, "iter_rows"):  # polars
            return records.iter_rows(named=True)
        if hasattr(records, "to_batches"):  # Arrow
            return (row for batch in records.to_batches() for row in batch.to_pylist())
        if isinstance(records, Mapping):
            if any(map(is_frame, records.values())):
                raise StcError(
                    f"{self.name} holds the splits {list(records)}; give one, such as [{next(iter(records))!r}]"
                )
            return [records]
        return records


def is_frame(value: Any) -> bool:
    return any(hasattr(type(value), name) for name in ("itertuples", "iter_rows", "column_names"))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return _plain(value.tolist())
    return None if type(value).__name__ in ("NAType", "NaTType") else cell_text(value)
