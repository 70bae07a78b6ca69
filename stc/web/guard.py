"""Who may talk to our servers: the checks on Host, Origin and the token."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass, field
from functools import cached_property

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stc_core.errors import StcError

MAX_BODY_BYTES = 1 << 20
MAX_CHAT_BODY_BYTES = 32 << 20  # chat clients resend every image of a chat, though none is read

# The pages themselves hold no data. They ask for the token and send it with each call.
_OPEN_PATHS = ("/", "/results", "/health", "/docs", "/openapi.json")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # the address to listen on
    token: str | None = field(default=None, repr=False)
    host_names: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()  # of web clients that are served from elsewhere

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise StcError("a token is one or more ASCII characters without spaces; give --token another")
        if self.token is None and not is_loopback(self.host):
            raise StcError(f"--host {self.host} lets other machines in; set a secret with STC_TOKEN or --token")
        for origin in self.origins:
            if not re.fullmatch(r"[\w+.-]+://[^/*\s]+", origin):
                raise StcError(f"--allow-origin {origin}: give a scheme and a host, such as http://localhost:3000")

    @cached_property
    def _names(self) -> set[str]:
        own = ["localhost", "127.0.0.1"] if is_loopback(self.host) else ["localhost", socket.gethostname()]
        return {name.lower() for name in (*own, self.host, *self.host_names)}

    def knows_host(self, header: str) -> bool:
        """A stranger's name that resolves to us is DNS rebinding. A bare address cannot be."""
        match = _HOST.fullmatch(header.lower())
        if match is None:
            return False
        name = match[1] or match[2]
        return name in self._names or is_loopback(name) or (not is_loopback(self.host) and _address(name) is not None)

    def knows_origin(self, origin: str, host: str) -> bool:
        return origin in (f"http://{host}", f"https://{host}", *self.origins)

    def admits(self, authorization: bytes) -> bool:
        scheme, _, token = authorization.partition(b" ")
        return self.token is None or (scheme.lower() == b"bearer" and hmac.compare_digest(token, self.token.encode()))


def error_response(status: int, message: str) -> JSONResponse:
    """In OpenAI's shape, so that chat clients show the message."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    error = {"message": message.encode(errors="replace").decode(), "type": kind, "param": None, "code": str(status)}
    return JSONResponse({"error": error}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def _limited(scope: Scope, receive: Receive) -> Receive:
    """Refuses a body by its declared length, or else as soon as too much of it has come."""
    limit, received = MAX_CHAT_BODY_BYTES if scope.get("path", "").startswith("/v1/") else MAX_BODY_BYTES, 0
    declared = dict(scope.get("headers", ())).get(b"content-length", b"")

    async def limited() -> Message:
        nonlocal received
        if not declared.isdigit() or int(declared) <= limit:
            message = await receive()
            if (received := received + len(message.get("body", b""))) <= limit:
                return message
        raise HTTPException(413, f"a request's body has at most {limit >> 20} MiB")

    return limited


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. It refuses a request before any of its body is read."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, _limited(scope, receive), send_with_policy)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1")
        if not self.access.knows_host(host):
            return error_response(400, "unknown Host; start the server with --allow-host NAME to use this name")
        if b"origin" in headers and not self.access.knows_origin(headers[b"origin"].decode("latin-1"), host):
            return error_response(403, "pages from this Origin may not call this server")
        is_open = scope["path"] in _OPEN_PATHS or scope["path"].startswith("/static/")
        if not is_open and not self.access.admits(headers.get(b"authorization", b"")):
            return error_response(401, "this server needs its token; send `Authorization: Bearer TOKEN`")
        return None
