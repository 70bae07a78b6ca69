"""A mock server that can be made to fail. It scores as Elasticsearch does, with the factor k1 + 1."""

import json
import math
import re
import threading
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from indexer.server import builds, client

PAIRS = [("周末去爬黄山", "黄山的日出很美"), ("晚饭吃什么", "晚饭吃饺子"), ("今天终于下雪了", "下雪天适合爬黄山看雪景")]


class Mock(ThreadingHTTPServer):
    """`tamper(endpoint, answer)` may change an answer, or return a status and a body to send instead."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.indices = {}
        self.authorization = None
        self.flavor = "default"
        self.requests = []  # each one's target and lines
        self.merging = 0  # how many more times the merge's task is reported as running
        self.tamper = lambda endpoint, answer: None
        self.item_status = lambda document: 201

    def answer(self, method, names, endpoint, lines):
        if not names:
            return 200, {"version": {"number": "8.15.0", "build_flavor": self.flavor}}
        if self.flavor == "serverless" and endpoint == "_forcemerge":
            return 410, {"error": {"type": "api_not_available_exception"}}
        if self.flavor == "serverless" and method == "PUT" and re.search("shards|replicas", json.dumps(lines)):
            return 400, {"error": {"reason": "Settings [...] are not available when running in serverless mode"}}
        if names == "_tasks":
            self.merging -= 1
            return 200, {"completed": self.merging < 0}
        if endpoint == "_forcemerge" and "wait_for_completion=false" in self.requests[-1][0]:
            return 200, {"task": "node:1"}
        if method == "PUT" and not endpoint:
            if names in self.indices:
                return 400, {"error": {"type": "resource_already_exists_exception"}}
            self.indices[names] = {"mappings": lines[0]["mappings"], "documents": {}}
        if "*" not in names and not set(names.split(",")) <= set(self.indices):
            return 404, {"error": {"type": "index_not_found_exception"}}
        found = {name: it for name, it in self.indices.items() if any(fnmatch(name, n) for n in names.split(","))}
        if method == "DELETE":
            del self.indices[names]
        if endpoint == "_mapping":
            return 200, {name: {"mappings": it["mappings"]} for name, it in found.items() if it["mappings"]}
        if endpoint == "_count":
            return 200, {"count": sum(len(it["documents"]) for it in found.values())}
        if endpoint == "_bulk":
            return 200, {"items": [self.store(found[names], document) for document in lines[1::2]]}
        if endpoint == "_msearch":
            return 200, {"responses": [search(list(found[names]["documents"].values()), body) for body in lines[1::2]]}
        return 200, {"acknowledged": True}

    def store(self, index, document):
        if (status := self.item_status(document)) != 201:
            return {"index": {"status": status, "error": {"type": "mock_exception", "reason": "no\nthanks"}}}
        index["documents"][document["row"]] = document
        return {"index": {"status": 201}}


def search(documents, body):
    if "bool" in body["query"]:
        texts = {it["row"]: it["words"].split() for it in documents if it["words"]}
        average, scores = sum(map(len, texts.values())) / len(texts), {}
        for clause in body["query"]["bool"]["should"]:
            word, boost = clause["term"]["words"].values()
            counts = {row: words.count(word) for row, words in texts.items() if word in words}
            weight = 2.2 * boost * math.log(1 + (len(texts) - len(counts) + 0.5) / (len(counts) + 0.5))
            for row, count in counts.items():
                scores[row] = scores.get(row, 0) + weight * count / (count + 0.3 + 0.9 * len(texts[row]) / average)
        hits = [{"sort": [scores[row], row]} for row in sorted(scores, key=lambda row: (-scores[row], row))]
    else:
        [(by, values)] = body["query"]["constant_score"]["filter"]["terms"].items()
        hits = [
            {"sort": [it[by]], "_source": it, "fields": {name: [it[name]] for name in body.get("docvalue_fields", ())}}
            for it in documents
            if it[by] in values
        ]
    shards = {"total": 2, "successful": 2, "skipped": 0, "failed": 0}
    return {"status": 200, "timed_out": False, "_shards": shards, "hits": {"hits": hits[: body["size"]]}}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        mock = self.server
        lines = [json.loads(line) for line in self.rfile.read(int(self.headers["content-length"] or 0)).splitlines()]
        names, _, endpoint = urlsplit(self.path).path[1:].partition("/")
        mock.requests.append((self.path, lines))
        if mock.authorization not in (None, given := self.headers["authorization"]):
            status, answer = 401, {"error": {"reason": f"bad header {given}"}}
        else:
            status, answer = mock.answer(self.command, names, endpoint, lines)
            status, answer = mock.tamper(endpoint or self.command, answer) or (status, answer)
        self.send_response(status)
        self.send_header("content-type", "text/html" if isinstance(answer, str) else "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for setting in ("URL", "USER", "PASSWORD", "API_KEY", "CA_FILE", "PATIENCE"):
        monkeypatch.delenv(f"STC_SERVER_{setting}", raising=False)


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("STC_SERVER_PATIENCE", "0.6")
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(builds, "MERGE_POLL", 0.001)
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pairs(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{post}\t{comment}\n" for post, comment in PAIRS), encoding="utf-8")
    return path
