"""Faults with a real server: `scripts/opensearch run pytest tests/indexer`."""

import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import threading

import httpx
import pytest

import stc
from indexer.readers import read_topics
from indexer.server import builds, client
from stc_core.errors import StcError

pytestmark = pytest.mark.server

KILLED_LOAD = """
import os, signal, sys, stc
from indexer.server.client import Client

def bulk(self, index, actions, send=Client.bulk):
    send(self, index, actions)
    if index.endswith("comment"):
        os.kill(os.getpid(), signal.SIGKILL)

Client.bulk = bulk
stc.index(sys.argv[1], sys.argv[2], url=sys.argv[3], name=sys.argv[4], force=True)
"""


@pytest.fixture
def server():
    url = os.environ.get("STC_TEST_URL") or pytest.skip("no STC_TEST_URL")
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as http:
        yield http


@pytest.fixture
def where(server):
    """Options for stc.index, with a name of this test's own."""
    options = {"url": str(server.base_url), "name": f"test{secrets.token_hex(4)}"}
    yield options
    for index in indices(server, options):
        server.delete(f"/{index}")


def indices(server, where):
    return set(server.get(f"/{where['name']}-*/_settings").json())


def answers(workspace, posts, system="R2"):
    return [[(reply.id, reply.text) for reply in found] for found in workspace.reply_many(posts, system=system)]


def test_systems_train_and_answer_as_on_the_embedded_index(where, sample, tmp_path):
    posts = list(read_topics(sample / "test-id-post").values())
    workspace = stc.index(sample, tmp_path / "ws", shards=2, replicas=0, **where)
    embedded = stc.index(sample, tmp_path / "embedded")
    for each in (workspace, embedded):
        each.train("R1", settings={"passes": 2})
    for system in ("R1", "R2", "R3"):
        assert answers(workspace, posts, system) == answers(embedded, posts, system)
    details = [ws.reply(posts[0], "R2", explain=True)[0].details["post"] for ws in (workspace, embedded)]
    assert details[0] == details[1]


def test_killed_during_a_load(server, where, pairs, sample, tmp_path):
    def killed_load():
        command = [sys.executable, "-c", KILLED_LOAD, sample, tmp_path / "ws", where["url"], where["name"]]
        assert subprocess.run(command).returncode == -signal.SIGKILL

    killed_load()
    abandoned = indices(server, where)
    before, live = answers(stc.index(pairs, tmp_path / "ws", **where), ["黄山"]), indices(server, where)
    assert len(abandoned) == 3 and len(live) == 3 and not abandoned & live

    killed_load()
    assert indices(server, where) > live
    assert answers(stc.open(tmp_path / "ws"), ["黄山"]) == before != [[]]
    stc.index(pairs, tmp_path / "ws", force=True, **where)
    assert len(indices(server, where)) == 3


def test_restarted_during_a_run(where, sample, tmp_path, monkeypatch, caplog):
    restart = os.environ.get("STC_TEST_RESTART") or pytest.skip("no STC_TEST_RESTART")
    monkeypatch.setenv("STC_SERVER_PATIENCE", "300")  # a loaded machine starts a server slowly
    monkeypatch.setattr(client, "FIRST_PAUSE", client.LONGEST_PAUSE / 2)  # so that even a short outage is logged
    posts = list(read_topics(sample / "test-id-post").values())
    workspace = stc.index(sample, tmp_path / "ws", shards=3, **where)
    expected, pause = answers(workspace, posts), threading.Event()
    with subprocess.Popen(shlex.split(restart), stdout=subprocess.DEVNULL) as restarting:
        while restarting.poll() is None:
            assert answers(workspace, posts) == expected
            pause.wait(0.05)
    assert restarting.returncode == 0 and "away or busy" in caplog.text
    assert answers(workspace, posts) == expected


def test_wrong_address(where, pairs, tmp_path):
    before = answers(stc.index(pairs, tmp_path / "ws", **where), ["黄山"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        for url, message in (
            (f"http://127.0.0.1:{closed.getsockname()[1]}", "does not answer"),
            (where["url"].replace("http:", "https:"), "http or https"),
            (where["url"].rstrip("/") + "/no-such-path", "check the address"),
        ):
            with pytest.raises(StcError, match=message):
                stc.index(pairs, tmp_path / "ws", url=url, force=True)
    assert answers(stc.open(tmp_path / "ws"), ["黄山"]) == before


def test_a_foreign_index_of_the_same_name(server, where, pairs, tmp_path, monkeypatch):
    build = stc.index(pairs, tmp_path / "ws", **where).corpus.facts["server"]["build"]
    [name] = [index for index in indices(server, where) if index.endswith("comment")]
    server.delete(f"/{name}")
    server.put(f"/{name}/_doc/0?refresh=true", json={"text": "somebody else's"}).raise_for_status()
    with pytest.raises(StcError, match="not the index that this workspace made"):
        stc.open(tmp_path / "ws").reply("黄山")

    assert answers(stc.index(pairs, tmp_path / "ws", force=True, **where), ["黄山"]) != [[]]
    monkeypatch.setattr(builds, "new_build_name", lambda: build)
    with pytest.raises(StcError, match="that stc did not make"):
        stc.index(pairs, tmp_path / "ws", force=True, **where)
    assert server.get(f"/{name}/_source/0").json() == {"text": "somebody else's"}
    assert server.get(f"/{name}/_count").json()["count"] == 1
    assert len(indices(server, where)) == 4


def test_a_document_deleted_behind_our_back(server, where, pairs, tmp_path):
    stc.index(pairs, tmp_path / "ws", **where)
    [name] = [index for index in indices(server, where) if index.endswith("comment")]
    server.delete(f"/{name}/_doc/0?refresh=true").raise_for_status()
    with pytest.raises(StcError, match="8 documents, not 9"):
        stc.open(tmp_path / "ws").reply("黄山")
