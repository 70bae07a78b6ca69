"""A grid's scores, and what choosing among its points is worth on topics that took no part in the choice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from stc.evaluation.items import some
from stc.evaluation.records import data_frame
from stc.evaluation.report import Report
from stc.evaluation.runs import Run
from stc.evaluation.tables import Table

if TYPE_CHECKING:
    import pandas

CROSS_VALIDATED = "cross-validated"
_ROUNDING = 12  # places: equal means tie, however they were summed


class Sweep(Report):
    """A row for each point of the grid, and a last one for the cross-validated choice."""

    row_heading = "system"

    def cross_validate(
        self, name: str, points: Sequence[Mapping[str, Any]], systems: Sequence[Any], by: str, folds: int, seed: int
    ) -> None:
        """Each fold's topics get the replies of the point that is best on all the other folds."""
        self.points, self.by, self._systems = points, by, systems
        values = self.scores[..., self.measures.index(by)]  # (points, topics)
        fold_of = np.empty(len(self.topics), int)
        fold_of[np.random.default_rng(seed).permutation(np.argsort(self.topics))] = np.arange(len(fold_of)) % folds
        self._best = _best(values)
        self._chosen = [_best(values[:, fold_of != fold]) for fold in range(folds)]
        self.folds = [[self.topics[at] for at in np.flatnonzero(fold_of == fold).tolist()] for fold in range(folds)]
        rows, columns = np.array(self._chosen)[fold_of], np.arange(len(fold_of))
        entries = {topic: self.runs[row].entries[topic] for row, topic in zip(rows, self.topics, strict=True)}
        facts = {
            **self.runs[self._best].provenance,
            "settings": [points[row] for row in self._chosen],
            "fold_seed": seed,
        }
        facts.pop("system", None)
        description = f"{name}, with settings chosen by {by} in {folds}-fold cross-validation."
        self.run: Run = replace(
            self.runs[self._best],
            name=f"{name}({CROSS_VALIDATED})",
            entries=entries,
            description=description,
            provenance=facts,
        )
        self.runs, self.names = [*self.runs, self.run], [*self.names, CROSS_VALIDATED]
        self.scores = np.concatenate([self.scores, self.scores[None, rows, columns]])
        self.levels = np.concatenate([self.levels, self.levels[None, rows, columns]])

    @property
    def best(self) -> Mapping[str, Any]:
        """The settings that are best on all the topics."""
        return self.points[self._best]

    @property
    def best_system(self) -> Any:
        """The system with those settings, for `ws.run` and `ws.reply`."""
        return self._systems[self._best]

    @cached_property
    def order(self) -> list[int]:
        return list(range(len(self)))

    def run_notes(self) -> list[str]:
        chosen = some([self.names[row] for row in dict.fromkeys(self._chosen)])
        notes = [
            f"Best by {self.by}: {self.names[self._best]}. Its own score flatters it; report the cross-validated one, "
            f"for which the {len(self.folds)} folds chose {chosen}."
        ]
        if np.ptp(self.scores, axis=0).max() == 0 and len(self.points) > 1:
            notes.append("These settings changed no score.")
        return notes + self.notes_on(len(self) - 1)

    def tables(self) -> list[Table]:
        return [self.means_table(self.order)]

    def to_frame(self, per_topic: bool = False) -> pandas.DataFrame:
        if per_topic:
            return super().to_frame(per_topic)
        return data_frame(self._rows([*self.points, {}]), "system")

    def _rows(self, points: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        return [{"system": name, **point, **self[name]} for name, point in zip(self, points, strict=False)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self._rows(self.points),
            "by": self.by,
            "best": self.best,
            "cross_validated": self[CROSS_VALIDATED],
            "folds": [
                {"chosen": self.points[row], "topics": topics}
                for row, topics in zip(self._chosen, self.folds, strict=True)
            ],
            "topics": len(self.topics),
            "notes": self.notes,
        }


def _best(values: np.ndarray) -> int:
    """The first of the rows with the highest mean."""
    return int(values.mean(axis=1).round(_ROUNDING).argmax())
