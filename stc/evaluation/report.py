"""`evaluate`: score runs against judgments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from indexer.readers.objects import is_frame
from stc.evaluation.items import File, TextLookup, some
from stc.evaluation.matching import ABSENT, UNJUDGED, Judgments
from stc.evaluation.measures import MEASURES, measure
from stc.evaluation.named_measures import MeasureNames, named_scores, parse_measures
from stc.evaluation.provenance import only_runs
from stc.evaluation.qrels import Qrels, format_gains
from stc.evaluation.runs import DEPTH, Run
from stc.evaluation.scores import Scores
from stc_core.errors import StcError

UNJUDGED_SHARES = {"unjudged@1": 1, "unjudged@10": DEPTH}


class HoldsComments(Protocol):
    def comment_texts(self, ids: Sequence[str]) -> Mapping[str, str]: ...


WorkspaceLike = HoldsComments | File | None


class Report(Scores):
    """`report[run name][measure]` is a mean. It prints as a table."""

    def __init__(
        self,
        qrels: Any,
        runs: Sequence[Any],
        gains: str | Sequence[float] | None = None,
        workspace: WorkspaceLike = None,
        encoding: str = "utf-8",
        measures: MeasureNames = None,
    ) -> None:
        named = parse_measures(measures)
        self.qrels = Qrels.of(qrels, encoding)
        self.gains = self.qrels.scale(gains)
        self.runs, self._comment_texts = load_runs(runs, workspace, encoding)
        if not self.runs:
            raise StcError("there is no run to score; give one or more")
        self.names, self.measures = [run.name for run in self.runs], (*MEASURES, *named)
        judgments = Judgments(self.qrels, self._comment_texts)
        self.topics, self.topics_left_out = self.qrels.scored_topics(), self.qrels.topics_left_out
        for run in self.runs:
            if self.qrels.levels.keys().isdisjoint(run.entries):
                raise StcError(
                    f"{run.path or run.name} shares no topic with {self.qrels.source} ({some(list(run.entries), 1)} "
                    f"against {some(list(self.qrels.levels), 1)}); give the judgments of this run's topics"
                )
        self.levels = np.stack([judgments.levels(run, self.topics) for run in self.runs])  # (runs, topics, ranks)
        self.scores = measure(self.levels, np.array([judgments.ideal(topic) for topic in self.topics]), self.gains)
        if named:
            more = named_scores(named.values(), judgments, self.runs, self.topics)
            self.scores = np.concatenate([self.scores, more], axis=-1)

    @property
    def title(self) -> str:
        return f"{super().title}, gains {format_gains(self.gains)}"

    @cached_property
    def shares(self) -> dict[str, np.ndarray]:
        tops = {name: self.levels[..., :depth] for name, depth in UNJUDGED_SHARES.items()}
        return {
            name: (top == UNJUDGED).sum((1, 2)) / np.maximum((top != ABSENT).sum((1, 2)), 1)
            for name, top in tops.items()
        }

    @cached_property
    def trained_on(self) -> list[list[str]]:
        """For each run, the scored topics whose labels its ranker learned from."""
        return [sorted(set(run.provenance.get("trained_on_topics", ())).intersection(self.topics)) for run in self.runs]

    def aliases(self, row: int) -> Sequence[str]:
        run = self.runs[row]
        return [run.system, *((str(run.path), run.path.name, run.path.stem) if run.path else ())]

    def was_trained_on(self, row: int) -> bool:
        return bool(self.trained_on[row])

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        """What a reader of the means should know."""
        notes = [f"Model-labelled, wholly or in part, by {some(self.qrels.models)}."] if self.qrels.models else []
        if left_out := self.topics_left_out:
            notes.append(f"Topics left out for want of a relevant reply: {len(left_out)} ({some(left_out)}).")
        notes += self.run_notes()
        if thin := [self.names[row] for row in self.order if self.shares["unjudged@1"][row] > 0.1]:
            cure = "Judge them (stc pool, stc judge)" + ("" if self._comment_texts else ", or give -w to match by text")
            notes.append(f"Unjudged replies count as L0, and over 10% of top replies are: {some(thin)}. {cure}.")
        return notes

    def run_notes(self) -> list[str]:
        return [note for row in self.order for note in self.notes_on(row)]

    def notes_on(self, row: int) -> list[str]:
        run, notes = self.runs[row], []
        if seen := self.trained_on[row]:
            notes.append(
                f"{run.name} was trained on {len(seen)} of these {len(self.topics)} topics ({some(seen)}), "
                "so its scores are too high."
            )
        if unknown := [topic for topic in run.entries if topic not in self.qrels.levels]:
            notes.append(f"{run.name}: topics that the qrels lack, not scored: {len(unknown)} ({some(unknown)}).")
        if missing := [self.topics[at] for at in np.flatnonzero(self.levels[row, :, 0] == ABSENT).tolist()]:
            notes.append(f"{run.name}: topics without a reply, scored 0: {len(missing)} ({some(missing)}).")
        return notes


def evaluate(
    qrels: Any,
    *runs: Any,
    measures: MeasureNames = None,
    gains: str | Sequence[float] | None = None,
    workspace: WorkspaceLike = None,
    encoding: str = "utf-8",
) -> Report:
    """Score runs. Qrels and runs are whatever `Qrels.of` and `Run.of` take; runs may come in a list, or a dict by name.

    With a workspace, replies also match judgments by their text.
    """
    return Report(qrels, runs, gains, workspace, encoding, measures)


def text_lookup(workspace: WorkspaceLike) -> TextLookup | None:
    if isinstance(workspace, str | PathLike):
        from indexer.corpus import Corpus
        from indexer.server import connect
        from stc_core.parts import open_part

        part = open_part(Path(workspace).expanduser() / "corpus", f"stc index CORPUS -w {workspace}", verify=True)
        return Corpus(part, connect).comment_texts
    return None if workspace is None else workspace.comment_texts


def load_runs(
    given: Sequence[Any], workspace: WorkspaceLike, encoding: str = "utf-8"
) -> tuple[list[Run], TextLookup | None]:
    """The runs, under distinct names and with the texts that can be found, and the look-up that found them."""
    runs = list(_each_run(given, encoding))
    lookup = text_lookup(workspace) or next((run.comment_texts for run in runs if run.comment_texts), None)
    names = [run.name for run in runs]
    for longer in (
        lambda run, number: f"{run.name} ({run.path.stem})" if run.path and run.path.stem != run.name else run.name,
        lambda run, number: str(run.path or run.name),
        lambda run, number: f"{run.path or run.name} ({number})",
    ):
        uses = Counter(names)
        names = [longer(runs[at], at + 1) if uses[name] > 1 else name for at, name in enumerate(names)]
    return [replace(run, name=name).with_texts(lookup) for run, name in zip(runs, names, strict=True)], lookup


def _each_run(given: Iterable[Any], encoding: str) -> Iterator[Run]:
    for each in only_runs(given):
        if isinstance(each, Mapping) and each and all(map(_is_whole_run, each.values())):
            yield from (Run.of(run, str(name), encoding) for name, run in each.items())
        elif isinstance(each, Iterator | list | tuple | set) and all(map(_is_whole_run, each := list(each))):
            yield from _each_run(each, encoding)
        else:
            yield Run.of(each, encoding=encoding)


def _is_whole_run(value: Any) -> bool:
    """Rather than one row of a run, or one topic's replies."""
    if isinstance(value, Mapping):
        return bool(value) and all(isinstance(inner, Mapping | list | tuple) for inner in value.values())
    if isinstance(value, list):
        return bool(value) and all(isinstance(row, Mapping | tuple) and len(row) > 2 for row in value)
    return isinstance(value, Run | str | PathLike) or is_frame(value)
