import json

import pandas as pd
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.validation import tables_of

FRAME = pd.DataFrame({"question": ["周末去哪", "晚饭吃什么"], "answer": ["去爬黄山", "饺子不错"], "cid": ["c1", "c2"]})


def test_a_frame_is_indexed_and_objects_serve_as_topics(tmp_path):
    workspace = stc.index(FRAME, tmp_path / "workspace", search_only=True)
    assert workspace.search(["黄山"]).ids == [["c1"]]
    for topics in ({"t1": "饺子"}, [("t1", "饺子")], pd.DataFrame({"qid": ["t1"], "query": ["饺子"]})):
        assert "t1 0 c2 1 " in workspace.run(topics, "R2").save(tmp_path / "runs").read_text("utf-8")


def test_a_dry_run_shows_the_reading_and_writes_nothing(tmp_path):
    (tmp_path / "faq.csv").write_text("标题,留言\n,好的\n周末去哪,去爬黄山\n,看电影\n", "utf-8")
    words = ["index", str(tmp_path / "faq.csv"), "-w", str(tmp_path / "workspace"), "--dry-run", "--fill-down"]
    words += ["--post-column", "标题", "--comment-column", "留言"]
    shown = CliRunner().invoke(app, words, catch_exceptions=False).stdout
    assert shown.endswith("post = '标题', comment = '留言'\n  周末去哪 → 去爬黄山\n  周末去哪 → 看电影\n")
    [found] = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert found["pairs"] == [["周末去哪", "去爬黄山"], ["周末去哪", "看电影"]]
    assert not (tmp_path / "workspace").exists()


def test_training_takes_one_set_of_topics_or_several():
    for one in ("topics.tsv", {"t1": "饺子"}, [("t1", "饺子")], FRAME):
        assert [each is one or each == one for each in tables_of(one)] == [True]
    assert tables_of(("a.tsv", {"t1": "饺子"})) == ["a.tsv", {"t1": "饺子"}]
