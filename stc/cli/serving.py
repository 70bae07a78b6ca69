"""`stc serve`."""

from typing import Annotated, Any

import typer

from stc.cli.common import DEFAULT_WORKSPACE, SystemsOption, WorkspaceOption, with_options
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
    **defaults: Any,
) -> None:
    """Serve the trained systems: a playground, a JSON API and an OpenAI-style chat API."""
    import stc
    from stc.web.api import reply_app
    from stc.web.guard import Access
    from stc.web.server import run_server

    access = Access(host, token, tuple(allow_host or ()), tuple(allow_origin or ()))
    run_server(reply_app(stc.open(workspace), access, systems or (), **defaults), access, port)
