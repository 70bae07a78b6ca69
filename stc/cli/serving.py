"""`stc serve`."""

import gc
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from stc.cli.common import DEFAULT_WORKSPACE, SystemsOption, WorkspaceOption, log_to_stderr, with_options
from stc_core.options import ReplyOptions
from stc_core.settings import declared

app = typer.Typer()

HostOption = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs --token.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")]
TokenOption = Annotated[str | None, typer.Option(envvar="STC_TOKEN", help="A secret that every request must bear.")]
HostsOption = Annotated[
    list[str] | None, typer.Option(help="A host name by which clients reach this server; repeatable.")
]


@app.command()
@with_options(ReplyOptions, *(declared(ReplyOptions).keys() - {"min_confidence", "fallback"}))
def serve(
    systems: SystemsOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    token: TokenOption = None,
    allow_host: HostsOption = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="A web client's origin, such as http://localhost:3000; repeatable.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that answer; one a core is usual.")] = 1,
    log: Annotated[bool, typer.Option(help="Write a JSON line a request to standard error.")] = True,
    log_texts: Annotated[bool, typer.Option("--log-texts", help="Also log what users wrote, and the reply.")] = False,
    feedback: Annotated[bool, typer.Option(help="Take thumbs up and down from clients.")] = True,
    **defaults: Any,
) -> None:
    """Serve a playground, a JSON API and an OpenAI-style chat API. It follows changes to the workspace."""
    from stc.web.guard import Access
    from stc.web.server import listen, run_server
    from stc.web.workers import run_workers

    access = Access(host, token, tuple(allow_host or ()), tuple(allow_origin or ()))
    make = partial(_app, workspace, log, access, systems or (), feedback=feedback, log_texts=log_texts, **defaults)
    if workers == 1:
        return run_server(make(), access, port)
    make()  # so that a mistake shows once, and at once
    gc.collect()
    run_workers(make, listen("stc", access, port), workers)


def _app(workspace: Path, log: bool, *arguments: Any, **options: Any) -> Any:
    """Each worker calls this in a fresh process."""
    import stc
    from stc.web.api import reply_app
    from stc.web.monitoring import request_log

    log_to_stderr()
    request_log.setLevel("INFO" if log else "WARNING")
    return reply_app(stc.open(workspace), *arguments, **options)
