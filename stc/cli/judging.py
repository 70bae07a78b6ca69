"""`stc pool`, `stc judge` and `stc judgments`."""

from collections import Counter
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SeedOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
    with_options,
)
from stc.cli.scoring import FormatOption, show
from stc.cli.serving import HostOption, HostsOption, PortOption, TokenOption
from stc.llm.settings import LlmOptions
from stc_core.errors import StcError
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.evaluation import Run
    from stc.evaluation.items import TextLookup
    from stc.judging import Item, JudgmentStore, Selection
    from stc.judging.model_judge import Outcome
    from stc.llm.client import Client

app = typer.Typer()

RunsArgument = Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="Run files to pool.")]
TopicsOption = Annotated[Path | None, typer.Option(help="The topic file, which holds the posts.")]
QrelsOption = Annotated[
    list[Path] | None, typer.Option(help="Earlier judgments: not asked again, and kept for exports; repeatable.")
]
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
    listing: Annotated[bool, typer.Option("--list", help="List the pools, and write nothing.")] = False,
    withdraw: Annotated[
        list[int] | None, typer.Option(help="Stop asking about the pool with this number; its labels stay. Repeatable.")
    ] = None,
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
    from stc.judging import JudgmentStore, Selection, read_sheet, write_sheet

    result: dict[str, object]
    if listing or withdraw:
        if runs or dialogues or read or out:
            raise StcError("--list and --withdraw take no runs and no files; give them alone")
        store = JudgmentStore(workspace, create=False)
        if withdraw:
            store.withdraw(withdraw)
        result, message = {"pools": store.pools()}, _pools_table(store)
    elif read:
        if runs or dialogues:
            raise StcError("--read takes no runs; to read several sheets, give --read before each")
        store = JudgmentStore(workspace, create=False)
        sheets = [read_sheet(sheet, store, assessor, encoding) for sheet in read]
        counts, blank = sum((counts for counts, _ in sheets), Counter[str]()), sum(blank for _, blank in sheets)
        if out:
            _export(store, workspace, out, Selection(), qrels or [], encoding)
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
@with_options(LlmOptions)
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
    rubric: Annotated[Path | None, typer.Option(help="With --llm: judge by this text file.")] = None,
    print_rubric: Annotated[bool, typer.Option("--print-rubric", help="Print the rubric, and stop.")] = False,
    assessor: Annotated[str | None, typer.Option(help="With --llm: record the labels under this name.")] = None,
    per_request: Annotated[
        int | None, typer.Option(min=1, max=100, help="With --llm: items in one request.", show_default="20")
    ] = None,
    seed: SeedOption = 0,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
    **llm: Any,
) -> None:
    """Judge the pool, in a web page or by a language model. Runs given here join the pool; without any, it resumes."""
    from stc.judging import JudgmentStore, judge_by_model
    from stc.llm.client import Client
    from stc.llm.rubric import ITEMS_PER_REQUEST, Mode, Rubric

    mode: Mode = "pairwise" if pairwise or dialogues else "graded"
    if print_rubric:
        print(Rubric.load(mode, rubric).text)
        return
    settings = LlmOptions(**llm).llm_settings()
    if settings is None and (rubric or assessor or per_request or as_json):
        raise StcError("--rubric, --assessor, --per-request and --json are for a model; name it with --llm MODEL")

    def pooled() -> JudgmentStore:
        if runs or dialogues or systems or topics or qrels:
            return _pool(workspace, runs, topics, qrels, depth, pairwise, dialogues, systems, limit, seed, encoding)[0]
        return JudgmentStore(workspace, create=False)

    if settings is None:
        from stc.web.guard import Access
        from stc.web.judge import serve_judging

        access = Access(host, token, tuple(allow_host or ()))
        serve_judging(pooled(), access, port, mode, _comment_texts(workspace))
        return
    client, store = Client(settings, workspace), pooled()
    if not (runs or store.items("graded")) and store.items("pairwise"):
        mode = "pairwise"
    outcome = judge_by_model(store, client, Rubric.load(mode, rubric), assessor, per_request or ITEMS_PER_REQUEST)
    _report(outcome, client, as_json)


@app.command()
def judgments(
    out: Annotated[Path | None, typer.Option(help="Write the graded labels to this file, as qrels.")] = None,
    assessor: Annotated[
        list[str] | None, typer.Option(help="Use only this assessor's labels, a person's or a model's; repeatable.")
    ] = None,
    summed: Annotated[bool, typer.Option("--sum", help="Sum the assessors' labels; else take their median.")] = False,
    qrels: Annotated[list[Path] | None, typer.Option(help="Put these earlier judgments in too; repeatable.")] = None,
    new_only: Annotated[bool, typer.Option("--new-only", help="Leave out the qrels that pools were given.")] = False,
    mark: Annotated[
        str | None, typer.Option(help="Write L1 where a model gave this mark, such as rude, and L0 elsewhere.")
    ] = None,
    hashed: Annotated[bool, typer.Option("--hashed", help="Write hashes in place of texts, to publish.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    style: FormatOption = "text",
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Show who judged what, how far they agree and how the runs fare, and export qrels."""
    from stc.judging import JudgmentStore, Selection, summarise

    if not out and (summed or qrels or new_only or mark or hashed):
        raise StcError("--sum, --qrels, --new-only, --mark and --hashed shape an export; name its file with --out")
    store = JudgmentStore(workspace, create=False)
    if out:
        _export(store, workspace, out, Selection(assessor or (), summed, new_only, mark), qrels or [], encoding, hashed)
    show(summarise(store, assessor or ()), style, as_json)


def _pools_table(store: "JudgmentStore") -> str:
    from stc.evaluation.items import some
    from stc.evaluation.tables import Table

    rows = [
        [
            *(str(pool["pool"]), pool["mode"], some(pool["runs"]) or "-", pool["time"] or "-"),
            *("withdrawn" if pool["withdrawn"] else "open", f"{pool['items']:,}", f"{pool['judged']:,}"),
        ]
        for pool in store.pools()
    ]
    return Table("Pools", ["pool", "mode", "runs", "made (UTC)", "state", "items", "judged"], rows, 5).render()


def _report(outcome: "Outcome", client: "Client", as_json: bool) -> None:
    if as_json:
        print_json({**asdict(outcome), "requests": client.written})
    else:
        answering = "Have the requests answered, then give --llm-answers FILE." if client.written else ""
        ending = answering if outcome.left else "`stc judgments` sums up and writes qrels."
        print(f"Recorded {outcome.judged:,} labels by {outcome.assessor}; {outcome.left:,} are left. {ending}".strip())
    for request, reason in islice(outcome.failures.items(), 10):
        log.warning(f"{request}: {reason}")
    if outcome.failures:
        raise StcError(
            f"{len(outcome.failures):,} answers could not be used, and their items have no label; "
            "ask again, or try a smaller --per-request or a stronger model"
        )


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
    from stc.evaluation.provenance import only_runs
    from stc.evaluation.report import load_runs
    from stc.judging import JudgmentStore, pool_pairs, pool_replies

    if qrels and (pairwise or dialogues):
        raise StcError("--qrels holds grades, which say nothing of pairs; leave it out of pairwise judging")
    if dialogues and systems and not runs:
        answered, contexts = _answer_dialogues(workspace, dialogues, systems, limit, seed, encoding)
        store = JudgmentStore(workspace)
        return store, pool_pairs(store, answered, contexts, seed)
    if not runs or not topics or dialogues or systems:
        raise StcError("give run files and their --topics FILE, or --dialogues FILE and two or more -s SYSTEM")
    posts, loaded = read_topics(topics, encoding), [Run.read(run, encoding) for run in only_runs(runs)]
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
    from stc.systems.registry import find_systems

    opened = stc.open(workspace)
    first = islice(read_dialogues(str(dialogues), ReadOptions(encoding=encoding)), limit)
    contexts = {f"{dialogues.name}:{number}": turns[:-1] for number, turns in enumerate(first, 1)}
    runs = []
    for spec in find_systems(systems):
        replies = opened.reply_many(list(contexts.values()), system=spec, k=1, seed=seed)
        runs.append(Run.from_replies(spec.name, "", dict(zip(contexts, replies, strict=True))))
    return runs, contexts


def _export(
    store: "JudgmentStore",
    workspace: Path,
    out: Path,
    selection: "Selection",
    earlier: list[Path],
    encoding: str,
    hashed: bool = False,
) -> None:
    from stc.evaluation import Qrels
    from stc.evaluation.qrels import DEFAULT_GAINS, format_gains
    from stc.judging import export_qrels, save_export

    also = [Qrels.read(path, encoding=encoding) for path in earlier]
    export = export_qrels(store, selection, _comment_texts(workspace), also)
    save_export(store, export, out, hashed, earlier)
    gains = format_gains(export.qrels.gains or DEFAULT_GAINS)
    log.info(" ".join([f"Wrote {len(export.qrels):,} labels to {out}, for gains {gains}.", *export.notes]))
