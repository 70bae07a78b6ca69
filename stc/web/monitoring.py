"""A log line and Prometheus's counters for each request. Routes add what they know through the request's scope."""

import logging
import os
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

import orjson
from fastapi import Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stc.web.following import Follower

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # through which workers add up their counts
request_log = logging.getLogger("stc.requests")


class Metrics:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._registry = follower, CollectorRegistry()
        own: dict[str, Any] = {"namespace": "stc", "registry": self._registry}
        self.requests = Counter("requests", "Requests answered.", ["route", "system", "status"], **own)
        self.seconds = Histogram("request_seconds", "Time to answer.", ["route", "system"], **own)
        self.contexts = Counter("contexts", "Contexts asked for replies.", ["system"], **own)
        self.unanswered = Counter("unanswered", "Contexts that got no reply but the fallback.", ["system"], **own)
        self.feedback = Counter("feedback", "Ratings given.", ["rating"], **own)
        self._pairs = Gauge("pairs", "Pairs in the corpus served.", multiprocess_mode="mostrecent", **own)
        self._following = Gauge("following", "1 if the latest state is served.", multiprocess_mode="mostrecent", **own)
        ProcessCollector(registry=self._registry)

    def page(self) -> Response:
        self._pairs.set(self._follower.current().corpus.counts["pair"])
        self._following.set(not self._follower.problem)
        registry = self._registry
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(registry := CollectorRegistry())
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class Monitor:
    """ASGI middleware. It names a request by its route, never by its path, which is the client's own text."""

    def __init__(self, app: ASGIApp, metrics: Metrics, log_texts: bool) -> None:
        self._app, self._metrics, self._log_texts = app, metrics, log_texts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        metrics, noted = self._metrics, scope.get("stc", {})
        route, system = getattr(scope.get("route"), "path", "other"), noted.get("system", "")
        metrics.requests.labels(route, system, status).inc()
        metrics.seconds.labels(route, system).observe(seconds)
        if "contexts" in noted:
            metrics.contexts.labels(system).inc(noted["contexts"])
            metrics.unanswered.labels(system).inc(noted["unanswered"])
        if "rating" in noted:
            metrics.feedback.labels(noted["rating"] or "withdrawn").inc()
        if request_log.isEnabledFor(logging.INFO):
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            line = {"time": time, "method": scope["method"], "route": route, "status": status}
            line |= {"ms": round(1000 * seconds, 1), **noted, **(scope.get("stc.texts", {}) if self._log_texts else {})}
            request_log.info(orjson.dumps(line).decode())
