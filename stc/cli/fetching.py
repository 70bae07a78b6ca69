"""`stc fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from stc.cli.common import JsonOption, print_json

app = typer.Typer()


@app.command()
def fetch(
    name: Annotated[str | None, typer.Argument(help="The corpus. Without a name, lists them.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to put it in. By default, its name.")] = None,
    mirror: Annotated[str | None, typer.Option(envvar="STC_MIRROR", help="An address to use for GitHub's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Download a public corpus, check it against its hash, and print the path to index."""
    from stc.fetch import CORPORA, download_of
    from stc.fetch import fetch as fetch_corpus

    if name is None:
        if as_json:
            print_json({name: {"description": it.description, "terms": it.terms} for name, it in CORPORA.items()})
        else:
            print("\n".join(f"{name:15} {it.description}" for name, it in CORPORA.items()))
        return
    download = download_of(name)
    typer.echo(f"{name}: {download.description}", err=True)
    typer.echo(f"Source: {download.credit}, {download.source}\nTerms: {download.terms}", err=True)
    path = fetch_corpus(name, out, mirror)
    typer.echo(f"The hashes match. Next: stc index {shlex.quote(str(path))}", err=True)
    if as_json:
        print_json({"name": name, "path": str(path), "source": download.source, "terms": download.terms})
    else:
        print(path)
