"""Runs side by side: significance, diversity, and how retrieval and generation differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stc.evaluation.diversity import Diversity, diversity
from stc.evaluation.naming import RUN_NAME
from stc.evaluation.report import Report
from stc.evaluation.scores import TestedScores
from stc.evaluation.tables import Cell, Table

KINDS = ("retrieval", "generation", "mixed")


class Analysis(TestedScores, Report):
    @cached_property
    def diversity(self) -> dict[str, Diversity]:
        """For the runs whose texts are known."""
        judged = zip(self.runs, self.levels, strict=True)
        return {run.name: counts for run, levels in judged if (counts := diversity(run, self.topics, levels))}

    @cached_property
    def kinds(self) -> dict[str, dict[str, Any]]:
        """Each kind's best run by nG@1, and the means over its runs."""
        kinds, origins = {}, [run.origin for run in self.runs]
        for kind in KINDS:
            if names := [self.names[row] for row in self.order if origins[row] == kind]:
                counts = [self.diversity[name] for name in names if name in self.diversity]
                averages = np.mean(counts, axis=0).tolist() if len(counts) == len(names) else [None] * 3
                kinds[kind] = {
                    "runs": names,
                    "best": max(names, key=lambda name: self[name]["nG@1"]),
                    **{m: float(np.mean([self[name][m] for name in names])) for m in self.measures},
                    **dict(zip(Diversity._fields, averages, strict=True)),
                }
        return kinds

    @property
    def rivals(self) -> tuple[int, int]:
        """The runs to set against each other first: the best and the baseline, two kinds' best, or the two best."""
        ranked = self.best_first()
        if self.baseline is not None and len(self) > 1:
            return next(row for row in ranked if row != self.baseline), self.baseline
        leaders = [self.row_of(facts["best"]) for facts in self.kinds.values()]
        first, second = [*dict.fromkeys(leaders + ranked), ranked[0]][:2]
        return first, second

    def name_cell(self, row: int) -> Cell:
        """The paper's table says R2 for Us-C-R2, unless another team has an R2 too."""
        cell, run = super().name_cell(row), self.runs[row]
        alone = Counter(other.system for other in self.runs)[run.system] == 1
        short = self.baseline is not None and alone and RUN_NAME.fullmatch(run.name)
        return cell._replace(text=run.system) if short else cell

    def further_tables(self) -> list[Table]:
        tables = [self.diversity_table()] if self.diversity else []
        return [*tables, self.kinds_table()] if len(self.kinds) > 1 else tables

    def diversity_table(self) -> Table:
        rows = [
            [
                run.name,
                f"mixed, {run.generated_share:.1%} generated" if run.origin == "mixed" else run.origin,
                *_counts(self.diversity.get(run.name, [None] * 3)),
            ]
            for run in (self.runs[row] for row in self.order)
        ]
        return Table(
            "Diversity and length of each run's acceptable replies",
            ["run", "kind", "types", "tokens", "mean length"],
            rows,
            2,
        )

    def kinds_table(self) -> Table:
        rows = [
            [
                f"{kind} ({len(row['runs'])})",
                *(f"{row[m]:.4f}" for m in self.measures),
                *_counts([row[field] for field in Diversity._fields]),
                f"{row['best']} ({self[row['best']]['nG@1']:.4f})",
            ]
            for kind, row in self.kinds.items()
        ]
        header = ["kind (runs)", *self.measures, "types", "tokens", "mean length", "best run (its nG@1)"]
        return Table("Means over the runs of each kind", header, rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "diversity": {name: counts._asdict() for name, counts in self.diversity.items()},
            "kinds": self.kinds,
            "topics_left_out": self.topics_left_out,
            "trained_on": {name: seen for name, seen in zip(self, self.trained_on, strict=True) if seen},
            "gains": list(self.gains),
        }


def _counts(values: Sequence[float | None]) -> list[str]:
    specs = (",.0f", ",.0f", ".1f")
    return ["-" if value is None else format(value, spec) for value, spec in zip(values, specs, strict=True)]
