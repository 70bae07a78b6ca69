import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import openai
import pytest
from fastapi.testclient import TestClient

from stc.web.api import reply_app
from stc.web.batching import Lane
from stc.web.guard import Access
from stc.web.schemas import ErrorResponse
from stc_core.errors import StcError
from stc_core.protocols import ReplyOptions

POSTS = ["今天终于下雪了", "晚上去吃火锅", "加班好累", "🙂"]
LOCAL = "http://127.0.0.1:8000"


@pytest.fixture(scope="module")
def client(shared_workspace):
    with TestClient(reply_app(shared_workspace, Access()), LOCAL) as client:
        yield client


def test_replies_are_the_python_apis(client, shared_workspace):
    asked = [(post, system, k) for post in POSTS for system in ("R1", "R2") for k in (1, 10)]
    with ThreadPoolExecutor(8) as pool:
        bodies = [{"context": post, "system": system, "k": k} for post, system, k in asked]
        answers = list(pool.map(lambda body: client.post("/reply", json=body).json()["replies"], bodies))
    assert answers == [list(map(asdict, shared_workspace.reply(*question))) for question in asked]
    contexts = [POSTS[0], POSTS[1:3]]
    batch = client.post("/reply/batch", json={"contexts": contexts, "explain": True}).json()["replies"]
    assert batch == [list(map(asdict, replies)) for replies in shared_workspace.reply_many(contexts, explain=True)]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/reply", {"context": "好", "k": 101}, 422, "100"),
        ("/reply", {"context": "好" * 10_001}, 422, "10000"),
        ("/reply", {"context": ["好"] * 101}, 422, "100"),
        ("/reply", {"context": []}, 422, "context"),
        ("/reply", {"context": "好", "sytem": "R1"}, 422, "sytem"),
        ("/reply", {"context": "好", "system": "R9"}, 404, "R2"),
        ("/reply/batch", {"contexts": ["好"] * 257}, 422, "256"),
        ("/reply/batch", {"contexts": ["好" * 9000] * 50}, 413, "1 MiB"),
        ("/v1/chat/completions", {"messages": [{"role": "system", "content": "好"}]}, 422, "no user message"),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": "好" * 10_001}]}, 422, "10,000"),
        ("/v1/responses", {"input": "好", "previous_response_id": "resp_1"}, 400, "whole chat"),
        ("/score", {"context": "好", "candidates": []}, 422, "candidates"),
        ("/feedback", {"context": "好", "reply": "嗯", "rating": "fine"}, 422, "rating"),
    ],
)
def test_requests_past_a_limit_are_refused(client, path, body, status, message):
    response = client.post(path, json=body)
    assert (response.status_code, message in response.text) == (status, True)
    assert ErrorResponse(**response.json()).error.code == str(status)


@pytest.mark.parametrize(
    "content", [b"{", b"\xff", b"[" * 50_000, rb'{"context": "\ud800"}', b'{"context": "a", "noise": NaN}']
)
def test_broken_json_is_the_clients_fault(client, content):
    assert client.post("/reply", content=content, headers={"Content-Type": "application/json"}).is_client_error


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "127.0.0.1.other.example"}, 400),
        ({"Origin": LOCAL}, 200),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    assert client.get("/systems", headers=headers).status_code == status


def test_another_address_needs_its_token(shared_workspace):
    with pytest.raises(StcError, match="--token"):
        Access("0.0.0.0")
    access = Access("0.0.0.0", "sesame", ("stc.example",), ("http://chat.example",))
    client = TestClient(reply_app(shared_workspace, access, ["R2"]), "http://stc.example")  # in process: no socket
    for token, status in (("", 401), ("Bearer sesam", 401), ("Bearer sesame", 200)):
        assert client.post("/reply", json={"context": "好"}, headers={"Authorization": token}).status_code == status
    assert client.get("/health").status_code == 200
    models = client.get("/v1/models", headers={"Authorization": "Bearer sesame", "Origin": "http://chat.example"})
    assert [model["id"] for model in models.json()["data"]] == ["R2"]
    assert models.headers["access-control-allow-origin"] == "http://chat.example"


def test_a_busy_system_holds_up_nothing_else(client, shared_workspace, monkeypatch):
    entered, release = threading.Event(), threading.Event()
    reply_many = shared_workspace.reply_many

    def stalling(contexts, system, **options):
        if system.name == "R1":
            entered.set()
            assert release.wait(180)
        return reply_many(contexts, system, **options)

    monkeypatch.setattr(shared_workspace, "reply_many", stalling)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, "/reply", json={"context": POSTS[0], "system": "R1"})
        assert entered.wait(180)
        assert client.get("/health").json()["status"] == "ok"
        assert client.post("/reply", json={"context": POSTS[0], "system": "R2"}).json()["replies"]
        assert not slow.done()
        release.set()
        assert slow.result().status_code == 200


def test_waiting_requests_share_a_batch_but_not_a_fault():
    batches = []

    def respond(contexts, options):
        batches.append("".join(contexts))
        if "x" in contexts:
            raise StcError("bad")
        return [[context * options.k] for context in contexts]

    async def ask_all():
        lane = Lane(respond)
        asked = [lane.ask(list(text), ReplyOptions(k)) for text, k in (("ab", 1), ("c", 2), ("d", 1), ("x", 2))]
        return await asyncio.gather(*asked, return_exceptions=True)

    with ThreadPoolExecutor() as pool:
        *answers, fault = pool.submit(asyncio.run, ask_all()).result()
    assert (answers, str(fault), batches[:2]) == ([[["a"], ["b"]], [["cc"]], [["d"]]], "bad", ["abd", "cx"])


def test_the_openai_client_holds_a_chat(start, shared_workspace):
    url, _ = start("serve", "-w", shared_workspace.path, "--token", "sesame")
    chat = openai.OpenAI(base_url=url + "v1", api_key="sesame", max_retries=0)
    assert {"R1", "R2", "R3"} <= {model.id for model in chat.models.list()}
    for stream in (False, True):
        messages = [{"role": "system", "content": "Be kind."}]
        for post in POSTS[:3]:
            messages.append({"role": "user", "content": post})
            answer = chat.chat.completions.create(model="R2", messages=messages, stream=stream, temperature=0.7)
            pieces = [chunk.choices[0].delta for chunk in answer] if stream else [answer.choices[0].message]
            text = "".join(piece.content or "" for piece in pieces)
            assert text == shared_workspace.reply([message["content"] for message in messages[1:]], "R2")[0].text
            messages.append({"role": "assistant", "content": text})
    with pytest.raises(openai.NotFoundError, match="R2"):
        chat.chat.completions.create(model="gpt", messages=messages)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2_000_000}}
    long = [{"role": "system", "content": "Be kind. " * 5000}, *[{"role": "user", "content": "qzxv"}] * 300]
    long.append({"role": "user", "content": [image, {"type": "text", "text": POSTS[0]}]})
    expected = shared_workspace.reply(POSTS[0], "R2")[0].text
    assert chat.chat.completions.create(model="R2", messages=long).choices[0].message.content == expected
    assert chat.responses.create(model="R2", input=POSTS[0], instructions="Be kind.").output_text == expected
    with chat.responses.stream(
        model="R2", input=[{"role": "user", "content": [{"type": "input_text", "text": POSTS[0]}]}]
    ) as stream:
        assert stream.get_final_response().output_text == expected


def test_a_batch_does_not_starve_a_single_request_and_abandoned_work_is_dropped():
    done = []

    def respond(contexts, options):
        done.extend(contexts)
        time.sleep(0.01 * len(contexts))
        return contexts

    async def ask_all():
        lane = Lane(respond)
        batches = [asyncio.create_task(lane.ask(["batch"] * 256, None)) for _ in range(16)]
        await asyncio.sleep(0)
        assert await lane.ask(["single"], "other options") == ["single"]
        for batch in batches:
            batch.cancel()
        await asyncio.sleep(0)
        return await lane.ask(["last"] * 3, None)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, ask_all()).result() == ["last"] * 3
    assert len(done) < 64


def test_score_and_search(client, shared_workspace):
    texts = ["下雪真好", "晚饭吃饺子"]
    scores = client.post("/score", json={"context": POSTS[0], "candidates": texts, "system": "R3"}).json()["scores"]
    assert scores == shared_workspace.score(POSTS[0], texts, "R3")
    hits = client.post("/search", json={"query": POSTS[0], "k": 3}).json()["hits"]
    assert [(hit["post"], hit["comment"]) for hit in hits] == shared_workspace.search(POSTS[0], "pair", 3).texts[0]


def test_the_schema_is_true(client):
    schema = client.get("/openapi.json").json()
    assert "HTTPValidationError" not in schema["components"]["schemas"]
    for path, name in {"/reply": "ReplyRequest", "/reply/batch": "BatchRequest"}.items():
        [example] = schema["components"]["schemas"][name]["examples"]
        assert "system" not in example
        answer = client.post(path, json=example).json()
        assert set(answer) == set(schema["components"]["schemas"][name.replace("Request", "Response")]["properties"])
