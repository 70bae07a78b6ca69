"""`compare`: which differences between runs are more than chance, and how retrieval and generation differ."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stc.evaluation import significance
from stc.evaluation.diversity import Diversity, diversity
from stc.evaluation.items import File
from stc.evaluation.measures import MEASURES
from stc.evaluation.report import QrelsLike, Report
from stc.evaluation.runs import Run
from stc.evaluation.tables import Table
from stc_core.errors import StcError

if TYPE_CHECKING:
    from stc.workspace import Workspace

ALPHA = 0.05
MAX_TRIALS = 1_000_000
_MAX_RUNS_PAIRED = 6  # with more, a row for each pair is too long to read


class Comparison(Report):
    """A report with the randomised Tukey HSD test. Its matrices are (runs, runs, measures)."""

    def __init__(self, *args: Any, trials: int, seed: int, **options: Any) -> None:
        if not 1 <= trials <= MAX_TRIALS:
            raise StcError(f"{trials} trials: give a number from 1 to {MAX_TRIALS:,}")
        super().__init__(*args, **options)
        self.trials = trials
        self.differences = significance.differences(self.scores)
        self.p_values = significance.tukey_p_values(self.scores, trials, seed)
        self.effect_sizes = significance.effect_sizes(self.scores)

    @cached_property
    def intervals(self) -> np.ndarray:
        return significance.confidence_intervals(self.scores)

    @cached_property
    def pairs(self) -> list[dict[str, Any]]:
        """The difference and the effect size are a's minus b's."""
        names = list(self)
        gaps, p_values, effects = self.differences.tolist(), self.p_values.tolist(), self.effect_sizes.tolist()
        return [
            {
                "a": names[a],
                "b": names[b],
                "measure": measure,
                "difference": gaps[a][b][m],
                "p": p_values[a][b][m],
                "effect_size": None if math.isnan(effects[a][b][m]) else effects[a][b][m],
            }
            for m, measure in enumerate(MEASURES)
            for a, b in combinations(range(len(names)), 2)
        ]

    @cached_property
    def diversity(self) -> dict[str, Diversity]:
        """For the runs whose texts are known."""
        return {run.name: counts for run in self.runs if (counts := diversity(run))}

    @cached_property
    def kinds(self) -> dict[str, dict[str, Any]]:
        """Retrieval beside generation: each kind's best run by nG@1, and the means over its runs."""
        kinds = {}
        for kind in ("retrieval", "generation"):
            if names := [run.name for run in self.runs if run.kind == kind]:
                counts = [self.diversity[name] for name in names if name in self.diversity]
                averages = np.mean(counts, axis=0).tolist() if len(counts) == len(names) else [None] * 3
                kinds[kind] = {
                    "runs": names,
                    "best": max(names, key=lambda name: self[name]["nG@1"]),
                    **{m: float(np.mean([self[name][m] for name in names])) for m in MEASURES},
                    **dict(zip(Diversity._fields, averages, strict=True)),
                }
        return kinds

    @property
    def rivals(self) -> tuple[int, int]:
        """The runs to set against each other first: each kind's best, or else the two best."""
        names = list(self)
        ranked = [row["best"] for row in self.kinds.values()] + sorted(names, key=lambda name: -self[name]["nG@1"])
        first, second = [*dict.fromkeys(ranked), ranked[0]][:2]
        return names.index(first), names.index(second)

    def tables(self) -> list[Table]:
        tables = super().tables()
        if self.diversity:
            tables.append(self.diversity_table())
        if len(self.kinds) == 2:
            tables.append(self.kinds_table())
        if len(self) > 1:
            tables.append(self._pairs_table() if len(self) <= _MAX_RUNS_PAIRED else self._winners_table())
        return tables

    def diversity_table(self) -> Table:
        rows = [[run.name, run.kind, *_counts(self.diversity.get(run.name, [None] * 3))] for run in self.runs]
        return Table("Diversity and length", ["run", "kind", "types", "tokens", "mean length"], rows, 2)

    def kinds_table(self) -> Table:
        rows = [
            [
                f"{kind} ({len(row['runs'])})",
                row["best"],
                *(f"{row[m]:.4f}" for m in MEASURES),
                *_counts([row[field] for field in Diversity._fields]),
            ]
            for kind, row in self.kinds.items()
        ]
        header = ["kind (runs)", "best run", *MEASURES, "types", "tokens", "mean length"]
        return Table("Retrieval beside generation, as means over runs", header, rows, 2)

    def _pairs_table(self) -> Table:
        rows = [
            [
                pair["measure"],
                pair["a"],
                pair["b"],
                f"{pair['difference']:+.4f}",
                "-" if pair["effect_size"] is None else f"{pair['effect_size']:+.2f}",
                f"{'* ' if pair['p'] < ALPHA else ''}{pair['p']:.4f}",
            ]
            for pair in self.pairs
        ]
        title = f"Randomised Tukey HSD, {self.trials:,} trials (* p < {ALPHA})"
        return Table(title, ["measure", "a", "b", "a - b", "effect size", "p"], rows, 3)

    def _winners_table(self) -> Table:
        order = np.argsort(-self.scores[..., 0].mean(axis=1), kind="stable")
        beats = ((self.p_values < ALPHA) & (self.differences > 0))[order][:, order]
        rows = [
            [str(place + 1), self.runs[run].name, *(_spans(beaten) for beaten in beats[place].T)]
            for place, run in enumerate(order)
        ]
        title = f"The runs that each beats: randomised Tukey HSD, {self.trials:,} trials, p < {ALPHA}"
        return Table(title, ["no.", "run", *MEASURES], rows, 5)

    def save_html(self, path: File, posts: Mapping[str, str] | None = None) -> Path:
        """One self-contained page. Run files lack the posts, so give them by topic id."""
        from stc.web.report import write_report

        return write_report(self, Path(path), posts or {})

    def save_plots(self, folder: File, file_type: str = "svg") -> list[Path]:
        from stc.web.plots import save_plots

        return save_plots(self, Path(folder), file_type)

    def to_dict(self) -> dict[str, Any]:
        return {
            "means": self.means,
            "pairs": self.pairs,
            "intervals": {
                name: dict(zip(MEASURES, row, strict=True))
                for name, row in zip(self, self.intervals.tolist(), strict=True)
            },
            "diversity": {name: counts._asdict() for name, counts in self.diversity.items()},
            "kinds": self.kinds,
            "topics": len(self.topics),
            "topics_left_out": self.topics_left_out,
            "gains": list(self.gains),
            "trials": self.trials,
            "notes": self.notes,
        }


def compare(
    qrels: QrelsLike,
    runs: Sequence[Run | File] | Run | File,
    *more_runs: Run | File,
    gains: str | Sequence[float] | None = None,
    workspace: Workspace | File | None = None,
    trials: int = 10_000,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Comparison:
    """Score runs as `evaluate` does, and test every pair."""
    given = [runs] if isinstance(runs, Run | str | PathLike) else runs
    return Comparison(qrels, [*given, *more_runs], gains, workspace, encoding, trials=trials, seed=seed)


def _counts(values: Sequence[float | None]) -> list[str]:
    specs = (",.0f", ",.0f", ".1f")
    return ["-" if value is None else format(value, spec) for value, spec in zip(values, specs, strict=True)]


def _spans(chosen: np.ndarray) -> str:
    """[True, True, False, True] -> "1-2, 4"."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(str(end) if end == start + 1 else f"{start + 1}-{end}" for start, end in edges) or "-"
