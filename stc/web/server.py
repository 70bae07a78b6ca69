"""What the two servers share: a guarded application with a front page, and the way it is run."""

import gc
import signal
import socket
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from threadpoolctl import threadpool_limits

from stc.web.guard import Access, Guard, error_response
from stc_core.errors import OutsideError, StcError

STATIC = Path(__file__).parent / "static"
GRACE_SECONDS = 25  # for running requests, on being told to stop; orchestrators usually kill after 30


def json_response(content: Any, status: int = 200) -> Response:
    """Several times faster than FastAPI's own encoding, which checks the result again."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, media_type="application/json")


def guarded_app(access: Access, front_page: str, **settings: Any) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, **settings)
    app.add_middleware(Guard, access=access)
    if access.origins:
        app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_exception_handler(StcError, _refuse)
    app.add_exception_handler(HTTPException, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.add_exception_handler(Exception, _refuse)
    add_page(app, "/", front_page)
    app.mount("/static/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def add_page(app: FastAPI, path: str, name: str) -> None:
    app.add_route(path, lambda request: FileResponse(STATIC / name), include_in_schema=False)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    if isinstance(error, StcError):
        return error_response(503 if isinstance(error, OutsideError) else 400, str(error))
    if not isinstance(error, RequestValidationError):
        return error_response(500, "the server has failed; its log says how")
    if isinstance(error.body, bytes):
        return error_response(415, "send JSON, with `Content-Type: application/json`")
    first = error.errors()[0]  # never the input itself, which may be large
    return error_response(422, f"{'.'.join(str(step)[:40] for step in first['loc'])}: {first['msg']}")


def run_server(app: FastAPI, access: Access, port: int, pages: Mapping[str, str] | None = None) -> None:
    serve_on(app, listen(app.title, access, port, pages))


def listen(name: str, access: Access, port: int, pages: Mapping[str, str] | None = None) -> socket.socket:
    """Print the address once it takes connections."""
    ipv6 = ":" in access.host
    try:
        listener = socket.create_server((access.host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
    except OSError as error:
        raise StcError(f"cannot listen on {access.host}: {error.strerror}; give another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{access.host}]" if ipv6 else access.host
    address = f"http://{host}:{listener.getsockname()[1]}/"
    others = [f"{title}: {address}{path}" for title, path in (pages or {}).items()]
    print(f"{name}: {address} (Ctrl-C stops it)", *others, sep="\n", flush=True)
    return listener


def serve_on(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM, after which the requests that have come are still answered."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    threadpool_limits(1, "blas")  # a reply's matrices are small, and idle threads spin on other workers' cores
    gc.freeze()  # or each full collection walks every loaded module, and stalls all requests
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes the signal on when it is done: a stop is no failure
        signal.signal(number, server.handle_exit)
    server.run([listener])
