"""`stc add` and `stc remove`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import stc
from indexer.read_options import ReadOptions
from stc.cli.common import DEFAULT_WORKSPACE, EncodingOption, JsonOption, WorkspaceOption, print_json, with_options
from stc.cli.showing import printable

app = typer.Typer()


@app.command()
@with_options(ReadOptions)
def add(
    corpus: Annotated[list[Path] | None, Argument(help="Files or folders, in any form that `stc index` reads.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    posts: Annotated[Path | None, Option(help="Posts, one a line, parallel to --comments.")] = None,
    comments: Annotated[Path | None, Option(help="Comments, one a line, parallel to --posts.")] = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Add pairs to a workspace. Its models keep working, and a running server takes them up."""
    opened = stc.open(workspace)
    added = opened.add(corpus or [], posts=posts, comments=comments, **reading)
    if as_json:
        print_json(asdict(added))
        return
    skipped = {"already there": added.repeated_pairs, "empty": added.empty_pairs}
    notes = "".join(f"; {count:,} were {why}" for why, count in skipped.items() if count)
    print(f"Added {added.pairs:,} pairs{notes}. The corpus has {opened.corpus.counts['pair']:,}.")


@app.command()
def remove(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    ids: Annotated[list[str] | None, Option("--id", help="A post's or a comment's id; repeatable.")] = None,
    texts: Annotated[list[str] | None, Option("--text", help="A whole post or comment; repeatable.")] = None,
    ids_from: Annotated[Path | None, Option(help="A file of ids, one a line.")] = None,
    texts_from: Annotated[Path | None, Option(help="A file of texts, one a line.")] = None,
    side: Annotated[Literal["post", "comment"] | None, Option(help="Look only among posts, or comments.")] = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Erase posts or comments, with the pairs that hold them. This cannot be undone; `stc block` can."""
    from indexer.files import read_lines

    def listed(given: list[str] | None, file: Path | None) -> list[str]:
        lines = [line.strip() for _, line in read_lines(file, encoding)] if file else []
        return [*(given or []), *filter(None, lines)]

    opened = stc.open(workspace)
    removed = opened.remove(listed(ids, ids_from), listed(texts, texts_from), side=side)
    if as_json:
        print_json(asdict(removed))
    else:
        print(f"Removed {removed.pairs:,} pairs. The corpus has {opened.corpus.counts['pair']:,}.")
        for line in _what_is_left(removed):
            print(printable(line))


def _what_is_left(removed: Any) -> Iterator[str]:
    if removed.not_found:
        yield f"Not in the corpus: {len(removed.not_found):,} of those named, such as {removed.not_found[0]!r:.60}."
    if removed.copies:
        yield f"{removed.copies:,} other posts or comments have the same text: --text removes them all."
    for file in removed.files:
        yield f"It still stands in {file}."
    if removed.models:
        yield f"These were trained before, and may have learned from it until `stc train`: {', '.join(removed.models)}."
