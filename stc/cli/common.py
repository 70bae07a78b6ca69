"""Options and output that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_WORKSPACE = Path("stc-workspace")

WorkspaceOption = Annotated[
    Path, typer.Option("-w", "--workspace", envvar="STC_WORKSPACE", help="The workspace folder.")
]
SystemOption = Annotated[
    str | None, typer.Option("-s", "--system", help="A system's name. [default: hybrid once trained, else R2]")
]
SystemsOption = Annotated[list[str] | None, typer.Option("-s", "--system", help="A system's name; repeatable.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
EncodingOption = Annotated[str, typer.Option(help="The input files' encoding, such as gb18030 or utf-16.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))
