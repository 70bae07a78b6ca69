"""`stc select` and `stc sweep`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import stc
from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SeedOption,
    SystemOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
)
from stc.cli.scoring import (
    BaselineOption,
    FormatOption,
    GainsOption,
    MeasuresOption,
    QrelsArgument,
    TrialsOption,
    show,
    show_scores,
)

app = typer.Typer()


@app.command()
def select(
    file: Annotated[Path, Argument(help="Lines of label, turns and candidate, separated by tabs.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    systems: SystemsOption = None,
    scores: Annotated[
        list[Path] | None, Option(help="Another ranker's scores, one a line for each candidate; repeatable.")
    ] = None,
    per_context: Annotated[bool, Option("--per-context", help="Give each context's values.")] = False,
    baseline: BaselineOption = None,
    trials: TrialsOption = 10_000,
    seed: SeedOption = 0,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Rank given candidates, and score the rankings: MAP, MRR, P@1 and Rn@k, with tests of significance."""
    report = stc.select(
        file,
        systems,
        scores=scores,
        workspace=workspace,
        baseline=baseline,
        trials=trials,
        seed=seed,
        encoding=encoding,
    )
    if as_json and len(report) == 1 and not per_context:
        print_json(*report.values())
    else:
        show_scores(report, style, as_json, per_context)


@app.command()
def sweep(
    topics: Annotated[Path, Argument(help="The posts: id, tab, text.")],
    qrels: QrelsArgument,
    grid: Annotated[list[str], Option(help="A setting and its values, such as k1=0.6,0.9,1.2; repeatable.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    system: SystemOption = None,
    measures: MeasuresOption = None,
    by: Annotated[str | None, Option(help="The measure to choose by. [default: the first -m, else nG@1]")] = None,
    folds: Annotated[int, Option(help="The folds of topics for cross-validation.")] = 5,
    gains: GainsOption = None,
    seed: SeedOption = 0,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Score every combination of some settings, and cross-validate the choice among them."""
    from stc.sweeping import parse_grid

    options = {"measures": measures, "by": by, "folds": folds, "gains": gains, "seed": seed, "encoding": encoding}
    show(stc.sweep(topics, qrels, system, parse_grid(grid), workspace=workspace, **options), style, as_json)  # type: ignore[arg-type]
