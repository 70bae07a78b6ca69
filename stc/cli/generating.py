"""`stc test` and `stc topics`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import stc
from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
    with_options,
)
from stc.cli.scoring import FormatOption, show
from stc_core.options import ReplyOptions

app = typer.Typer()

TOPICS_OF_A_TEXT = 5


@app.command("test")
@with_options(ReplyOptions, "k", "explain", "fallback")
def measure(
    dialogues: Annotated[Path, Argument(help="Held-out pairs or dialogues, in any form that `stc index` reads.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    systems: SystemsOption = None,
    replies: Annotated[
        list[Path] | None, Option(help="Another system's replies, one a line for each dialogue; repeatable.")
    ] = None,
    keep_leaked: Annotated[bool, Option("--keep-leaked", help="Keep dialogues that are also in the corpus.")] = False,
    perplexity: Annotated[bool, Option(help="Perplexities compare only under one vocabulary.")] = True,
    encoding: EncodingOption = "utf-8",
    style: FormatOption = "text",
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Perplexity, BLEU and Distinct-n on each dialogue's last turn."""
    from stc.generation_measures import measure_systems

    given = {str(path): path for path in replies or ()}
    opened = stc.open(workspace) if systems or not given or workspace.expanduser().exists() else None
    results = measure_systems(opened, dialogues, systems or (), keep_leaked, perplexity, encoding, given, **options)
    show(results, style, as_json)


@app.command()
def topics(
    text: Annotated[str | None, Argument(help="List only this text's topics, with their shares of it.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    words: Annotated[int, Option(min=1, help="How many words a topic.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """List the LDA topics, their shares of the corpus and their top words."""
    opened = stc.open(workspace)
    model = opened.load("lda")
    shares = model.shares if text is None else model.mixtures(opened.corpus.terms([text]))[0]
    ranked = (-shares).argsort(kind="stable").tolist()
    listed = range(len(model)) if text is None else [at for at in ranked[:TOPICS_OF_A_TEXT] if shares[at] >= 0.01]
    rows = [{"topic": topic, "share": float(shares[topic]), "words": model.words(topic, words)} for topic in listed]
    if as_json:
        print_json(rows)
    elif not rows:
        typer.echo("The topic model knows none of this text's words.", err=True)
    else:
        for row in rows:
            print(f"{row['topic']:>4} {row['share']:>6.1%}  {' '.join(row['words'])}")
