"""`compare`: which differences between runs are more than chance."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from indexer.readers import read_topics
from stc.evaluation.analysis import Analysis
from stc.evaluation.items import File
from stc.evaluation.named_measures import MeasureNames
from stc.evaluation.report import WorkspaceLike
from stc.evaluation.scores import TRIALS
from stc_core.extras import require_extra


class Comparison(Analysis):
    """An analysis that can also be saved as a page or as plots."""

    def save_html(self, path: File, posts: Any = None, command: str = "") -> Path:
        """One self-contained page. Run files lack the posts, so give the topics."""
        from stc.evaluation.page import write_report

        return write_report(
            self, Path(path), posts if isinstance(posts, dict) else {} if posts is None else read_topics(posts), command
        )

    def save_plots(self, folder: File, file_type: str = "svg") -> list[Path]:
        require_extra("reports", "Drawing plots")
        from stc.evaluation.plots import save_plots

        return save_plots(self, Path(folder), file_type)


def compare(
    qrels: Any,
    runs: Any,
    *more_runs: Any,
    measures: MeasureNames = None,
    baseline: str | None = None,
    gains: str | Sequence[float] | None = None,
    workspace: WorkspaceLike = None,
    trials: int = TRIALS,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Comparison:
    """Score runs as `evaluate` does, and test every pair. With a `baseline`, it prints as one table for a paper."""
    comparison = Comparison(qrels, [runs, *more_runs], gains, workspace, encoding, measures)
    comparison.test(trials, seed, baseline)
    return comparison
