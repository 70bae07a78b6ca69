"""`stc pool`, `stc judge` and `stc judgments`."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SeedOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
)
from stc.cli.scoring import FormatOption, show
from stc.cli.serving import HostOption, HostsOption, PortOption, TokenOption
from stc_core.errors import StcError
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.evaluation import Run
    from stc.evaluation.items import TextLookup
    from stc.judging import Item, JudgmentStore

app = typer.Typer()

RunsArgument = Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="Run files to pool.")]
TopicsOption = Annotated[Path | None, typer.Option(help="The topic file, which holds the posts.")]
QrelsOption = Annotated[list[Path] | None, typer.Option(help="Leave out what these judgments cover; repeatable.")]
DepthOption = Annotated[int, typer.Option(min=1, max=10, help="Pool this many replies of each run and topic.")]
PairwiseOption = Annotated[
    bool, typer.Option("--pairwise", help="Set the first run's top reply against each other run's: win, loss or tie.")
]
DialoguesOption = Annotated[
    Path | None, typer.Option(help="Pool pairwise what the systems (-s) say in place of each dialogue's last turn.")
]
LimitOption = Annotated[int, typer.Option(min=1, help="With --dialogues: take the first so many.")]


@app.command()
def pool(
    runs: RunsArgument = None,
    topics: TopicsOption = None,
    qrels: QrelsOption = None,
    depth: DepthOption = 10,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The sheet to write (.csv, .tsv, .jsonl), or with --read the qrels.", show_default="pool.csv"
        ),
    ] = None,
    read: Annotated[list[Path] | None, typer.Option(help="Record the labels of a filled sheet; repeatable.")] = None,
    assessor: Annotated[str | None, typer.Option(help="Whom the sheet is for, or who filled it.")] = None,
    pairwise: PairwiseOption = False,
    dialogues: DialoguesOption = None,
    systems: SystemsOption = None,
    limit: LimitOption = 100,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    seed: SeedOption = 0,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Write the unjudged replies of some runs as a shuffled, blind sheet, or read a filled sheet back."""
    from stc.judging import JudgmentStore, read_sheet, write_sheet

    if read:
        if runs or dialogues:
            raise StcError("--read takes no runs; to read several sheets, give --read before each")
        store = JudgmentStore(workspace, create=False)
        sheets = [read_sheet(sheet, store, assessor, encoding) for sheet in read]
        counts, blank = sum((counts for counts, _ in sheets), Counter[str]()), sum(blank for _, blank in sheets)
        if out:
            _export(workspace, out, qrels or [], encoding)
        result = {"labels": counts.total(), "assessors": counts, "blank": blank}
        recorded = ", ".join(f"{count:,} labels by {name}" for name, count in counts.items())
        message = f"Recorded {recorded}; {blank:,} rows were blank. `stc judgments` sums up and writes qrels."
    else:
        store, items = _pool(workspace, runs, topics, qrels, depth, pairwise, dialogues, systems, limit, seed, encoding)
        items = store.unjudged(items, assessor)
        result = {"items": len(items)}
        message = "Nothing is left to judge. `stc judgments --out FILE` writes qrels; --assessor NAME asks anew."
        if items:
            sheet = write_sheet(out or "pool.csv", items, assessor or "")
            wanted = "A, B or tie" if pairwise or dialogues else "0, 1 or 2"
            message = f"Wrote {len(items):,} rows to {sheet}. Label each {wanted}, then: stc pool --read {sheet}"
    if as_json:
        print_json(result)
    else:
        print(message)


@app.command()
def judge(
    runs: RunsArgument = None,
    topics: TopicsOption = None,
    qrels: QrelsOption = None,
    depth: DepthOption = 10,
    pairwise: PairwiseOption = False,
    dialogues: DialoguesOption = None,
    systems: SystemsOption = None,
    limit: LimitOption = 100,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8001,
    token: TokenOption = None,
    allow_host: HostsOption = None,
    seed: SeedOption = 0,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Judge the pool in a web page. Runs given here join the pool; without any, judging resumes."""
    from stc.judging import JudgmentStore
    from stc.web.guard import Access
    from stc.web.judge import judging_app
    from stc.web.server import run_server

    access = Access(host, token, tuple(allow_host or ()))
    if runs or dialogues or systems:
        store, _ = _pool(workspace, runs, topics, qrels, depth, pairwise, dialogues, systems, limit, seed, encoding)
    else:
        store = JudgmentStore(workspace, create=False)
    pages = judging_app(store, access, "pairwise" if pairwise or dialogues else "graded", _comment_texts(workspace))
    run_server(pages, access, port)


@app.command()
def judgments(
    out: Annotated[Path | None, typer.Option(help="Write the graded labels to this file, as qrels.")] = None,
    assessor: Annotated[list[str] | None, typer.Option(help="Use only this assessor's labels; repeatable.")] = None,
    summed: Annotated[bool, typer.Option("--sum", help="Sum the assessors' labels; else take their median.")] = False,
    qrels: Annotated[list[Path] | None, typer.Option(help="Put these earlier judgments in too; repeatable.")] = None,
    hashed: Annotated[bool, typer.Option("--hashed", help="Write hashes in place of texts, to publish.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Show who judged what, kappa and the pairwise table, and export qrels."""
    from stc.judging import JudgmentStore, summarise

    store = JudgmentStore(workspace, create=False)
    if out:
        _export(workspace, out, qrels or [], encoding, tuple(assessor or ()), summed, hashed)
    show(summarise(store, assessor or ()), style, as_json)


def _comment_texts(workspace: Path, needed: bool = False) -> "TextLookup | None":
    """Generated replies can be judged in a folder that has no corpus."""
    from stc.evaluation.report import text_lookup

    try:
        return text_lookup(workspace)
    except StcError:
        if needed:
            raise
        return None


def _pool(
    workspace: Path,
    runs: list[Path] | None,
    topics: Path | None,
    qrels: list[Path] | None,
    depth: int,
    pairwise: bool,
    dialogues: Path | None,
    systems: list[str] | None,
    limit: int,
    seed: int,
    encoding: str,
) -> tuple["JudgmentStore", list["Item"]]:
    from indexer.readers import read_topics
    from stc.evaluation import Qrels, Run
    from stc.evaluation.report import load_runs
    from stc.judging import JudgmentStore, pool_pairs, pool_replies

    if dialogues and systems and not runs:
        answered, contexts = _answer_dialogues(workspace, dialogues, systems, limit, seed, encoding)
        store = JudgmentStore(workspace)
        return store, pool_pairs(store, answered, contexts, seed)
    if not runs or not topics or dialogues or systems:
        raise StcError("give run files and their --topics FILE, or --dialogues FILE and two or more -s SYSTEM")
    posts, loaded = read_topics(topics, encoding), [Run.read(run, encoding) for run in runs]
    judged = Qrels.read(*qrels, encoding=encoding) if qrels else None
    lookup = _comment_texts(workspace, needed=any(run.kind == "retrieval" for run in loaded))
    loaded = [run.with_texts(lookup) for run in load_runs(loaded, None)[0]]
    store = JudgmentStore(workspace)
    if pairwise:
        return store, pool_pairs(store, loaded, posts, seed)
    return store, pool_replies(store, loaded, posts, depth, judged, lookup)


def _answer_dialogues(
    workspace: Path, dialogues: Path, systems: list[str], limit: int, seed: int, encoding: str
) -> tuple[list["Run"], dict[str, list[str]]]:
    import stc
    from indexer.readers import ReadOptions, read_dialogues
    from stc.evaluation import Run

    opened = stc.open(workspace)
    first = islice(read_dialogues(str(dialogues), ReadOptions(encoding=encoding)), limit)
    contexts = {f"{dialogues.name}:{number}": turns[:-1] for number, turns in enumerate(first, 1)}
    runs = []
    for system in dict.fromkeys(systems):
        replies = opened.reply_many(list(contexts.values()), system=system, k=1, seed=seed)
        runs.append(Run.from_replies(system, "", dict(zip(contexts, replies, strict=True))))
    return runs, contexts


def _export(
    workspace: Path,
    out: Path,
    earlier: list[Path],
    encoding: str,
    assessors: tuple[str, ...] = (),
    summed: bool = False,
    hashed: bool = False,
) -> None:
    from stc.evaluation import Qrels
    from stc.evaluation.qrels import DEFAULT_GAINS, format_gains
    from stc.judging import JudgmentStore, export_qrels

    store = JudgmentStore(workspace, create=False)
    kept = [Qrels.read(path, encoding=encoding) for path in earlier]
    qrels = Qrels.merge([*kept, export_qrels(store, assessors, summed, _comment_texts(workspace))])
    if out.exists() and not Qrels.read(out).is_covered_by([qrels, export_qrels(store)]):
        raise StcError(f"{out} holds judgments that would be lost; give --out another name, or keep them with --qrels")
    (qrels.hashed() if hashed else qrels).save(out)
    log.info(f"Wrote {len(qrels):,} labels to {out}, for gains {format_gains(qrels.gains or DEFAULT_GAINS)}")
