"""A run: one system's ranked replies to some topics, in memory or as an NTCIR run file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from indexer.files import read_lines
from stc.evaluation import provenance as sidecar
from stc.evaluation.items import HASH_PREFIX, File, TextLookup, looks_like_id, one_line, some
from stc.evaluation.naming import RUN_NAME, SYSDESC, choose_path, shown_name, system_of
from stc.evaluation.qrels import parse_level
from stc.evaluation.records import data_frame, read_records
from stc_core.errors import StcError
from stc_core.outputs import check_output, marked, write_output
from stc_core.progress import log
from stc_core.protocols import Reply

if TYPE_CHECKING:
    import pandas

DEPTH = 10  # the task takes ten replies a topic
Kind = Literal["retrieval", "generation"]
RUN_FILE = marked("a run file", b"<SYSDESC>")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)


class Entry(NamedTuple):
    """A retrieved reply has an id and a generated one a text. Either may know the other."""

    id: str | None
    text: str | None
    score: float = 0.0


@dataclass(frozen=True)
class Run:
    name: str
    entries: Mapping[str, Sequence[Entry]] = field(repr=False)  # by topic, best first
    description: str = ""
    posts: Mapping[str, str] = field(default_factory=dict, repr=False)
    comment_texts: TextLookup | None = field(default=None, repr=False, compare=False)
    path: Path | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @staticmethod
    def from_replies(
        name: str,
        description: str,
        replies: Mapping[str, Iterable[Reply | tuple[str, float] | str]],
        posts: Mapping[str, str] | None = None,
        comment_texts: TextLookup | None = None,
    ) -> Run:
        """Each topic's ten distinct replies with the highest scores. Equal scores, and bare texts, keep their order."""
        entries = {}
        for topic, given in replies.items():
            distinct: dict[str | None, Entry] = {}
            for entry in sorted(map(_entry, given), key=_falling_score):
                if entry.text:
                    distinct.setdefault(entry.text, entry)
            entries[str(topic)] = list(distinct.values())[:DEPTH]
        run = Run(name, entries, description, dict(posts or {}), comment_texts)
        if run.unanswered:
            log.warning(f"{name} has no reply for {some(run.unanswered)}")
        return run

    @staticmethod
    def of(source: Any, name: str | None = None, encoding: str = "utf-8") -> Run:
        """From a path, a data frame, a dataset, a list of rows, `{topic: {reply: score}}` or `{topic: [reply]}`."""
        if isinstance(source, Run | str | PathLike):
            run = source if isinstance(source, Run) else Run.read(source, encoding)
            return replace(run, name=name) if name else run
        name = name or "run"
        rows = read_records(source, name, "score", {"score": ("score",), "rank": ("rank",)})
        as_ids = all(looks_like_id(row["item"]) for row in rows if "item" in row)
        ranks: dict[str, dict[str, tuple[float, Entry]]] = {}
        for number, row in enumerate(rows, 1):
            if "item" in row:
                row.setdefault("id" if as_ids else "text", row["item"])
            ranked, text = ranks.setdefault(row["topic"], {}), one_line(row["text"]) if "text" in row else None
            if (item := row.get("id") or text or "") in ranked:
                raise StcError(f"{name}, row {number}: {item} stands twice for {row['topic']}; remove the repeat")
            try:
                rank = float(row.get("rank", 0 if "score" in row else number))
                ranked[item] = rank, Entry(row.get("id"), text, float(row.get("score", 0)))
            except (TypeError, ValueError):
                raise StcError(f"{name}, row {number}: a rank and a score must be numbers") from None
        return Run(name, _in_rank_order(ranks, name))

    @staticmethod
    def read(path: File, encoding: str = "utf-8") -> Run:
        """Take any file that can be scored. `check_run` applies the organisers' stricter rules."""
        path = Path(path)
        description, names, lines = "", set(), []
        ranks: dict[str, dict[str, tuple[float, Entry]]] = {}
        for number, line in read_lines(path, encoding):
            lines.append(line)
            fields = line.split()
            if not fields:
                continue
            if fields[0].startswith("<SYSDESC>") and not ranks:
                description = match[1] if (match := SYSDESC.search(line)) else ""
                continue
            if not _is_run_line(fields):
                raise StcError(f"{path}, line {number}: not a run's line; write `topic 0 item rank score run-name`")
            item, ranked = " ".join(fields[2:-3]), ranks.setdefault(fields[0], {})
            if item in ranked:
                raise StcError(f"{path}, line {number}: {item} stands twice for {fields[0]}; remove the repeat")
            ranked[item] = float(fields[-3]), Entry(item, None, float(fields[-2]))
            names.add(fields[-1])
        if not ranks:
            raise StcError(f"{path} holds no replies; write one a line, as `topic 0 item rank score run-name`")
        if len(names) > 1:
            raise StcError(f"{path} mixes the runs {some(sorted(names))}; give each run a file of its own")
        name, entries = names.pop(), _in_rank_order(ranks, str(path))
        slot = RUN_NAME.fullmatch(name) or RUN_NAME.fullmatch(path.stem)
        items = [item for ranked in ranks.values() for item in ranked]
        exported = any(item.startswith(HASH_PREFIX) for item in items)
        if not exported and (slot["kind"] == "G" if slot else not all(map(looks_like_id, items))):
            entries = {topic: [Entry(None, e.id, e.score) for e in ranked] for topic, ranked in entries.items()}
        facts = sidecar.read_provenance(path, sidecar.digest(lines))
        if "system" not in facts and (system := system_of(description)):
            facts = {"system": system}
        return Run(shown_name(name, facts.get("system")), entries, description, path=path, provenance=facts)

    @property
    def system(self) -> str:
        return self.provenance.get("system", self.name)

    @property
    def kind(self) -> Kind:
        """The form of its file: one generated reply makes a generation run."""
        generated = any(entry.id is None for ranked in self.entries.values() for entry in ranked)
        return "generation" if generated else "retrieval"

    @property
    def generated_share(self) -> float:
        """A generation run's file does not say which replies were retrieved, but its provenance does."""
        generated = [entry.id is None for ranked in self.entries.values() for entry in ranked]
        return self.provenance.get("generated_share", sum(generated) / max(len(generated), 1))

    @property
    def origin(self) -> str:
        return {0.0: "retrieval", 1.0: "generation"}.get(self.generated_share, "mixed")

    @property
    def unanswered(self) -> list[str]:
        return [topic for topic, ranked in self.entries.items() if not ranked]

    def with_texts(self, comment_texts: TextLookup | None) -> Run:
        """Fill in the texts of retrieved replies, as far as the look-up holds them."""
        if comment_texts is None:
            return self
        ids = sorted({e.id for ranked in self.entries.values() for e in ranked if e.id and not e.text})
        if not ids:
            return self
        texts = comment_texts(ids)
        entries = {
            topic: [Entry(e.id, e.text or texts.get(e.id or ""), e.score) for e in ranked]
            for topic, ranked in self.entries.items()
        }
        return replace(self, entries=entries)

    def to_frame(self) -> pandas.DataFrame:
        return data_frame(
            {"topic": topic, "rank": rank, "comment_id": entry.id, "reply": entry.text, "score": entry.score}
            for topic, ranked in self.entries.items()
            for rank, entry in enumerate(ranked, 1)
        )

    def save(self, folder: File, team: str = "stc", name: str | None = None) -> Path:
        """Write `<team>-C-<slot>.txt`, in the system's own slot or a free one. `name` is a slot or a file's name."""
        path = check_output(choose_path(Path(folder), team, self.name, self.kind[0].upper(), name), RUN_FILE)
        slot = RUN_NAME.fullmatch(path.stem)
        as_text = self.kind == "generation" or (slot is not None and slot["kind"] == "G")
        lines = [f"<SYSDESC>{self._sentence()}</SYSDESC>"]
        for topic, ranked in self.entries.items():
            for rank, entry in enumerate(ranked[:DEPTH], 1):
                item = entry.text if as_text else entry.id
                if item is None:
                    raise StcError(f"{path}: the text of {entry.id} is unknown; save this run in an R slot")
                for identifier in (topic,) if as_text else (topic, item):
                    if identifier.split() != [identifier]:
                        raise StcError(f"{path}: a run file cannot hold the id {identifier!r}; take its spaces out")
                lines.append(f"{topic} 0 {item} {rank} {entry.score:.6f} {path.stem}")
        content = "".join(line + "\n" for line in lines).encode()
        sidecar.keep_earlier(path, content)
        write_output(path, content, RUN_FILE)
        facts = {**self.provenance, "system": self.name, "generated_share": self.generated_share}
        sidecar.write_provenance(path, sidecar.digest(lines), facts)
        return path

    def _sentence(self) -> str:
        """Opens with the system's name, by which a later save knows whose file this is."""
        gaps = f"; no reply for {', '.join(self.unanswered)}" if self.unanswered else ""
        return one_line(f"{self.name}: {self.description.rstrip('.') or 'a run'}{gaps}.")


def looks_like_run(path: File, encoding: str = "utf-8") -> bool:
    """Rather than like qrels."""
    fields = next((line.split() for _, line in read_lines(Path(path), encoding) if line.strip()), [""])
    return fields[0].startswith("<SYSDESC>") or (_is_run_line(fields) and parse_level(fields[-1]) is None)


def _is_run_line(fields: Sequence[str]) -> bool:
    return len(fields) >= 6 and fields[-3].removesuffix(".0").isdecimal() and _NUMBER.fullmatch(fields[-2]) is not None


def _entry(reply: Reply | tuple[str, float] | str) -> Entry:
    if isinstance(reply, str):
        return Entry(None, one_line(reply))
    if hasattr(reply, "score"):
        return Entry(reply.id, one_line(reply.text), float(reply.score))  # type: ignore[union-attr]
    return Entry(None, one_line(reply[0]), float(reply[1]))


def _falling_score(entry: Entry) -> float:
    return math.inf if math.isnan(entry.score) else -entry.score


def _in_rank_order(ranks: Mapping[str, Mapping[str, tuple[float, Entry]]], source: str) -> dict[str, list[Entry]]:
    """Ranks decide, then scores, then the items from last to first as in trec_eval: never the order of the lines."""
    entries = {}
    for topic, ranked in ranks.items():
        by_item = [ranked[item] for item in sorted(ranked, reverse=True)]
        entries[topic] = [entry for _, entry in sorted(by_item, key=lambda each: (each[0], _falling_score(each[1])))]
    if rising := [topic for topic, ranked in entries.items() if any(a.score < b.score for a, b in pairwise(ranked))]:
        log.warning(f"{source}: ranks and scores contradict each other for {some(rising)}; the ranks decide")
    return entries
