"""Pools and their judgments. Judgments are only ever added: a correction or an undo is one more row."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stc.evaluation.items import File, some
from stc.evaluation.qrels import Qrels
from stc.judging.database import Database
from stc.judging.items import Item, assessor_name, item_key
from stc.llm.rubric import LABELS, Mode, Rubric
from stc_core.errors import StcError

# By topic: the key of a run's top reply, or its level where that was known without judging.
TopReplies = Mapping[str, str | int]
_IS_POOLED = "NOT retired AND key IN (SELECT key FROM members JOIN pools USING (pool) WHERE NOT withdrawn)"


class Judgment(NamedTuple):
    key: str
    assessor: str
    label: str | None  # None withdraws the assessor's label
    marks: tuple[str, ...] = ()


class JudgmentStore:
    """Lives in `<workspace>/judgments/`. Threads and processes may share it."""

    def __init__(self, workspace: File, create: bool = True) -> None:
        self.path = Path(workspace) / "judgments" / "judgments.sqlite"
        if not create and not self.path.exists():
            raise StcError(f"{workspace} holds no pool; make one with `stc pool RUN... --topics FILE`, or give -w")
        self._db = Database(self.path)

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._db.reading() as db:
            return db.execute(query, values).fetchall()

    # Pools

    def add_pool(
        self, mode: Mode, items: Sequence[Item], runs: Mapping[str, TopReplies], earlier: Qrels | None = None
    ) -> None:
        """Pooling the same again is the same pool. `earlier` is kept, because the pool leaves out what it covers."""
        digest = item_key(sorted(item.key for item in items), sorted(runs.items()))
        with self._db.writing() as db:
            (pool,) = db.execute(
                "INSERT INTO pools (digest, mode, runs) VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET withdrawn = 0 RETURNING pool",
                (digest, mode, _json(list(runs))),
            ).fetchone()
            for item in items:
                self._add_item(db, item)
            db.executemany("INSERT OR IGNORE INTO members VALUES (?, ?)", [(item.key, pool) for item in items])
            tops = [(pool, run, _json(replies)) for run, replies in runs.items() if replies]
            db.executemany("INSERT OR REPLACE INTO top_replies VALUES (?, ?, ?)", tops)
            if earlier:
                row = (earlier.source, _json(earlier.levels), _json(earlier.gains), _json(earlier.models))
                db.execute("DELETE FROM earlier_qrels WHERE levels = ?", row[1:2])
                db.execute("INSERT INTO earlier_qrels VALUES (?, ?, ?, ?)", row)

    def _add_item(self, db: sqlite3.Connection, item: Item) -> None:
        """Known items keep their sides. A pair replaces the one that the same systems had for its topic."""
        context, replies, systems = map(_json, (item.context, item.replies, item.systems))
        if item.mode == "graded":
            clash = "SELECT 1 FROM items WHERE topic = ? AND mode = 'graded' AND context != ?"
            if db.execute(clash, (item.topic, context)).fetchone():
                raise StcError(f"{self.path} holds another post as topic {item.topic}; give these topics their own ids")
        else:
            retire = "UPDATE items SET retired = key != ? WHERE topic = ? AND systems = ?"
            db.execute(retire, (item.key, item.topic, systems))
        row = (item.key, item.mode, item.topic, context, replies, systems, item.swapped)
        db.execute("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, 0)", row)
        db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", [(item.key, name) for name in item.names])

    def pools(self) -> list[dict[str, Any]]:
        rows = self._select(
            """SELECT pool, mode, runs, time, withdrawn, count(key), count(key IN (SELECT key FROM latest) OR NULL)
            FROM pools LEFT JOIN members USING (pool) GROUP BY pool"""
        )
        names = ("pool", "mode", "runs", "time", "withdrawn", "items", "judged")
        pools = [dict(zip(names, row, strict=True)) for row in rows]
        return [{**pool, "runs": json.loads(pool["runs"]), "withdrawn": bool(pool["withdrawn"])} for pool in pools]

    def withdraw(self, pools: Sequence[int]) -> None:
        """Nobody is asked about these pools' items any more, unless another pool holds them. Their labels stay."""
        with self._db.writing() as db:
            for pool in pools:
                if not db.execute("UPDATE pools SET withdrawn = 1 WHERE pool = ?", (str(pool),)).rowcount:
                    raise StcError(f"{self.path} has no pool {pool}; `stc pool --list` shows their numbers")

    def items(self, mode: Mode | None = None, everything: bool = False) -> list[Item]:
        """The pooled items; with `everything`, also those that were withdrawn or replaced."""
        return self._items(f"mode = coalesce(?, mode) AND (? OR {_IS_POOLED})", mode, everything)

    def counted_items(self, mode: Mode) -> list[Item]:
        """The items that results rest on: the pooled ones, and those that were judged before being withdrawn."""
        return self._items(f"mode = ? AND NOT retired AND (key IN (SELECT key FROM latest) OR {_IS_POOLED})", mode)

    def _items(self, condition: str, *values: object) -> list[Item]:
        query = f"""SELECT key, topic, context, replies, systems, swapped,
            (SELECT json_group_array(name) FROM names WHERE names.key = items.key)
            FROM items WHERE {condition} ORDER BY rowid"""
        return [
            Item(key, topic, _tuple(context), _tuple(replies), _tuple(names), _tuple(systems), bool(swapped))
            for key, topic, context, replies, systems, swapped, names in self._select(query, *values)
        ]

    def revision(self) -> list[Any]:
        """Changes whenever `items` may have."""
        return self._select(
            "SELECT pool, withdrawn FROM pools UNION ALL SELECT total(rowid), count(*) FROM items WHERE retired"
        )

    def top_replies(self) -> list[tuple[str, TopReplies]]:
        """Each graded run's name and top replies, oldest first."""
        query = "SELECT run, replies FROM top_replies JOIN pools USING (pool) WHERE NOT withdrawn"
        return [(run, json.loads(replies)) for run, replies in self._select(f"{query} ORDER BY top_replies.rowid")]

    def earlier_qrels(self) -> list[Qrels]:
        """What pools were told is judged already, oldest first."""
        return [
            Qrels(json.loads(levels), _tuple(gains) or None, source, _tuple(models))
            for source, levels, gains, models in self._select("SELECT * FROM earlier_qrels ORDER BY rowid")
        ]

    # Judgments

    def record(self, judgments: Iterable[Judgment | tuple[str, str, str | None]], by_model: bool = False) -> None:
        """Keep all or none; on disk when this returns."""
        with self._db.writing() as db:
            models = {name for (name,) in db.execute("SELECT assessor FROM models")}
            for key, assessor, label, marks in (Judgment(*judgment) for judgment in judgments):
                found = db.execute("SELECT mode FROM items WHERE key = ?", (key,)).fetchone()
                if found is None:
                    raise StcError(f"{self.path} has no item {key!r}; use the workspace that the pool was made in")
                if label is not None and label not in LABELS[found[0]]:
                    raise StcError(f"{label!r} is not a {found[0]} label; give one of {', '.join(LABELS[found[0]])}")
                if (name := _known_name(db, assessor)) in models and not by_model:
                    raise StcError(f"{name} is a language model's name here; judge under another")
                row = (key, name, label, " ".join(marks))
                db.execute("INSERT INTO judgments (key, assessor, label, marks) VALUES (?, ?, ?, ?)", row)

    def name_of(self, assessor: str) -> str:
        """The spelling under which this assessor is known: "émile" is Émile."""
        with self._db.reading() as db:
            return _known_name(db, assessor)

    def labels(self) -> dict[str, dict[str, str]]:
        """`[item key][assessor]`, as they now stand."""
        labels: dict[str, dict[str, str]] = {}
        for key, assessor, label in self._select("SELECT key, assessor, label FROM latest"):
            labels.setdefault(key, {})[assessor] = label
        return labels

    def labels_of(self, assessor: str) -> dict[str, str]:
        """By item key, oldest first."""
        query = "SELECT key, label FROM latest WHERE assessor = ? ORDER BY number"
        return dict(self._select(query, self.name_of(assessor)))

    def unjudged(self, items: Iterable[Item], assessor: str | None = None) -> list[Item]:
        """Those that this assessor has yet to judge, or that no person has."""
        if assessor is None:
            models = self.models()
            judged = {key for key, given in self.labels().items() if given.keys() - models}
        else:
            judged = set(self.labels_of(assessor))
        return [item for item in items if item.needs_judging and item.key not in judged]

    # Language models as assessors

    def admit_model(self, assessor: str, model: str, rubric: Rubric) -> str:
        """Mark the name as a model's, and return its spelling. One name stands for one model under one rubric."""
        with self._db.writing() as db:
            name = _known_name(db, assessor)
            query = "SELECT DISTINCT mode FROM judgments JOIN items USING (key) WHERE assessor = ?"
            for (mode,) in db.execute(query, (name,)).fetchall():
                query = "SELECT model, rubric FROM models WHERE assessor = ? AND mode = ?"
                before = db.execute(query, (name, mode)).fetchone()
                if before is None or before[0] != model or (mode == rubric.mode and before[1] != rubric.text):
                    whose = "a person's labels" if before is None else "labels by another model or rubric"
                    raise StcError(f"{name} already stands for {whose}; record these under another --assessor NAME")
            row = (name, rubric.mode, model, rubric.text, " ".join(rubric.marks))
            db.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?, ?)", row)
        return name

    def models(self) -> set[str]:
        """The assessors that are language models."""
        return {name for (name,) in self._select("SELECT assessor FROM models")}

    def marks(self) -> dict[str, dict[str, set[str]]]:
        """`[assessor][mark]`: the keys of the replies so marked, for each mark of that assessor's rubric."""
        rubrics = self._select("SELECT assessor, marks FROM models WHERE mode = 'graded'")
        marked: dict[str, dict[str, set[str]]] = {name: {m: set() for m in marks.split()} for name, marks in rubrics}
        query = "SELECT key, assessor, marks FROM judgments WHERE marks != '' AND number IN (SELECT number FROM latest)"
        for key, assessor, marks in self._select(query):
            for mark in marks.split():
                marked[assessor][mark].add(key)
        return marked

    def requests(self, assessor: str) -> list[tuple[str, ...]]:
        """The keys of the items that were put to this model together, oldest first."""
        query = "SELECT keys FROM requests WHERE assessor = ? ORDER BY rowid"
        return [_tuple(keys) for (keys,) in self._select(query, assessor)]

    def note_requests(self, assessor: str, requests: Iterable[Sequence[str]]) -> None:
        with self._db.writing() as db:
            db.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?)", [(assessor, _json(r)) for r in requests])

    # Exports

    def note_export(self, digest: str, path: str, borrowed: Qrels) -> None:
        """`borrowed` is what the file holds that this store could not write again."""
        if not self._db.read_only:
            with self._db.writing() as db:
                db.execute("INSERT OR REPLACE INTO exports VALUES (?, ?, ?)", (digest, path, _json(borrowed.levels)))

    def find_export(self, digest: str) -> Qrels | None:
        """What the export with this digest borrowed; None if there was no such export."""
        rows = self._select("SELECT borrowed FROM exports WHERE digest = ?", digest)
        return Qrels(json.loads(rows[0][0])) if rows else None

    def has_exported_to(self, path: str) -> bool:
        return bool(self._select("SELECT 1 FROM exports WHERE path = ?", path))

    def chosen(self, assessors: Sequence[str]) -> list[str]:
        """These assessors' own spellings. Each must have judged something."""
        known = sorted(name for (name,) in self._select("SELECT DISTINCT assessor FROM latest"))
        names = list(dict.fromkeys(map(self.name_of, assessors)))
        if unknown := [name for name in names if name not in known]:
            raise StcError(f"{some(unknown)} has judged nothing here; the assessors are: {some(known, 20) or 'none'}")
        return names


def _known_name(db: sqlite3.Connection, assessor: str) -> str:
    """An exact match comes first: version 1 let `Émile` and `émile` be two people, and they stay two."""
    name = assessor_name(assessor)
    if exact := db.execute("SELECT assessor FROM judgments WHERE assessor = ? LIMIT 1", (name,)).fetchone():
        return exact[0]
    known = db.execute("SELECT assessor FROM judgments UNION SELECT assessor FROM models").fetchall()
    return next((other for (other,) in known if other.casefold() == name.casefold()), name)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _tuple(array: str) -> tuple[Any, ...]:
    return tuple(json.loads(array) or ())
