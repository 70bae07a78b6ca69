import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from stc.cli.main import app
from stc_core.extras import has_extra

POST = "明天就要考试了，好紧张"


def invoke(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options).stdout


def process(*arguments, **environment):
    command = [sys.executable, "-m", "stc", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


def test_help_loads_nothing_heavy():
    code = "import sys, stc, stc.cli.main; print({'numpy', 'numba', 'torch', 'gensim'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_reply_equals_the_python_api_in_a_c_locale(shared_workspace, tmp_path):
    path = shutil.copytree(shared_workspace.path, tmp_path / "我的 工作区")
    result = process("reply", POST, "-s", "r1", "-k", 3, "--json", STC_WORKSPACE=str(path), LC_ALL="C")
    expected = shared_workspace.reply(POST, "R1", 3)
    assert json.loads(result.stdout) == [
        {
            "text": each.text,
            "score": each.score,
            "id": each.id,
            "source": "retrieved",
            "confidence": None,
            "reason": None,
        }
        for each in expected
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["reply", POST], "run `stc index"), (["index", "absent.tsv"], "absent.tsv"), (["index"], "Name a corpus")],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    result = process(*arguments, "-w", tmp_path / "none")
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert message in line


def test_explain_shows_the_source_post_and_no_control_characters(tmp_path):
    (tmp_path / "pairs.jsonl").write_text(json.dumps({"post": "去哪玩", "comment": "黄山\x1b[2J"}))
    invoke("index", tmp_path / "pairs.jsonl", "-w", tmp_path / "w")
    shown = invoke("reply", "黄山", "-s", "R2", "--explain", "-w", tmp_path / "w", color=True)
    assert "post: 去哪玩" in shown
    assert "\x1b" not in shown


def test_chat_keeps_the_context_until_reset(shared_workspace):
    first = shared_workspace.reply(POST, "R2")[0].text
    second = shared_workspace.reply([POST, first, "qzxv"], "R2")[0].text
    said = invoke("chat", "-s", "R2", "-w", shared_workspace.path, input=f"{POST}\nqzxv\n/reset\nqzxv\n")
    assert said.splitlines() == [first, second, "(no reply)"]


def test_select(shared_workspace, tmp_path):
    lines = ["0\t下雪了\t吃饺子", "1\t下雪了\t下雪真好", "1\t考试\t吃饺子", "0\t考试\t考试加油"]
    (tmp_path / "select.txt").write_text("\n".join(lines), "utf-8")
    measures = json.loads(invoke("select", tmp_path / "select.txt", "-s", "R2", "--json", "-w", shared_workspace.path))
    assert (measures["MAP"], measures["P@1"]) == (0.75, 0.5)


def test_info(shared_workspace):
    described = json.loads(invoke("info", "--json", "-w", shared_workspace.path))
    assert described["systems"] == ["R1", "R2", "R3", "hybrid", *["hybrid-large"] * has_extra("pretrained")]
    assert described["corpus"]["pipeline"]["segmenter"] == "rjieba"


def test_the_demo_keeps_out_of_other_folders(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    result = process("demo", tmp_path)
    assert "folder of its own" in result.stderr
    assert (tmp_path / "report.html").read_text() == "mine"
