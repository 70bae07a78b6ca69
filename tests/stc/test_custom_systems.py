import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.web.api import reply_app
from stc.web.guard import Access

POST = "明天就要考试了，好紧张"
SOURCE = """import stc
mine = stc.System("longest", depth=20, score=lambda context, texts: [len(text) for text in texts])
bot = stc.System("bot", screened=False, generate=lambda context, k: [context[-1], "嗯嗯", "嗯嗯！", "是吗"])
broken = stc.System("broken", score=lambda context, texts: 1 / 0)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rankers.py").write_text(SOURCE, "utf-8")
    return tmp_path / "rankers.py"


def texts(replies):
    return [reply.text for reply in replies]


def test_a_ranker_reorders_exactly_the_best_of_the_system_under_it(shared_workspace, file):
    under = texts(shared_workspace.reply(POST, "R2", 20))
    assert texts(shared_workspace.reply(POST, f"{file}:mine", 50)) == sorted(under, key=len, reverse=True)
    flat = stc.System("flat", over="R1", depth=10, score=lambda context, texts: np.zeros(len(texts)))
    assert texts(shared_workspace.reply(POST, flat)) == texts(shared_workspace.reply(POST, "R1"))
    assert shared_workspace.score(POST, ["一", "一二"], f"{file}:mine") == [1, 2]


def test_a_generator_loses_its_echoes_and_can_join_a_ranker(shared_workspace, file):
    assert texts(shared_workspace.reply(POST, f"{file}:bot")) == ["嗯嗯", "是吗"]
    both = stc.System("both", over="R2", generate=lambda c, k: ["嗯"], score=lambda c, texts: [-len(t) for t in texts])
    assert [reply.source for reply in shared_workspace.reply(POST, both, 2)] == ["generated", "retrieved"]


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"score": lambda c, texts: [1.0]}, "1 scores for"),
        ({"score": lambda c, texts: None}, "returned None"),
        ({"score": lambda c, texts: [float("nan")] * len(texts)}, "nan among"),
        ({"score": lambda c, texts: texts}, "finite numbers"),
        ({"score": lambda c, texts: {}["key"]}, r"test_custom_systems.py, line \d+: KeyError"),
        ({"score": lambda texts: 0}, "TypeError"),
        ({"generate": lambda c, k: "你好"}, "return a list"),
        ({"generate": lambda c, k: [1]}, "return strings"),
    ],
)
def test_its_mistakes_are_reported_as_its_own(shared_workspace, functions, message):
    with pytest.raises(stc.StcError, match=f"^mine's .*{message}"):
        shared_workspace.reply(POST, stc.System("mine", **functions))


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("R2(k=1)", "no R2 setting 'k'"),
        ("R2(b=2)", "from 0 to 1"),
        ("R2(0.9)", "write settings"),
        ("absent.py:mine", "no file"),
        ("{file}:other", "choose from mine, bot"),
        ("{file}:broken", "rankers.py, line 4: ZeroDivisionError"),
        (len, "stc.System"),
    ],
)
def test_a_wrong_name_is_explained(shared_workspace, file, system, message):
    with pytest.raises(stc.StcError, match=message):
        shared_workspace.reply(POST, system.format(file=file) if isinstance(system, str) else system)


def test_k1_and_b_against_the_formula(tmp_path):
    workspace = stc.index([("a", "snow snow cold"), ("b", "snow"), ("c", "rain wet")], tmp_path / "w", search_only=True)
    expected = [np.log(1.6) * tf / (tf + 0.9 * (0.6 + 0.4 * length / 2)) for tf, length in ((2, 3), (1, 1))]
    replies = workspace.reply("snow today", "r2(k1=0.9,b=0.4)")
    assert [reply.score for reply in replies] == pytest.approx(expected)
    assert workspace.score("snow today", texts(replies), "R2(k1=0.9, b=0.4)") == pytest.approx(expected)
    assert texts(workspace.reply("snow today", "R2(b=1)")) == ["snow", "snow snow cold"]


def test_commands_and_the_server_take_it(shared_workspace, sample, file, tmp_path):
    def invoke(*words):
        words = [*map(str, words), "-w", str(shared_workspace.path), "--json"]
        return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)

    written = invoke("run", sample / "test-id-post", "-s", f"{file}:mine", "-s", "R2(k1=0.9)", "--out", tmp_path)
    assert list(written) == ["longest", "R2(k1=0.9)"]
    assert invoke("test", sample / "dialogues.jsonl", "-s", f"{file}:bot")["bot"]["length"] == 2
    client = TestClient(reply_app(shared_workspace, Access(), [f"{file}:bot", "R2"]), "http://127.0.0.1")
    assert client.post("/reply", json={"context": POST}).json()["replies"][0]["text"] == "嗯嗯"
    assert client.post("/reply", json={"context": POST, "system": "rankers.py:mine"}).status_code == 404


def test_a_file_that_hides_one_of_our_packages_is_named(file, shared_workspace):
    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(Path(stc.__file__).parents[1])}
        return subprocess.run(
            [sys.executable, *words], cwd=file.parent, env=environment, capture_output=True, text=True
        )

    assert "rankers.py hides stc's own package" in run("-c", "import stc; stc.open()").stderr
    assert "嗯嗯" in run("-m", "stc", "reply", POST, "-s", "rankers.py:bot", "-w", shared_workspace.path).stdout
