"""Runs and qrels in TREC's form, written so that trec_eval, ir_measures and ranx find the values that we report."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from indexer.files import TextFile
from stc.evaluation.items import File, TextLookup, looks_like_id, some
from stc.evaluation.matching import Judgments
from stc.evaluation.qrels import Qrels
from stc.evaluation.report import WorkspaceLike, text_lookup
from stc.evaluation.runs import Entry, Run, looks_like_run
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, write_output
from stc_core.progress import log


def _lines_like(name: str, line: str) -> OutputKind:
    return OutputKind(name, lambda path: all(re.fullmatch(line, text) for text in TextFile(path).head[:-1] or [""]))


_TREC_RUN = _lines_like("an exported run", r"\S+ Q0 \S+ \d+ \S+ \S+")
_TREC_QRELS = _lines_like("exported qrels", r"\S+ 0 \S+ \d+")


def export_trec(
    source: Run | Qrels | File,
    path: File,
    workspace: WorkspaceLike = None,
    qrels: Any = None,
    encoding: str = "utf-8",
) -> Path:
    """Export runs and qrels with the same `workspace`, or all without one. `qrels` are a run's judgments."""
    inputs = [given for given in (source, qrels) if isinstance(given, str | PathLike)]
    if isinstance(source, str | PathLike):
        source = (
            Run.read(source, encoding) if looks_like_run(source, encoding) else Qrels.read(source, encoding=encoding)
        )
    lookup = text_lookup(workspace)
    if isinstance(source, Qrels):
        if qrels is not None:
            raise StcError(f"{source.source} holds judgments itself; --qrels goes with a run")
        rows, kind = list(_qrels_rows(source, lookup)), _TREC_QRELS
    elif isinstance(source, Run):
        rows, kind = list(_run_rows(source, lookup, None if qrels is None else Qrels.of(qrels, encoding))), _TREC_RUN
    else:
        raise StcError("export takes a path, a Run or Qrels; make one with stc.Run.of or stc.Qrels.of")
    if spaced := [field for row in rows for field in row if field.split() != [field]]:
        raise StcError(f"TREC's form cannot hold the id {spaced[0]!r}; take its spaces out")
    return write_output(path, "".join(" ".join(row) + "\n" for row in rows), kind, inputs)


def _qrels_rows(qrels: Qrels, lookup: TextLookup | None) -> Iterator[list[str]]:
    judgments = Judgments(qrels, lookup)
    if left_out := qrels.topics_left_out:
        log.warning(f"Left out, as in stc's means, for want of a relevant reply: {len(left_out)} ({some(left_out)})")
    for topic in qrels.scored_topics():
        yield from ([topic, "0", document, str(level)] for document, level in judgments.documents(topic).items())


def _run_rows(run: Run, lookup: TextLookup | None, qrels: Qrels | None) -> Iterator[list[str]]:
    judgments, name = Judgments(qrels or Qrels({}), lookup), "_".join(run.name.split())
    entries = run.with_texts(lookup).entries
    if lookup is None and qrels is None:  # the qrels' ids cannot have become hashes
        entries = {t: [e._replace(text=None) if e.id else e for e in ranked] for t, ranked in entries.items()}
    words = [e.text for ranked in entries.values() for e in ranked if e.id is None and e.text and looks_like_id(e.text)]
    if words and qrels is None:
        log.warning(f"Replies such as {words[0]} look like ids: if the qrels hold them without `text:`, give --qrels")
    for topic, ranked in entries.items():
        for rank, (document, score) in enumerate(zip(judgments.ranking(topic, ranked), _falling(ranked), strict=True)):
            yield [topic, "Q0", document, str(rank + 1), repr(score), name]


def _falling(ranked: Sequence[Entry]) -> list[float]:
    """Other tools sort by score, some in single precision. Scores that would not give our order become a countdown."""
    scores = np.array([entry.score for entry in ranked], float)
    usable = (np.abs(scores) < 1e38).all() and (np.diff(scores.astype(np.float32)) < 0).all()
    return (scores if usable else np.arange(len(ranked), 0.0, -1)).tolist()
