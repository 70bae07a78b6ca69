"""A run: one system's ranked replies to some topics, in memory or as an NTCIR run file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.files import read_lines
from stc.evaluation.items import File, TextLookup, looks_like_id, one_line, some
from stc.evaluation.naming import RUN_NAME, SYSDESC, choose_path
from stc_core.errors import StcError
from stc_core.outputs import marked, write_output
from stc_core.progress import log
from stc_core.protocols import Reply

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

    @staticmethod
    def from_replies(
        name: str,
        description: str,
        replies: Mapping[str, Sequence[Reply]],
        posts: Mapping[str, str] | None = None,
        comment_texts: TextLookup | None = None,
    ) -> Run:
        entries = {}
        for topic, ranked in replies.items():
            distinct: dict[str, Entry] = {}
            for reply in ranked:
                if text := one_line(reply.text):
                    distinct.setdefault(text, Entry(reply.id, text, float(reply.score)))
            entries[topic] = list(distinct.values())[:DEPTH]
        run = Run(name, entries, description, dict(posts or {}), comment_texts)
        if run.unanswered:
            log.warning(f"{name} has no reply for {some(run.unanswered)}")
        return run

    @staticmethod
    def read(path: File, encoding: str = "utf-8") -> Run:
        """Take any file that can be scored. `check_run` applies the organisers' stricter rules."""
        path = Path(path)
        description, names = "", set()
        scores: dict[str, dict[str, float]] = {}
        for number, line in read_lines(path, encoding):
            fields = line.split()
            if not fields:
                continue
            if not scores and fields[0].startswith("<SYSDESC>"):
                description = match[1] if (match := SYSDESC.search(line)) else ""
                continue
            if len(fields) < 6 or not fields[-3].isdecimal() or not _NUMBER.fullmatch(fields[-2]):
                raise StcError(f"{path}, line {number}: not a run's line; write `topic 0 item rank score run-name`")
            item, ranked = " ".join(fields[2:-3]), scores.setdefault(fields[0], {})
            if item in ranked:
                raise StcError(f"{path}, line {number}: {item} stands twice for {fields[0]}; remove the repeat")
            ranked[item] = float(fields[-2])
            names.add(fields[-1])
        if not scores:
            raise StcError(f"{path} holds no replies; write one a line, as `topic 0 item rank score run-name`")
        if len(names) > 1:
            raise StcError(f"{path} mixes the runs {some(sorted(names))}; give each run a file of its own")
        name = names.pop()
        slot = RUN_NAME.fullmatch(name) or RUN_NAME.fullmatch(path.stem)
        generated = slot["kind"] == "G" if slot else not all(looks_like_id(i) for r in scores.values() for i in r)
        entries = {
            topic: [Entry(None, item, s) if generated else Entry(item, None, s) for item, s in ranked.items()][:DEPTH]
            for topic, ranked in scores.items()
        }
        return Run(name, entries, description, path=path)

    @property
    def kind(self) -> Kind:
        generated = any(entry.id is None for ranked in self.entries.values() for entry in ranked)
        return "generation" if generated else "retrieval"

    @property
    def unanswered(self) -> list[str]:
        return [topic for topic, ranked in self.entries.items() if not ranked]

    def with_texts(self, comment_texts: TextLookup | None) -> Run:
        """Fill in the texts of retrieved replies, as far as the look-up holds them."""
        if comment_texts is None:
            return self
        texts = comment_texts(sorted({e.id for ranked in self.entries.values() for e in ranked if e.id and not e.text}))
        entries = {
            topic: [Entry(e.id, e.text or texts.get(e.id or ""), e.score) for e in ranked]
            for topic, ranked in self.entries.items()
        }
        return replace(self, entries=entries)

    def save(self, folder: File, team: str = "stc", name: str | None = None) -> Path:
        """Write `<team>-C-<slot>.txt`, in the system's own slot or a free one. `name` is a slot or a file's name."""
        path = choose_path(Path(folder), team, self.name, self.kind[0].upper(), name)
        slot = RUN_NAME.fullmatch(path.stem)
        as_text = self.kind == "generation" or (slot is not None and slot["kind"] == "G")
        lines = [f"<SYSDESC>{self._sentence()}</SYSDESC>"]
        for topic, ranked in self.entries.items():
            for rank, entry in enumerate(ranked, 1):
                item = entry.text if as_text else entry.id
                if item is None:
                    raise StcError(f"{path}: the text of {entry.id} is unknown; save this run in an R slot")
                for identifier in (topic,) if as_text else (topic, item):
                    if identifier.split() != [identifier]:
                        raise StcError(f"{path}: a run file cannot hold the id {identifier!r}; take its spaces out")
                lines.append(f"{topic} 0 {item} {rank} {entry.score:.6f} {path.stem}")
        return write_output(path, "".join(line + "\n" for line in lines), RUN_FILE)

    def _sentence(self) -> str:
        """Opens with the system's name, by which a later save knows whose file this is."""
        gaps = f"; no reply for {', '.join(self.unanswered)}" if self.unanswered else ""
        return one_line(f"{self.name}: {self.description.rstrip('.') or 'a run'}{gaps}.")
