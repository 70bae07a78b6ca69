import json

import pytest
from typer.testing import CliRunner

from stc.cli.judging import app
from stc.evaluation import Entry, Qrels, Run, evaluate
from stc.judging import JudgmentStore, Selection, export_qrels, summarise
from stc_core.errors import StcError

POSTS = {"t1": "下雪了", "t2": '晚饭"}], 1=2'}
REPLIES = {"Best": ["多穿点", "吃饺子"], "Fair": ["是啊", "不知道"], "Worst": ["滚", "晴天"]}
GRADES = {"多穿点": "2", "吃饺子": "2", "是啊": "1", "不知道": "1", "滚": "0+rude", "晴天": "0"}


def verdicts(data):
    graded = {n: GRADES[reply] for post in data for n, reply in post.get("replies", {}).items()}
    pairs = {n: max(pair, key=lambda s: GRADES[pair[s]]) for post in data for n, pair in post.get("pairs", {}).items()}
    return " ".join(f"{number}={label}" for number, label in (graded | pairs).items())


@pytest.fixture
def command(model, tmp_path, monkeypatch):
    model.respond = verdicts
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics").write_text("".join(f"{topic}\t{post}\n" for topic, post in POSTS.items()), "utf-8")
    for name, texts in REPLIES.items():
        Run(name, {t: [Entry(None, text)] for t, text in zip(POSTS, texts, strict=True)}).save(".", name=name)
    return lambda line: CliRunner().invoke(app, [*line.split(), "-w", "."], catch_exceptions=False).stdout


@pytest.fixture
def judging(model):
    return f"judge Best.txt Fair.txt Worst.txt --topics topics --llm m --llm-url {model.url}"


def test_a_model_grades_blind_and_resumes(command, judging, model):
    assert "Recorded 6 labels by m; 0 are left" in command(judging)
    assert "Recorded 0 labels" in command(judging)
    (call,) = model.calls
    assert not any(name in json.dumps(call) for name in REPLIES)
    rows = json.loads(command("judgments --json --out labels"))["graded"]
    assert [(row["run"], row["labels"], row["gain"], row["marks"]["rude"]) for row in rows] == [
        ("Best", "m (model)", 1, 0),
        ("Fair", "m (model)", 1 / 3, 0),
        ("Worst", "m (model)", 0, 0.5),
    ]
    assert "Model-labelled, wholly or in part, by m." in evaluate("labels", "Best.txt").render()
    command("judgments --mark rude --out rude")
    assert Qrels.read("rude").levels["t1"] == {"多穿点": 0, "是啊": 0, "滚": 1}


def test_a_model_chooses_between_pairs(command, judging):
    command(f"{judging} --pairwise")
    assert [(row["baseline"], row["win"]) for row in summarise(JudgmentStore(".")).pairwise] == [
        ("Fair", 2),
        ("Worst", 2),
    ]


def test_an_unreadable_answer_labels_nothing(command, judging, model):
    model.script = ["1=2", "All are fine."]
    with pytest.raises(StcError, match="1 answers could not be used"):
        command(f"{judging} --per-request 3 --llm-set concurrency=1")
    assert len(JudgmentStore(".").labels()) == 3
    assert model.calls[1]["response_format"]["json_schema"]["schema"]["required"] == ["1", "2", "3"]
    assert "Recorded 3 labels by m; 0 are left" in command(judging)


def test_a_model_is_kept_apart_from_people_and_set_against_them(command, judging):
    command(judging)
    store = JudgmentStore(".")
    mine = {"多穿点": "1", "吃饺子": "1", "是啊": "2", "不知道": "2", "滚": "0", "晴天": "0"}
    assert len(store.unjudged(store.items())) == 6
    store.record([(item.key, "Mei", mine[item.replies[0]]) for item in store.items()])
    people, both = export_qrels(store).qrels, export_qrels(store, Selection(["Mei", "m"])).qrels
    assert (people.levels["t1"]["是啊"], people.models, both.levels["t1"]["是啊"], both.models) == (2, (), 1, ("m",))
    (row,) = summarise(store).models
    assert (row["weighted kappa"], row["tau"]) == pytest.approx((0.5, 1 / 3))
    with pytest.raises(StcError, match="language model's name"):
        store.record([(store.items()[0].key, "M", "1")])
    with pytest.raises(StcError, match="a person's labels"):
        command(f"{judging} --assessor mei")


def test_another_rubric_needs_another_name(command, judging, model, tmp_path):
    command(judging)
    (tmp_path / "strict").write_text("Be strict.\n" + command("judge --print-rubric"))
    with pytest.raises(StcError, match="another model or rubric"):
        command(f"{judging} --rubric strict")
    assert "6 labels by strict" in command(f"{judging} --rubric strict --assessor strict")
    assert model.calls[-1]["messages"][0]["content"].startswith("Be strict.")


def test_answers_fit_in_any_order_though_the_pool_has_grown(command, tmp_path):
    command("judge Best.txt Fair.txt --topics topics --llm m --llm-requests requests --per-request 2")
    requests = [json.loads(line) for line in (tmp_path / "requests").read_text("utf-8").splitlines()]
    command("pool Worst.txt --topics topics")
    for left, request in zip((4, 2), reversed(requests), strict=True):
        content = verdicts(json.loads(request["body"]["messages"][1]["content"]))
        (tmp_path / "answers").write_text(json.dumps({"custom_id": request["custom_id"], "content": content}))
        assert f"Recorded 2 labels by m; {left} are left" in command("judge --llm m --llm-answers answers")
    assert "Recorded 0 labels" in command("judge --llm m --llm-answers answers")
    assert export_qrels(JudgmentStore(".")).qrels.levels["t2"] == {"吃饺子": 2, "不知道": 1}
