"""The SQLite file behind the store of judgments: its tables, their migrations, and transactions."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stc_core.errors import StcError

# Script n takes a file from version n to n + 1.
_MIGRATIONS = (
    """
    CREATE TABLE items (
        key TEXT PRIMARY KEY, mode TEXT, topic TEXT, context TEXT, replies TEXT, systems TEXT, swapped INTEGER,
        retired INTEGER DEFAULT 0);
    CREATE TABLE names (key TEXT, name TEXT, PRIMARY KEY (key, name));
    CREATE TABLE judgments (
        number INTEGER PRIMARY KEY, key TEXT NOT NULL, assessor TEXT NOT NULL COLLATE NOCASE, label TEXT,
        time TEXT DEFAULT CURRENT_TIMESTAMP);
    CREATE INDEX by_assessor ON judgments (assessor, key, number);
    CREATE INDEX by_topic ON items (topic);
    CREATE VIEW latest AS
        SELECT * FROM (SELECT key, assessor, label, max(number) AS number FROM judgments GROUP BY assessor, key)
        WHERE label IS NOT NULL
    """,
    """
    CREATE TABLE pools (
        pool INTEGER PRIMARY KEY, digest TEXT UNIQUE, mode TEXT, runs TEXT, withdrawn INTEGER DEFAULT 0,
        time TEXT DEFAULT CURRENT_TIMESTAMP);
    CREATE TABLE members (key TEXT, pool INTEGER, PRIMARY KEY (key, pool));
    INSERT INTO pools (mode, runs, time) SELECT DISTINCT mode, '[]', NULL FROM items ORDER BY mode;
    INSERT INTO members SELECT key, pool FROM items JOIN pools USING (mode);
    CREATE TABLE top_replies (pool INTEGER, run TEXT, replies TEXT, PRIMARY KEY (pool, run));
    CREATE TABLE earlier_qrels (source TEXT, levels TEXT, gains TEXT, models TEXT);
    CREATE TABLE exports (digest TEXT, path TEXT, borrowed TEXT, PRIMARY KEY (digest, path));
    CREATE TABLE models (
        assessor TEXT COLLATE NOCASE, mode TEXT, model TEXT, rubric TEXT, marks TEXT, PRIMARY KEY (assessor, mode));
    CREATE TABLE requests (assessor TEXT COLLATE NOCASE, keys TEXT, PRIMARY KEY (assessor, keys));
    ALTER TABLE judgments ADD COLUMN marks TEXT DEFAULT ''
    """,
)


class Database:
    """Threads and processes may share the file. A read-only one is read through a private copy."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        self.read_only = path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
        if self.read_only:  # both a write-ahead log and a migration need somewhere to write
            self._copy = TemporaryDirectory()
            self._file = Path(self._copy.name) / path.name
            for file in path.parent.glob(f"{path.name}*"):
                shutil.copyfile(file, self._file.with_name(file.name))
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, timeout=30)) as db, db:
                db.execute("PRAGMA synchronous = FULL")
                yield db
        except sqlite3.DatabaseError as error:
            raise StcError(f"{self.path}: {error}; check the disk, or restore the file from a copy") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the block ends."""
        if self.read_only:
            raise StcError(f"{self.path} is read-only; work on a copy of the workspace")
        with self.reading() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _migrate(self) -> None:
        with self.reading() as db:
            if self._version(db) == len(_MIGRATIONS):
                return
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("BEGIN IMMEDIATE")
            for script in _MIGRATIONS[self._version(db) :]:  # asked again, as another process may have been first
                for statement in script.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self, db: sqlite3.Connection) -> int:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(_MIGRATIONS):
            raise StcError(f"{self.path} was written by a newer stc; upgrade to read it")
        return version
