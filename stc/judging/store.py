"""Pooled items and their judgments, in SQLite. Judgments are only ever added: an undo is one more row."""

import hashlib
import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stc.evaluation.items import File, one_line
from stc_core.errors import StcError

Mode = Literal["graded", "pairwise"]
LABELS: dict[Mode, tuple[str, ...]] = {"graded": ("0", "1", "2"), "pairwise": ("A", "tie", "B")}
MAX_NAME = 64
_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS items (
    key TEXT PRIMARY KEY, mode TEXT, topic TEXT, context TEXT, replies TEXT, systems TEXT, swapped INTEGER,
    retired INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS names (key TEXT, name TEXT, PRIMARY KEY (key, name));
CREATE TABLE IF NOT EXISTS judgments (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL, assessor TEXT NOT NULL COLLATE NOCASE, label TEXT,
    time TEXT DEFAULT CURRENT_TIMESTAMP);
CREATE INDEX IF NOT EXISTS by_assessor ON judgments (assessor, key, number);
CREATE INDEX IF NOT EXISTS by_topic ON items (topic);
CREATE VIEW IF NOT EXISTS latest AS
    SELECT * FROM (SELECT key, assessor, label, max(number) AS number FROM judgments GROUP BY assessor, key)
    WHERE label IS NOT NULL;
PRAGMA user_version = {_VERSION};
"""


def item_key(*identity: object) -> str:
    """Gives nothing away, and opens with a letter so that no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Item:
    """One question for an assessor: a reply to grade, or two to choose between."""

    key: str
    topic: str
    context: tuple[str, ...]
    replies: tuple[str, ...]  # in the order shown
    names: tuple[str, ...] = ()  # graded: what run files call this reply, and so what qrels must
    systems: tuple[str, ...] = ()  # pairwise: the system and its baseline
    swapped: bool = False  # pairwise: the baseline's reply is shown first

    @property
    def mode(self) -> Mode:
        return "graded" if len(self.replies) == 1 else "pairwise"

    @property
    def needs_judging(self) -> bool:
        """Two equal replies are a tie."""
        return len(set(self.replies)) == len(self.replies)


def shuffled(items: Iterable[Item]) -> list[Item]:
    """In the order of their hashes. A post's graded replies stay together, so that it is read once."""
    return sorted(items, key=lambda item: (item_key(item.topic) if item.mode == "graded" else "", item.key))


def assessor_name(name: str) -> str:
    name = one_line(unicodedata.normalize("NFKC", name))
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise StcError(f"an assessor's name has 1 to {MAX_NAME} printable characters; give another")
    return name


class JudgmentStore:
    """Lives in `<workspace>/judgments/`. Threads and processes may share it."""

    def __init__(self, workspace: File, create: bool = True) -> None:
        self.path = Path(workspace) / "judgments" / "judgments.sqlite"
        if not create and not self.path.exists():
            raise StcError(f"{workspace} holds no pool; make one with `stc pool RUN... --topics FILE`, or give -w")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise StcError(f"{self.path} was written by a newer stc; upgrade to read it")
            if version == 0:
                db.executescript(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
                db.execute("PRAGMA synchronous = FULL")
                yield db
        except sqlite3.DatabaseError as error:
            raise StcError(f"{self.path}: {error}; check the disk, or restore the file from a copy") from error

    def add(self, items: Sequence[Item]) -> None:
        """Known items keep their sides. A pair replaces the one that the same systems had for its topic."""
        with self._transaction() as db:
            for item in items:
                context, replies, systems = (
                    json.dumps(texts, ensure_ascii=False) for texts in (item.context, item.replies, item.systems)
                )
                if item.mode == "graded":
                    clash = "SELECT 1 FROM items WHERE topic = ? AND mode = 'graded' AND context != ?"
                    if db.execute(clash, (item.topic, context)).fetchone():
                        raise StcError(
                            f"{self.path} holds another post as topic {item.topic}; give these topics their own ids"
                        )
                else:
                    retire = "UPDATE items SET retired = key != ? WHERE topic = ? AND systems = ?"
                    db.execute(retire, (item.key, item.topic, systems))
                row = (item.key, item.mode, item.topic, context, replies, systems, item.swapped)
                db.execute("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, 0)", row)
                db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", [(item.key, name) for name in item.names])

    def items(self, mode: Mode | None = None, retired: bool = False) -> list[Item]:
        query = """SELECT key, topic, context, replies, systems, swapped,
            (SELECT json_group_array(name) FROM names WHERE names.key = items.key)
            FROM items WHERE mode = coalesce(?, mode) AND retired <= ? ORDER BY rowid"""
        with self._transaction() as db:
            rows = db.execute(query, (mode, retired)).fetchall()
        return [
            Item(key, topic, _texts(context), _texts(replies), _texts(names), _texts(systems), bool(swapped))
            for key, topic, context, replies, systems, swapped, names in rows
        ]

    def record(self, judgments: Iterable[tuple[str, str, str | None]]) -> None:
        """Keep (item key, assessor, label), all or none; on disk when this returns. None withdraws a label."""
        with self._transaction() as db:
            for key, assessor, label in judgments:
                found = db.execute("SELECT mode FROM items WHERE key = ?", (key,)).fetchone()
                if found is None:
                    raise StcError(f"{self.path} has no item {key!r}; use the workspace that the pool was made in")
                if label is not None and label not in LABELS[found[0]]:
                    raise StcError(f"{label!r} is not a {found[0]} label; give one of {', '.join(LABELS[found[0]])}")
                name = assessor_name(assessor)
                known = db.execute("SELECT assessor FROM judgments WHERE assessor = ? LIMIT 1", (name,)).fetchone()
                row = (key, known[0] if known else name, label)  # "mei" is Mei
                db.execute("INSERT INTO judgments (key, assessor, label) VALUES (?, ?, ?)", row)

    def labels(self) -> dict[str, dict[str, str]]:
        """`[item key][assessor]`, as they now stand."""
        labels: dict[str, dict[str, str]] = {}
        with self._transaction() as db:
            for key, assessor, label in db.execute("SELECT key, assessor, label FROM latest"):
                labels.setdefault(key, {})[assessor] = label
        return labels

    def labels_of(self, assessor: str) -> dict[str, str]:
        """By item key, oldest first."""
        query = "SELECT key, label FROM latest WHERE assessor = ? ORDER BY number"
        with self._transaction() as db:
            return dict(db.execute(query, (assessor_name(assessor),)))

    def unjudged(self, items: Iterable[Item], assessor: str | None = None) -> list[Item]:
        """Those that this assessor, or everybody, has yet to judge."""
        judged = self.labels() if assessor is None else self.labels_of(assessor)
        return [item for item in items if item.needs_judging and item.key not in judged]


def _texts(array: str) -> tuple[str, ...]:
    return tuple(json.loads(array))
