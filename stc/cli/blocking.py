"""`stc block`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import stc
from stc.cli.common import DEFAULT_WORKSPACE, EncodingOption, JsonOption, WorkspaceOption, print_json
from stc.cli.showing import printable

app = typer.Typer()


@app.command()
def block(
    texts: Annotated[list[str] | None, Argument(help="Whole replies.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    text: Annotated[list[str] | None, Option(help="A whole reply; repeatable.")] = None,
    word: Annotated[list[str] | None, Option(help="Block every reply with this word or phrase; repeatable.")] = None,
    words_from: Annotated[Path | None, Option(help="A file of such words, one a line.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take the given texts and words off the list.")] = False,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Keep texts and words out of every system's replies, and list what is blocked."""
    from indexer.files import read_lines

    listed = [line.strip() for _, line in read_lines(words_from, encoding) if line.strip()] if words_from else []
    blocked = stc.open(workspace).block([*(texts or []), *(text or [])], [*(word or []), *listed], undo=undo)
    if as_json:
        print_json(blocked)
    else:
        lines = [f"{kind[:-1]}\t{printable(entry)}" for kind, entries in blocked.items() for entry in entries]
        print("\n".join(lines) or "Nothing is blocked.")
