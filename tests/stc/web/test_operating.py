"""A server whose workspace changes, and what its operator sees."""

import gc
import json
import logging
import os
import re
import signal
import socket
import subprocess
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import stc
from stc.web.api import reply_app
from stc.web.guard import Access

PAIRS = [
    ("下雪了", "下雪，多穿点"),
    ("下雪了", "下雪就去堆雪人"),
    ("晚饭", "吃饺子"),
    ("下雪找谁", "下雪请打13812345678"),
]
SLOW = """import pathlib, time, stc
def generate(context, k):
    with pathlib.Path(__file__).with_name("asked").open("a") as file:
        file.write(context[-1] + "\\n")
    time.sleep(0.3)
    return ["slow and steady"]
bot = stc.System("slow", generate=generate)
"""


@pytest.fixture
def small(tmp_path):
    return stc.index(PAIRS, tmp_path / "w")


def serving(workspace, *systems, **options):
    return TestClient(reply_app(stc.open(workspace.path), Access(), systems, **options), "http://127.0.0.1")


def replies(client, **body):
    response = client.post("/reply", json={"context": "终于下雪", "system": "R2", **body})
    assert response.status_code == 200, response.text
    return {reply["text"] for reply in response.json()["replies"]} - {PAIRS[3][1]}


def counted(text, name, **labels):
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


@pytest.mark.parametrize("back_end", ["embedded", pytest.param("server", marks=pytest.mark.server)])
def test_every_change_is_served_at_once_with_no_failed_request(tmp_path, back_end):
    server = {"url": os.environ.get("STC_TEST_URL") or pytest.skip("no STC_TEST_URL")} if back_end == "server" else {}
    workspace, busy = stc.index(PAIRS, tmp_path / "w", **server), [True]
    changes = [
        (lambda: workspace.add([("天气", "下雪路滑")]), {"下雪，多穿点", "下雪就去堆雪人", "下雪路滑"}),
        (lambda: workspace.remove(texts=["下雪，多穿点"]), {"下雪就去堆雪人", "下雪路滑"}),
        (lambda: workspace.block(words=["雪人"]), {"下雪路滑"}),
        (lambda: stc.index(PAIRS, workspace.path, force=True, **server), {"下雪，多穿点"}),
        (lambda: stc.open(workspace.path).train("R3"), {"下雪，多穿点"}),
    ]

    def keep_asking():
        while busy:
            replies(client, system=None)
            time.sleep(0.01)

    with serving(workspace) as client, ThreadPoolExecutor() as pool:
        asking, states = pool.submit(keep_asking), [client.get("/health").json()["state"]]
        try:
            for change, expected in changes:
                change()
                assert replies(client) == expected
                states.append(client.get("/health").json()["state"])
        finally:
            busy.clear()
        asking.result()
        assert len(set(states)) == len(states)
        assert replies(client, system="R3") == {"下雪，多穿点"}


def test_a_replaced_corpus_is_let_go_without_a_collection(small):
    opened = stc.open(small.path)
    client, corpus = TestClient(reply_app(opened, Access()), "http://127.0.0.1"), weakref.ref(opened.corpus)
    del opened
    gc.disable()
    try:
        replies(client, system=None)
        small.add([("天气", "下雪路滑")])
        replies(client)
        assert corpus() is None
    finally:
        gc.enable()


def test_health_says_when_it_cannot_follow(small):
    small.train("R3")
    client = serving(small, "R3")
    before = replies(client, system="R3")
    changed = stc.index([("snow", "coat")], small.path, force=True)
    assert replies(client, system="R3") == before
    health = client.get("/health")
    assert (health.status_code, health.json()["status"]) == (503, "stale")
    assert "stc train" in health.json()["problem"]
    changed.train("R3")
    assert (replies(client, system="R3"), client.get("/health").status_code) == (set(), 200)


def test_feedback_fallback_and_search(small):
    client, down = serving(small, fallback="请稍等"), {"context": "终于下雪", "reply": "下雪，多穿点", "rating": "down"}
    assert client.post("/feedback", json=down).status_code == 200
    assert replies(client) == {"下雪就去堆雪人"}
    assert serving(small, feedback=False).post("/feedback", json=down).status_code == 403
    answer = client.post("/reply", json={"context": "终于下雪", "min_confidence": 1}).json()
    assert [(reply["text"], reply["source"]) for reply in answer["replies"]] == [("请稍等", "fallback")]
    assert answer["reason"]
    small.block(texts=["下雪就去堆雪人"])
    for field in ("pair", "post", "comment"):
        hits = client.post("/search", json={"query": "下雪", "field": field}).json()["hits"]
        assert [(hit["post"], hit["comment"]) for hit in hits] == PAIRS[:1]


@pytest.mark.parametrize("log_texts", [False, True])
def test_the_log_and_the_metrics_hold_no_text_unless_asked(small, caplog, log_texts, monkeypatch):
    monkeypatch.setattr(logging.getLogger("stc"), "propagate", True)
    client = serving(small, log_texts=log_texts)
    with caplog.at_level(logging.INFO, "stc.requests"):
        replies(client), replies(client, context="qzxv"), client.get("/qzxv?qzxv"), client.get("/v1/models/qzxv")
    lines = [json.loads(record.message) for record in caplog.records if record.name == "stc.requests"]
    assert [(line["route"], line["status"]) for line in lines[1:]] == [
        ("/reply", 200),
        ("other", 404),
        ("/v1/models/{name}", 404),
    ]
    assert ["qzxv" in json.dumps(line) for line in lines] == [False, log_texts, False, False]
    page = client.get("/metrics").text
    assert [counted(page, f"stc_{name}_total", system="R2") for name in ("requests", "unanswered")] == [2, 1]
    assert counted(page, "stc_pairs") == 4 and "qzxv" not in page


@pytest.mark.parametrize("workers", [1, 2])
def test_a_hang_up_drops_its_work_and_a_stop_finishes_the_rest(start, small, tmp_path, workers):
    def asked(text):
        while text not in (seen := (tmp_path / "asked").read_text()):
            time.sleep(0.02)
        return seen

    (tmp_path / "slow.py").write_text(SLOW)
    url, process = start(
        "serve", "-w", small.path, "-s", tmp_path / "slow.py:bot", "--workers", workers, stderr=subprocess.PIPE
    )
    body = json.dumps({"contexts": ["abandoned"] * 256}).encode()
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        head = b"POST /reply/batch HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection.sendall(head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        asked("abandoned")
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client, ThreadPoolExecutor() as pool:
        while not counted(client.get("metrics").text, "stc_requests_total", status="499"):
            time.sleep(0.05)
        last = pool.submit(client.post, "reply", json={"context": "hello there"})
        assert asked("hello there").count("abandoned") < 20
        process.send_signal(signal.SIGTERM)
        assert last.result().json()["replies"][0]["text"] == "slow and steady"
    assert process.wait(60) == 0
    assert re.findall(r'"route":"/reply\S*?","status":(\d+)', process.stderr.read()) == ["499", "200"]


def test_no_log(start, small):
    url, process = start("serve", "-w", small.path, "-s", "R2", "--no-log", stderr=subprocess.PIPE)
    assert httpx.get(url + "health", timeout=120, trust_env=False).status_code == 200
    process.terminate()
    assert (process.wait(60), process.stderr.read()) == (0, "")
