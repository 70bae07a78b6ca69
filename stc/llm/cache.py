"""The answers that a model has given, so that a repeated command is free and gives the same result."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from stc_core.errors import StcError


class AnswerCache:
    """Lives in `<workspace>/llm/`. It holds hashes of the requests, not their texts; deleting it loses no label."""

    def __init__(self, workspace: Path) -> None:
        self.path = workspace / "llm" / "answers.sqlite"

    def get(self, request: str, source: str | None) -> str | None:
        """An answer from this source or from a batch file; with None, from anywhere."""
        if not self.path.exists():
            return None
        query = "SELECT text FROM answers WHERE request = ? AND source IN (coalesce(?, source), '') ORDER BY rowid"
        rows = self._execute(query, request, source)
        return rows[0][0] if rows else None

    def put(self, request: str, source: str, text: str) -> None:
        if not os.access(self.path.parents[1], os.W_OK):
            return
        self.path.parent.mkdir(exist_ok=True)
        self._execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", request, source, text)

    def _execute(self, statement: str, *values: str | None) -> list[Any]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS answers (request, source, text, PRIMARY KEY (request, source))")
                return db.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise StcError(f"{self.path}: {error}; check the disk, or delete this cache") from error
