"""Options and output that several commands share."""

import json
import logging
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from stc_core.settings import declared

DEFAULT_WORKSPACE = Path("stc-workspace")

WorkspaceOption = Annotated[
    Path, typer.Option("-w", "--workspace", envvar="STC_WORKSPACE", help="The workspace folder.")
]
SystemOption = Annotated[
    str | None, typer.Option("-s", "--system", help="A name, R2(k1=0.9) or file.py:name. [default: hybrid]")
]
SystemsOption = Annotated[
    list[str] | None, typer.Option("-s", "--system", help="A name, R2(k1=0.9) or file.py:name; repeatable.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
EncodingOption = Annotated[str, typer.Option(help="The input files' encoding, such as gb18030 or utf-16.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def log_to_stderr() -> None:
    log = logging.getLogger("stc")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))


def with_options(options: type, *without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each field of a dataclass. Its `**options` then holds them, None if not given."""

    def parameter(name: str, hint: Any, about: Any) -> Parameter:
        flag = about.get("flag") or f"--{name.replace('_', '-')}"
        flag += f"/--no-{flag[2:]}" if hint == bool | None else ""
        option = typer.Option(flag, help=about["help"], min=about["least"], max=about["most"], show_default=False)
        kind = (list[Path] if about.get("files") else hint) | None
        return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = signature(command).parameters.values()
        flagged = {name: field for name, field in declared(options).items() if field[1].get("flag", True)}
        added = [parameter(name, *field) for name, field in flagged.items() if name not in without]

        def run(**values: Any) -> None:
            command(**{name: value for name, value in values.items() if value is not None or name not in flagged})

        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = signature(command).replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return run

    return decorate
