"""`stc check`, `stc evaluate`, `stc compare` and `stc export`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import typer

from stc.cli.common import EncodingOption, JsonOption, SeedOption, print_json
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.evaluation.scores import Scores
    from stc.evaluation.tables import Style

app = typer.Typer()

QrelsArgument = Annotated[Path, typer.Argument(metavar="QRELS", help="Judgments, in NTCIR's or TREC's form.")]
RunsArgument = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run files.")]
MeasuresOption = Annotated[
    list[str] | None,
    typer.Option("-m", "--measure", help="A further measure, by its name in ir_measures, such as nDCG@10; repeatable."),
]
BaselineOption = Annotated[
    str | None, typer.Option(help="Print one table for a paper, with marks of significance against this system.")
]
TrialsOption = Annotated[int, typer.Option(help="Trials of the randomised Tukey HSD test.")]
GainsOption = Annotated[str | None, typer.Option(help="The gain of each level from L1 up.", show_default="1:3")]


def _given_or_usual(workspace: Path | None) -> Path | None:
    """STC_WORKSPACE counts only once it is indexed: bare files need no workspace."""
    usual = os.environ.get("STC_WORKSPACE")
    if workspace is None and usual and Path(usual, "corpus", "manifest.json").expanduser().exists():
        return Path(usual)
    return workspace


MatchOption = Annotated[
    Path | None,
    typer.Option("-w", "--workspace", callback=_given_or_usual, help="Also match replies to judgments by their text."),
]
FormatOption = Annotated[Literal["text", "markdown", "latex"], typer.Option("--format", help="How tables print.")]


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def render(self, style: "Style") -> str: ...


def show(result: Result, style: "Style", as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print(result.render(style))


def show_scores(scores: "Scores", style: "Style", as_json: bool, per_topic: bool) -> None:
    if per_topic and as_json:
        print_json(scores.per_topic())
    else:
        if per_topic:
            print(scores.topics_table().render(style), end="\n\n")
        show(scores, style, as_json)
    for note in scores.notes if as_json else ():
        log.warning(note)


@app.command()
def check(
    runs: RunsArgument,
    topics: Annotated[Path | None, typer.Option(help="Also check the topics against this file.")] = None,
    workspace: Annotated[
        Path | None, typer.Option("-w", "--workspace", help="Also check that this workspace holds every comment id.")
    ] = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Would the organisers accept these run files? The exit status is 1 if not."""
    from indexer.readers import read_topics
    from stc.evaluation import Run, check_run
    from stc.evaluation.items import some
    from stc.evaluation.provenance import only_runs
    from stc.evaluation.report import text_lookup

    posts, lookup = read_topics(topics, encoding) if topics else None, text_lookup(workspace)
    found = {str(run): check_run(run, posts, lookup) for run in only_runs(runs)}
    for run, problems in found.items():
        if posts and not problems and (missing := sorted(posts.keys() - Run.read(run).entries.keys())):
            log.warning(f"{run} has no reply for {some(missing)}, which will score 0")
        if not as_json:
            more = [f"{run}: and {len(problems) - 20:,} more problems"] if len(problems) > 20 else []
            print("\n".join([*problems[:20], *more]) or f"{run}: OK")
    if as_json:
        print_json({run: {"valid": not problems, "problems": problems} for run, problems in found.items()})
    raise typer.Exit(int(any(found.values())))


@app.command()
def evaluate(
    qrels: QrelsArgument,
    runs: RunsArgument,
    measures: MeasuresOption = None,
    gains: GainsOption = None,
    workspace: MatchOption = None,
    per_topic: Annotated[bool, typer.Option("--per-topic", help="Give each topic's scores.")] = False,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Score runs: nG@1, P+, nERR@10 and the shares of unjudged replies."""
    from stc import evaluation

    report = evaluation.evaluate(qrels, runs, measures=measures, gains=gains, workspace=workspace, encoding=encoding)
    show_scores(report, style, as_json, per_topic)


@app.command()
def compare(
    context: typer.Context,
    qrels: QrelsArgument,
    runs: RunsArgument,
    measures: MeasuresOption = None,
    baseline: BaselineOption = None,
    gains: GainsOption = None,
    workspace: MatchOption = None,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained report to this file.")] = None,
    topics: Annotated[Path | None, typer.Option(help="The topic file, so that the report shows the posts.")] = None,
    plots: Annotated[Path | None, typer.Option(help="Also save the plots in this folder.")] = None,
    plot_format: Annotated[Literal["svg", "png", "pdf"], typer.Option(help="The plots' file type.")] = "svg",
    trials: TrialsOption = 10_000,
    seed: SeedOption = 0,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Score runs and test which differences are more than chance."""
    from indexer.readers import read_topics
    from stc import evaluation
    from stc_core.outputs import check_output

    if html:
        from stc.evaluation.page import REPORT_FILE

        check_output(html, REPORT_FILE, [qrels, topics, *runs])
    posts = read_topics(topics, encoding) if topics else None
    comparison = evaluation.compare(
        qrels,
        runs,
        measures=measures,
        baseline=baseline,
        gains=gains,
        workspace=workspace,
        trials=trials,
        seed=seed,
        encoding=encoding,
    )
    show(comparison, style, as_json)
    if html:
        log.info(f"Wrote {comparison.save_html(html, posts, _command(context))}")
    if plots:
        log.info(f"Wrote {len(comparison.save_plots(plots, plot_format))} plots to {plots}")


def _command(context: typer.Context) -> str:
    words = ["stc", str(context.info_name)]
    for parameter in context.command.params:
        value, flag = context.params[str(parameter.name)], parameter.opts[0]
        for each in value if isinstance(value, list | tuple) else [value]:
            if each != parameter.default:
                words += [flag] if each is True else [flag, str(each)] if flag.startswith("-") else [str(each)]
    return shlex.join(words)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A run file or qrels.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    trec: Annotated[bool, typer.Option("--trec", help="TREC's form, which is the only one.")] = True,
    workspace: MatchOption = None,
    qrels: Annotated[Path | None, typer.Option(help="Name a run's replies as these judgments do.")] = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Write a run or qrels for trec_eval, ir_measures and ranx. Give both the same -w, or neither."""
    from stc.evaluation import export_trec

    path = export_trec(file, out, workspace, qrels, encoding)
    if as_json:
        print_json({"path": str(path)})
    else:
        print(path)
