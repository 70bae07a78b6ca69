"""Systems' scores on topics, whatever was measured: their means, and which differences are more than chance."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from stc.evaluation import significance
from stc.evaluation.items import some
from stc.evaluation.records import data_frame
from stc.evaluation.tables import BETTER, TRAINED, WORSE, Cell, Printable, Table
from stc_core.errors import StcError

if TYPE_CHECKING:
    import pandas

ALPHA = 0.05
TRIALS, MAX_TRIALS = 10_000, 1_000_000
_MAX_RUNS_PAIRED = 6  # with more, a row for each pair is too long to read


class Scores(Printable, Mapping[str, dict[str, float]]):
    """`scores[name][measure]` is a mean. It prints as a table."""

    row_heading, unit = "run", "topic"
    names: Sequence[str]
    topics: Sequence[str]
    measures: Sequence[str]
    scores: np.ndarray  # (names, topics, measures)

    @property
    def title(self) -> str:
        return f"Means over {len(self.topics):,} {self.unit}s"

    @cached_property
    def shares(self) -> dict[str, np.ndarray]:
        """Percentages that stand beside the means, one for each name."""
        return {}

    @cached_property
    def means(self) -> dict[str, dict[str, float]]:
        rows = np.column_stack([self.scores.mean(axis=1), *self.shares.values()]).tolist()
        columns = (*self.measures, *self.shares)
        return {name: dict(zip(columns, row, strict=True)) for name, row in zip(self.names, rows, strict=True)}

    @cached_property
    def order(self) -> list[int]:
        """Tables go by name, with numbers by value, however the runs were given."""

        def key(row: int) -> list[Any]:
            parts = re.split(r"(\d+(?:\.\d+)?)", self.names[row].lower())
            return [[float(part) if at % 2 else part for at, part in enumerate(parts)], self.names[row]]

        return sorted(range(len(self)), key=key)

    def aliases(self, row: int) -> Sequence[str]:
        return ()

    def row_of(self, name: str) -> int:
        if name in self.names:
            return self.names.index(name)
        rows = [row for row in range(len(self)) if name in self.aliases(row)]
        if len(rows) != 1:
            raise KeyError(name)
        return rows[0]

    def per_topic(self) -> dict[str, dict[str, dict[str, float]]]:
        """`[name][topic][measure]`."""
        return {
            name: {t: dict(zip(self.measures, row, strict=True)) for t, row in zip(self.topics, rows, strict=True)}
            for name, rows in zip(self.names, self.scores.tolist(), strict=True)
        }

    def to_frame(self, per_topic: bool = False) -> pandas.DataFrame:
        """The means by name, or a row for each name and topic."""
        if not per_topic:
            return data_frame(({self.row_heading: name, **row} for name, row in self.means.items()), self.row_heading)
        return data_frame(
            {self.row_heading: name, self.unit: topic, **row}
            for name, topics in self.per_topic().items()
            for topic, row in topics.items()
        )

    def tables(self) -> list[Table]:
        return [self.means_table(self.order)]

    def means_table(self, order: Sequence[int]) -> Table:
        means = self.scores.mean(axis=1)
        best = [f"{value:.4f}" if len(self) > 1 else None for value in means.max(axis=0)]
        rows: list[list[str | Cell]] = [
            [
                self.name_cell(row),
                *(
                    Cell(f"{mean:.4f}", f"{mean:.4f}" == best[m], self.mark(row, m))
                    for m, mean in enumerate(means[row])
                ),
                *(f"{shares[row]:.1%}" for shares in self.shares.values()),
            ]
            for row in order
        ]
        legend = (
            f"; {TRAINED} was trained on some of these {self.unit}s" if any(map(self.was_trained_on, order)) else ""
        )
        return Table(self.title + legend, [self.row_heading, *self.measures, *self.shares], rows)

    def name_cell(self, row: int) -> Cell:
        return Cell(self.names[row], mark=TRAINED if self.was_trained_on(row) else "")

    def was_trained_on(self, row: int) -> bool:
        return False

    def mark(self, row: int, measure: int) -> str:
        return ""

    def topics_table(self) -> Table:
        rows = [
            [self.names[row], topic, *(f"{score:.4f}" for score in scores)]
            for row in self.order
            for topic, scores in zip(self.topics, self.scores[row].tolist(), strict=True)
        ]
        return Table(f"By {self.unit}", [self.row_heading, self.unit, *self.measures], rows, 2)

    def to_dict(self) -> dict[str, Any]:
        return self.means

    def __getitem__(self, name: str) -> dict[str, float]:
        return self.means[self.names[self.row_of(name)]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class TestedScores(Scores):
    """With the randomised Tukey HSD test. Its matrices are (names, names, measures)."""

    def test(self, trials: int, seed: int, baseline: str | None) -> None:
        check_trials(trials)
        try:
            self.baseline = None if baseline is None else self.row_of(baseline)
        except KeyError:
            raise StcError(f"baseline {baseline!r}: choose one of {some(list(self), 12)}") from None
        self.trials, self.seed = trials, seed
        self.differences = significance.differences(self.scores)
        self.p_values = significance.tukey_p_values(self.scores, trials, seed)
        self.effect_sizes = significance.effect_sizes(self.scores)

    @cached_property
    def intervals(self) -> np.ndarray:
        return significance.confidence_intervals(self.scores)

    @cached_property
    def pairs(self) -> list[dict[str, Any]]:
        """The difference and the effect size are a's minus b's."""
        return self._pairs(range(len(self)))

    def _pairs(self, order: Sequence[int]) -> list[dict[str, Any]]:
        gaps, p_values, effects = self.differences.tolist(), self.p_values.tolist(), self.effect_sizes.tolist()
        return [
            {
                "a": self.names[a],
                "b": self.names[b],
                "measure": measure,
                "difference": gaps[a][b][m],
                "p": p_values[a][b][m],
                "effect_size": None if math.isnan(effects[a][b][m]) else effects[a][b][m],
            }
            for m, measure in enumerate(self.measures)
            for a, b in combinations(order, 2)
        ]

    def pairs_frame(self) -> pandas.DataFrame:
        return data_frame(self.pairs)

    def mark(self, row: int, measure: int) -> str:
        if self.baseline is None or self.p_values[row, self.baseline, measure] >= ALPHA:
            return ""
        return BETTER if self.differences[row, self.baseline, measure] > 0 else WORSE

    def tables(self) -> list[Table]:
        if self.baseline is not None:
            return [self._paper_table(self.baseline)]
        tests = [self._pairs_table() if len(self) <= _MAX_RUNS_PAIRED else self._winners_table()]
        return [self.means_table(self.order), *self.further_tables(), *(tests if len(self) > 1 else ())]

    def further_tables(self) -> list[Table]:
        return []

    def _paper_table(self, baseline: int) -> Table:
        table = self.means_table([baseline, *(row for row in self.order if row != baseline)])
        caption = (
            f"{table.title}. {BETTER} is better and {WORSE} worse than {self.name_cell(baseline).text} "
            f"(randomised Tukey HSD, {self.trials:,} trials, p < {ALPHA})."
        )
        return replace(table, title=caption, header=["system", *table.header[1:]], floating=True)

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
            for pair in self._pairs(self.order)
        ]
        title = f"Randomised Tukey HSD, {self.trials:,} trials (* p < {ALPHA})"
        return Table(title, ["measure", "a", "b", "a - b", "effect size", "p"], rows, 3)

    def best_first(self) -> list[int]:
        return sorted(self.order, key=lambda row: -self[self.names[row]][self.measures[0]])

    def _winners_table(self) -> Table:
        order = self.best_first()
        beats = ((self.p_values < ALPHA) & (self.differences > 0))[order][:, order]
        rows = [
            [str(place + 1), self.names[row], *(_spans(beaten) for beaten in beats[place].T)]
            for place, row in enumerate(order)
        ]
        title = f"The {self.row_heading}s that each beats: randomised Tukey HSD, {self.trials:,} trials, p < {ALPHA}"
        header = ["no.", self.row_heading, *self.measures]
        return Table(title, header, rows, len(header))

    def to_dict(self) -> dict[str, Any]:
        intervals = [dict(zip(self.measures, row, strict=True)) for row in self.intervals.tolist()]
        return {
            "means": self.means,
            "pairs": self.pairs,
            "intervals": dict(zip(self.names, intervals, strict=True)),
            "baseline": None if self.baseline is None else self.names[self.baseline],
            f"{self.unit}s": len(self.topics),
            "trials": self.trials,
            "notes": self.notes,
        }


def check_trials(trials: int) -> None:
    if not 1 <= trials <= MAX_TRIALS:
        raise StcError(f"{trials} trials: give a number from 1 to {MAX_TRIALS:,}")


def _spans(chosen: np.ndarray) -> str:
    """[True, True, False, True] -> "1-2, 4"."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(str(end) if end == start + 1 else f"{start + 1}-{end}" for start, end in edges) or "-"
