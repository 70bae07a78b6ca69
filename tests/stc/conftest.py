import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ModelServer(ThreadingHTTPServer):
    """An OpenAI-style server. It plays `script` first, a step a call, and then answers `respond(the user's data)`.

    A step is a status, "hang", a choice as a dict, or the answer's text.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.calls, self.keys, self.respond = [], [], [], None
        self.hanging, self.released = threading.Event(), threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.calls.append(body)
        server.keys.append(self.headers["Authorization"])
        step = server.script.pop(0) if server.script else server.respond(json.loads(body["messages"][1]["content"]))
        if step == "hang":
            server.hanging.set()
            server.released.wait()
            return
        choice = {"message": {"content": step}, "finish_reason": "stop"} if isinstance(step, str) else step
        status = step if isinstance(step, int) else 200
        answer = {"choices": [choice]} if status == 200 else {"error": {"message": f"no, {server.keys[-1]}"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def model(monkeypatch):
    for name in ("STC_LLM", "STC_LLM_URL", "STC_LLM_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()
