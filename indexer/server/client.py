"""One small REST layer for Elasticsearch and OpenSearch: signing in, retrying, and never a partial answer."""

import base64
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import elastic_transport as et
import orjson
from elastic_transport.client_utils import url_to_node_config

from indexer.server.options import ServerOptions, from_environment
from stc_core.errors import OutsideError, StcError
from stc_core.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECTIONS = 4
BUSY = (429, 502, 503, 504)
TIMEOUT, GREETING_TIMEOUT = 120.0, 10.0  # seconds for one answer
PATIENCE = 60.0  # seconds of retrying: enough for a server to restart
GREETING_PATIENCE = 1.0  # an address that has never answered is more likely wrong than restarting
PARTIAL_PATIENCE = 10.0
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0


class ServerError(OutsideError):
    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # the server's own name for it


class _PassingError(Exception):
    """A failure that may be gone on the next try."""

    def __init__(self, cause: str, patience: float = PATIENCE) -> None:
        super().__init__(cause)
        self.patience = patience


class _Json(et.JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        return orjson.loads(data)


class Client:
    def __init__(self, options: ServerOptions) -> None:
        self.url = options.url
        self._headers = _authorization(options)
        self._secrets = [options.password, options.api_key, *(value.split()[1] for value in self._headers.values())]
        self._transport = _transport(options)
        self._patience = _patience()
        self._greeted = False
        self._giving_up = threading.local()
        self.serverless = False
        try:
            if not isinstance(version := self.request("GET", "/", timeout=GREETING_TIMEOUT).get("version"), dict):
                raise self._not_a_server()
            self.serverless = version.get("build_flavor") == "serverless"
        except ServerError as error:
            if error.kind != "forbidden":  # an account may have rights to its indices alone
                raise
        self._greeted = True
        if self.serverless and (options.shards != 1 or options.replicas is not None):
            raise ServerError(f"{self.url} is serverless and chooses its own shards and replicas: give neither option.")

    def close(self) -> None:
        self._transport.close()

    def request(self, method: str, target: str, body: Any = None, timeout: float = TIMEOUT) -> dict[str, Any]:
        """Retried when the server is away or busy, so the request must be safe to repeat."""
        data = None if body is None else orjson.dumps(body)
        return self._retry(lambda: self._whole(self._send(method, target, data, "application/json", timeout)))

    def bulk(self, index: str, actions: Sequence[bytes]) -> None:
        """Each action is its two lines, with an `_id`, so that sending it twice stores it once."""
        target = f"/{index}/_bulk?filter_path=items.*.status,items.*.error"
        self._each(target, actions, "items", lambda item: self._whole(item["index"]))

    def search(self, index: str, bodies: Sequence[dict[str, Any]], whole_idf: bool = False) -> list[dict[str, Any]]:
        """Each search's "hits" object. `whole_idf` makes the shards agree on IDF first."""
        wanted = "status error timed_out _shards hits.total hits.hits.sort hits.hits.fields hits.hits._source"
        target = f"/{index}/_msearch?filter_path={','.join(f'responses.{path}' for path in wanted.split())}"
        header = b'{"search_type":"dfs_query_then_fetch"}\n' if whole_idf else b"{}\n"
        searches = [header + orjson.dumps(body) + b"\n" for body in bodies]
        return self._each(target, searches, "responses", lambda item: self._whole(item).get("hits", {}))

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """In order, over several connections. A failure or an interrupt also ends the other threads' retries."""
        if len(items) <= 1:
            yield from map(function, items)
            return
        ended = threading.Event()
        pool = ThreadPoolExecutor(CONNECTIONS, initializer=lambda: setattr(self._giving_up, "event", ended))
        try:
            yield from pool.map(function, items)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)

    def _each(self, target: str, lines: Sequence[bytes], key: str, read: Callable[[Any], Result]) -> list[Result]:
        """These answer 200 with failures inside: every item is read, and those that were turned away go again."""
        results: dict[int, Result] = {}

        def attempt() -> list[Result]:
            waiting = [at for at in range(len(lines)) if at not in results]
            data = b"".join([lines[at] for at in waiting])
            items = self._send("POST", target, data, "application/x-ndjson", TIMEOUT).get(key, [])
            if len(items) != len(waiting):
                raise ServerError(f"{self.url} answered {len(items)} of {len(waiting)} requests: check its log.")
            passing = None
            for at, item in zip(waiting, items, strict=True):
                try:
                    results[at] = read(item)
                except _PassingError as error:
                    passing = error
            if passing:
                raise passing
            return [results[at] for at in range(len(lines))]

        return self._retry(attempt) if lines else []

    def _retry(self, attempt: Callable[[], Result]) -> Result:
        ended = getattr(self._giving_up, "event", None) or threading.Event()
        pause = FIRST_PAUSE
        deadlines: dict[float, float] = {}  # a restart is first no answer and then partial ones: each gets its time
        while True:
            try:
                return attempt()
            except _PassingError as error:
                patience = error.patience * self._patience / PATIENCE
                deadlines.setdefault(patience, time.monotonic() + patience)
                if time.monotonic() >= max(deadlines.values()) or ended.wait(pause):
                    raise ServerError(f"{self.url} {error}") from None
                if pause < LONGEST_PAUSE <= 2 * pause:
                    log.warning("%s is away or busy; trying for up to %.0f s.", self.url, patience)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _send(self, method: str, target: str, data: bytes | None, content: str, timeout: float) -> dict[str, Any]:
        headers = {"accept": "application/json", "content-type": content, **self._headers}
        try:
            meta, body = self._transport.perform_request(
                method, target, body=data, headers=headers, request_timeout=timeout
            )
        except et.SerializationError:
            raise self._not_a_server() from None
        except et.TransportError as error:
            if isinstance(error, et.TlsError) and not self._greeted:
                raise self._untrusted(str(error.message)) from None
            cause = "does not answer: check the address (and http or https), and that the server is running."
            raise _PassingError(cause, PATIENCE if self._greeted else GREETING_PATIENCE) from None
        if meta.status not in (401, 403, *BUSY) and not (self._greeted or meta.status == 200):
            raise self._not_a_server()
        if meta.status >= 300:
            raise self._failure(meta.status, body.get("error") if isinstance(body, dict) else None)
        if not isinstance(body, dict):
            raise self._not_a_server()
        return body

    def _whole(self, answer: dict[str, Any]) -> dict[str, Any]:
        if "error" in answer or answer.get("status", 200) not in (200, 201):
            raise self._failure(answer.get("status", 500), answer.get("error"))
        shards = answer.get("_shards", {})
        # Only a search counts skipped shards, and only there must every shard have answered.
        unheard = "skipped" in shards and shards["successful"] < shards["total"]
        if answer.get("timed_out") or shards.get("failed") or unheard:
            cause = "gave a partial result (it timed out, or a shard failed): check the cluster's health."
            raise _PassingError(cause, PARTIAL_PATIENCE)
        return answer

    def _failure(self, status: int, error: Any) -> Exception:
        details = error if isinstance(error, dict) else {"reason": error}
        details = (details.get("root_cause") or [details])[0]
        kind = str(details.get("type", ""))
        reason = self._clean(": ".join(str(part) for part in (f"HTTP {status}", kind, details.get("reason")) if part))
        if status in BUSY:
            return _PassingError(f"stays busy or unavailable ({reason}): try again later.")
        if status == 401:
            return ServerError(
                f"{self.url} {'refused the credentials' if self._headers else 'needs credentials'}: "
                "set STC_SERVER_USER and STC_SERVER_PASSWORD, or STC_SERVER_API_KEY."
            )
        if status == 403:
            return ServerError(f"{self.url} forbids this ({reason}): check the account's privileges.", "forbidden")
        if kind == "index_not_found_exception":
            return ServerError(
                f"{self.url} does not hold this workspace's build ({reason}): open the workspace again if it was "
                "rebuilt, else check the address or run `stc index --force` again.",
                kind,
            )
        return ServerError(f"{self.url} refused a request ({reason}): check its log.", kind)

    def _clean(self, text: str) -> str:
        """A server or a proxy may quote what we sent."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return " ".join(text.split())[:300]

    def _not_a_server(self) -> ServerError:
        return ServerError(f"{self.url} answers, but not as Elasticsearch or OpenSearch does: check the address.")

    def _untrusted(self, cause: str) -> ServerError:
        if "certificate" in cause.lower():
            return ServerError(
                f"{self.url} has a certificate that cannot be verified for that host: "
                "give its authority's file with --ca-file or STC_SERVER_CA_FILE."
            )
        return ServerError(f"{self.url} does not speak TLS as expected: check whether it is http or https.")


def _authorization(options: ServerOptions) -> dict[str, str]:
    def encoded(pair: str) -> str:
        return base64.b64encode(pair.encode(errors="surrogateescape")).decode()

    if key := (options.api_key or "").strip():
        return {"authorization": f"ApiKey {encoded(key) if ':' in key else key}"}
    return {"authorization": f"Basic {encoded(f'{options.user}:{options.password}')}"} if options.user else {}


def _transport(options: ServerOptions) -> et.Transport:
    try:
        node = url_to_node_config(options.url, use_default_ports_for_scheme=True)
        node = node.replace(connections_per_node=4 * CONNECTIONS)
        if node.scheme == "https" and options.ca_file:
            context = ssl.create_default_context(cafile=options.ca_file)
            # Python 3.13 sets this flag, which rejects the authority that Elasticsearch makes: it lacks keyUsage.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            node = node.replace(ssl_context=context)
    except OSError:
        raise StcError(f"{options.ca_file} is missing or holds no certificate: give a PEM file.") from None
    except ValueError:
        raise StcError(f"{options.url} is not an address: write it like http://localhost:9200.") from None
    return et.Transport([node], max_retries=0, serializers={"application/json": _Json()})


def _patience() -> float:
    setting = from_environment("patience") or str(PATIENCE)
    try:
        return max(0.0, float(setting))
    except ValueError:
        raise StcError(f"STC_SERVER_PATIENCE is {setting!r}: set it to a number of seconds.") from None
