"""`stc select`: rank given candidates with several systems, or take their scores, and compare the rankings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from stc.evaluation.scores import TRIALS, check_trials
from stc.evaluation.selection import SelectionReport, scores_of, selection_of
from stc.provenance import trained_contexts
from stc.systems.registry import SystemLike, find_systems
from stc.systems.spec import File
from stc.workspace import Workspace
from stc_core.errors import StcError


def select(
    examples: Any,
    systems: SystemLike | Sequence[SystemLike] = None,
    *,
    scores: Any = None,
    workspace: Workspace | File | None = None,
    baseline: str | None = None,
    trials: int = TRIALS,
    seed: int = 0,
    encoding: str = "utf-8",
) -> SelectionReport:
    """`scores` are other rankers': a file, several, a list of numbers, or a dict of these by name.

    With scores alone, no workspace is needed.
    """
    check_trials(trials)
    given = selection_of(examples, encoding)
    found: dict[str, Any] = {
        name: scores_of(own, name, given.labels, encoding) for name, own in _by_name(scores).items()
    }
    seen = {}
    if systems or not found:
        opened = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
        specs = find_systems(systems if isinstance(systems, list | tuple) else [systems])  # type: ignore[list-item]
        for spec in specs:
            if spec.name in found:
                raise StcError(f"Both a system and some scores are called {spec.name}: rename the scores.")
            opened.pipeline(spec)  # fail before any scoring is spent
        for spec in specs:
            found[spec.name] = opened.score_many(given.contexts, given.candidates, spec)
            seen[spec.name] = len(trained_contexts(opened, spec, given.contexts))
    report = SelectionReport(given.labels, found, seen)
    report.test(trials, seed, baseline)
    return report


def _by_name(scores: Any) -> Mapping[str, Any]:
    if scores is None or isinstance(scores, Mapping):
        return scores or {}
    files = [scores] if isinstance(scores, str | PathLike) else scores
    if isinstance(files, list | tuple) and all(isinstance(file, str | PathLike) for file in files):
        return {str(file): file for file in files}
    return {"scores": scores}
