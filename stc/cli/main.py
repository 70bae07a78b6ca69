"""The entry point: gathers the commands, and turns a user's mistake into one line."""

import io
import os
import sys
from typing import Annotated

import typer

from stc.cli import (
    blocking,
    building,
    demo,
    experiments,
    fetching,
    generating,
    judging,
    replying,
    scoring,
    serving,
    updating,
)
from stc.cli.common import log_to_stderr
from stc.shadowing import check_not_hidden
from stc_core.errors import StcError
from stc_core.version import VERSION

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (
    demo,
    fetching,
    building,
    updating,
    blocking,
    replying,
    scoring,
    experiments,
    generating,
    judging,
    serving,
):
    app.add_typer(module.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Short text conversation: retrieve or generate replies, write NTCIR runs and score them."""


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log_to_stderr()
    try:
        check_not_hidden()
        app(prog_name="stc")
    except StcError as error:
        sys.exit(f"stc: {error}")
    except OSError as error:
        path = error.filename2 or error.filename  # a rename's target, not its temporary file
        place = f"{os.fsdecode(path)}: " if path else ""
        sys.exit(f"stc: {place}{error.strerror or error}. What was stored before is unchanged.")
