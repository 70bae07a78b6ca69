"""`evaluate`: score runs against judgments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from stc.evaluation.items import File, TextLookup, some
from stc.evaluation.matching import ABSENT, UNJUDGED, Judgments
from stc.evaluation.measures import MEASURES, measure
from stc.evaluation.qrels import Qrels, format_gains
from stc.evaluation.runs import DEPTH, Run
from stc.evaluation.tables import Style, Table, render
from stc_core.errors import StcError

if TYPE_CHECKING:
    from stc.workspace import Workspace

QrelsLike = Qrels | File | Sequence[File]
UNJUDGED_SHARES = {"unjudged@1": 1, "unjudged@10": DEPTH}


class Report(Mapping[str, dict[str, float]]):
    """`report[run name][measure]` is a mean. It prints as a table."""

    def __init__(
        self,
        qrels: QrelsLike,
        runs: Sequence[Run | File],
        gains: str | Sequence[float] | None = None,
        workspace: Workspace | File | None = None,
        encoding: str = "utf-8",
    ) -> None:
        if not runs:
            raise StcError("there is no run to score; give one or more")
        self.qrels = load_qrels(qrels, encoding)
        self.gains = self.qrels.scale(gains)
        self.runs, self._comment_texts = load_runs(runs, workspace, encoding)
        judgments = Judgments(self.qrels, self._comment_texts)
        ideals = {topic: judgments.ideal(topic) for topic in self.qrels.levels}
        self.topics = [topic for topic, ideal in ideals.items() if ideal[0] > 0]
        self.topics_left_out = [topic for topic, ideal in ideals.items() if ideal[0] == 0]
        if not self.topics:
            raise StcError(f"{self.qrels.source}: no topic has a relevant reply, so no mean exists; judge more replies")
        for run in self.runs:
            if ideals.keys().isdisjoint(run.entries):
                raise StcError(
                    f"{run.path or run.name} shares no topic with {self.qrels.source} ({some(list(run.entries), 1)} "
                    f"against {some(list(ideals), 1)}); give the judgments of this run's topics"
                )
        self.levels = np.stack([judgments.levels(run, self.topics) for run in self.runs])  # (runs, topics, ranks)
        ideal_levels = np.array([ideals[topic] for topic in self.topics])
        self.scores = measure(self.levels, ideal_levels, self.gains)  # (runs, topics, measures)

    @cached_property
    def means(self) -> dict[str, dict[str, float]]:
        shares = [
            (top == UNJUDGED).sum((1, 2)) / np.maximum((top != ABSENT).sum((1, 2)), 1)
            for top in (self.levels[..., :depth] for depth in UNJUDGED_SHARES.values())
        ]
        rows = np.column_stack([self.scores.mean(axis=1), *shares]).tolist()
        names = (*MEASURES, *UNJUDGED_SHARES)
        return {run.name: dict(zip(names, row, strict=True)) for run, row in zip(self.runs, rows, strict=True)}

    def per_topic(self) -> dict[str, dict[str, dict[str, float]]]:
        """`[run name][topic][measure]`."""
        return {
            run.name: {t: dict(zip(MEASURES, row, strict=True)) for t, row in zip(self.topics, rows, strict=True)}
            for run, rows in zip(self.runs, self.scores.tolist(), strict=True)
        }

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the means should know."""
        notes = [f"Model-labelled, wholly or in part, by {some(self.qrels.models)}."] if self.qrels.models else []
        if left_out := self.topics_left_out:
            notes.append(f"Topics left out for want of a relevant reply: {len(left_out)} ({some(left_out)}).")
        for run, levels in zip(self.runs, self.levels, strict=True):
            if unknown := [topic for topic in run.entries if topic not in self.qrels.levels]:
                notes.append(f"{run.name}: topics that the qrels lack, not scored: {len(unknown)} ({some(unknown)}).")
            if missing := [self.topics[row] for row in np.flatnonzero(levels[:, 0] == ABSENT)]:
                notes.append(f"{run.name}: topics without a reply, scored 0: {len(missing)} ({some(missing)}).")
        if thin := [name for name, means in self.means.items() if means["unjudged@1"] > 0.1]:
            cure = "Judge them (stc pool, stc judge)" + ("" if self._comment_texts else ", or give -w to match by text")
            notes.append(f"Unjudged replies count as L0, and over 10% of top replies are: {some(thin)}. {cure}.")
        return notes

    def tables(self) -> list[Table]:
        rows = [
            [name, *(f"{means[m]:.4f}" for m in MEASURES), *(f"{means[share]:.1%}" for share in UNJUDGED_SHARES)]
            for name, means in self.means.items()
        ]
        title = f"Means over {len(self.topics)} topics, gains {format_gains(self.gains)}"
        return [Table(title, ["run", *MEASURES, *UNJUDGED_SHARES], rows)]

    def topics_table(self) -> Table:
        rows = [
            [name, topic, *(f"{score:.4f}" for score in scores.values())]
            for name, topics in self.per_topic().items()
            for topic, scores in topics.items()
        ]
        return Table("By topic", ["run", "topic", *MEASURES], rows, 2)

    def render(self, style: Style = "text") -> str:
        return render(self.tables(), self.notes, style)

    def to_markdown(self) -> str:
        return self.render("markdown")

    def to_latex(self) -> str:
        return self.render("latex")

    def to_dict(self) -> dict[str, Any]:
        return self.means

    def __repr__(self) -> str:
        return self.render()

    def __getitem__(self, run_name: str) -> dict[str, float]:
        return self.means[run_name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.means)

    def __len__(self) -> int:
        return len(self.runs)


def evaluate(
    qrels: QrelsLike,
    *runs: Run | File | Sequence[Run | File],
    gains: str | Sequence[float] | None = None,
    workspace: Workspace | File | None = None,
    encoding: str = "utf-8",
) -> Report:
    """Score runs, given as objects or paths. With a workspace, replies also match judgments by their text."""
    flat = [run for given in runs for run in ([given] if isinstance(given, Run | str | PathLike) else given)]
    return Report(qrels, flat, gains, workspace, encoding)


def load_qrels(qrels: QrelsLike, encoding: str = "utf-8") -> Qrels:
    if isinstance(qrels, Qrels):
        return qrels
    return Qrels.read(*([qrels] if isinstance(qrels, str | PathLike) else qrels), encoding=encoding)


def text_lookup(workspace: Workspace | File | None) -> TextLookup | None:
    if isinstance(workspace, str | PathLike):
        import stc

        workspace = stc.open(workspace)
    return None if workspace is None else workspace.comment_texts


def load_runs(
    given: Sequence[Run | File], workspace: Workspace | File | None, encoding: str = "utf-8"
) -> tuple[list[Run], TextLookup | None]:
    """The runs, under distinct names and with the texts that can be found, and the look-up that found them."""
    runs = [run if isinstance(run, Run) else Run.read(run, encoding) for run in given]
    lookup = text_lookup(workspace) or next((run.comment_texts for run in runs if run.comment_texts), None)
    uses = Counter(run.name for run in runs)
    named: dict[str, Run] = {}
    for number, run in enumerate(runs, 1):
        name = str(run.path) if uses[run.name] > 1 and run.path else run.name
        name = f"{name} ({number})" if name in named else name
        named[name] = replace(run, name=name).with_texts(lookup)
    return list(named.values()), lookup
