import json
import random
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from stc.cli.scoring import app
from stc.evaluation import Entry, Qrels, Run, compare, evaluate
from stc_core.errors import StcError

TEXTS = {"a": "真好看！", "twin": "真好看", "b": "不错", "c": "颱風来了"}
QRELS = Qrels({"t1": {"a": 2, "b": 1, "c": 0}, "t2": {"b": 1}, "t3": {"a": 0}})


def look_up(ids):
    return {id_: TEXTS[id_] for id_ in ids if id_ in TEXTS}


def by_id(name, **topics):
    return Run(name, {topic: [Entry(id_, None) for id_ in ids.split()] for topic, ids in topics.items()})


def by_text(name, **topics):
    return Run(name, {topic: [Entry(None, text) for text in texts.split()] for topic, texts in topics.items()})


def test_missing_unknown_and_hopeless_topics():
    report = evaluate(QRELS, by_id("r", t1="a x", t3="a", t9="a"))
    assert (report["r"]["nG@1"], report["r"]["unjudged@1"], report["r"]["unjudged@10"]) == (0.5, 0, 0.5)
    assert [note[note.index("(") :] for note in report.notes] == ["(t3).", "(t9).", "(t2)."]


def test_no_overlap_is_an_error():
    with pytest.raises(StcError, match="shares no topic"):
        evaluate(QRELS, by_id("r", t9="a"))


@pytest.mark.parametrize("gains", ["1", "3:1", "0:1", "1:x", "1:inf"])
def test_bad_gains_are_refused(gains):
    with pytest.raises(StcError, match="gains"):
        evaluate(QRELS, by_id("r", t1="a"), gains=gains)


def test_a_judgment_belongs_to_the_text():
    runs = [by_id("twin", t1="twin", t2="b"), by_text("made", t1="真好看。", t2="不错")]
    assert [means["nG@1"] for means in evaluate(QRELS, runs).values()] == [0.5, 0]
    runs[0] = replace(runs[0], comment_texts=look_up)
    assert [means["nG@1"] for means in evaluate(QRELS, runs).values()] == [1, 1]


def test_texts_and_hashes_need_no_workspace():
    qrels = Qrels({"t1": {"台风来了": 2}, "t2": {"text:233": 1}, "t3": {"ok": 1}})
    for form in (qrels, qrels.hashed()):
        assert evaluate(form, by_text("g", t1="颱風来了！", t2="233", t3="ok"))["g"]["nG@1"] == 1


def test_an_id_is_not_a_text():
    run = replace(by_text("g", t1="a"), comment_texts=look_up)
    assert evaluate(QRELS, run)["g"]["unjudged@1"] == 1


def test_one_text_counts_once():
    qrels = Qrels({"t1": {"a": 2, "twin": 2}})
    runs = [replace(by_id(ids, t1=ids), comment_texts=look_up) for ids in ("a", "a twin")]
    assert [means["nERR@10"] for means in evaluate(qrels, runs).values()] == [1, 1]


def test_retrieval_stands_beside_generation():
    runs = [replace(by_id("r_1", t1="a b c", t2="b"), comment_texts=look_up), by_text("g", t1="好，ok 不错", t2="好")]
    comparison = compare(QRELS, runs, trials=100)
    assert comparison.diversity == {"r_1": (5, 7, 7 / 3), "g": (2, 2, 2)}  # not c, nor the unjudged
    assert {kind: row["nG@1"] for kind, row in comparison.kinds.items()} == {"retrieval": 1, "generation": 0}
    assert r"| r\_1 " in comparison.to_markdown()
    assert r"r\_1 " in comparison.to_latex()


def test_a_mixed_run_is_neither_retrieval_nor_generation(tmp_path):
    mixed = Run("hybrid", {"t1": [Entry("a", "真好看"), Entry("b", "不错"), Entry("c", "台风"), Entry(None, "好")]})
    comparison = compare(QRELS, [run.save(tmp_path) for run in (mixed, by_text("vae", t1="好"))], trials=1)
    assert {kind: row["runs"] for kind, row in comparison.kinds.items()} == {"generation": ["vae"], "mixed": ["hybrid"]}
    assert "mixed, 25.0% generated" in str(comparison)


def test_no_order_of_runs_or_topics_changes_the_result():
    rng = random.Random(0)
    levels = {f"t{n}": {item: rng.randint(0, 2) for item in "abcdef"} for n in range(25)}
    runs = [by_id(name, **{topic: " ".join(rng.sample("abcdefg", 3)) for topic in levels}) for name in "wxyz"]
    first = compare(levels, runs, trials=300)
    other = compare(dict(reversed(levels.items())), runs[::-1], trials=300, measures="RR")
    assert 0 < first.p_values.min() < 1
    assert (first.p_values == other.p_values[::-1, ::-1, :3]).all()
    for baseline in (None, "x"):
        texts = {compare(levels, rng.sample(runs, 4), trials=300, baseline=baseline).to_latex() for _ in range(4)}
        assert len(texts) == 1


@pytest.fixture
def for_a_paper(tmp_path):
    topics = [f"t{number}" for number in range(40)]
    tops = {"R2": "b", "[best]_#1 & 100%": "a", "*worst^~{$}\\|<": "x", "same": "b"}
    runs = [by_id(name, **dict.fromkeys(topics, top)) for name, top in tops.items()]
    runs[3] = replace(runs[3], provenance={"trained_on_topics": ["t1"]})
    qrels = {topic: {"a": 2, "b": 1, "x": 0} for topic in topics}
    return compare(qrels, [run.save(tmp_path) for run in runs], baseline="R2", gains="1:2", trials=500)


def test_the_papers_table(for_a_paper):
    rows = [[cell.strip() for cell in line.split(" | ")][:2] for line in for_a_paper.to_markdown().splitlines()[4:8]]
    assert rows == [
        ["| R2", "0.5000"],
        [r"| \*worst^~{$}\\\|\<", "0.0000‡"],
        [r"| \[best]\_#1 & 100%", "**1.0000**†"],
        ["| same§", "0.5000"],
    ]
    assert "<b>1.0000</b><sup>†</sup>" in for_a_paper._repr_html_()
    assert "|&lt;" in for_a_paper._repr_html_()
    with pytest.raises(StcError, match="choose one of r"):
        compare(QRELS, by_id("r", t1="a"), baseline="R2")


@pytest.mark.latex
def test_tables_compile(for_a_paper, compile_latex):
    every_table = compare(for_a_paper.qrels, for_a_paper.runs, trials=10)
    assert r"\textbf{1.0000}" in for_a_paper.to_latex()
    compile_latex(for_a_paper.to_latex() + "\n" + every_table.to_latex())


def test_many_runs_list_whom_they_beat():
    topics = [f"t{number}" for number in range(30)]
    runs = [by_id(f"run{n}", **dict.fromkeys(topics, "a" if n == 3 else "x")) for n in range(8)]
    lines = str(compare(Qrels({topic: {"a": 1} for topic in topics}), runs, trials=200)).splitlines()
    assert ["1", "run3", "2-8", "2-8", "2-8"] in [line.split() for line in lines]


def test_commands_on_bare_files(tmp_path):
    qrels = str(QRELS.save(tmp_path / "qrels"))
    runs = [str(run.save(tmp_path, "Us")) for run in (by_id("R1", t1="a", t2="b"), by_id("R2", t1="b", t2="c"))]
    invoke = CliRunner().invoke
    assert invoke(app, ["check", *runs]).exit_code == 0
    assert invoke(app, ["check", runs[0], qrels]).exit_code == 1
    means = json.loads(invoke(app, ["evaluate", qrels, *runs, "--json"]).stdout)
    assert list(means["Us-C-R2"]) == ["nG@1", "P+", "nERR@10", "unjudged@1", "unjudged@10"]
    result = json.loads(invoke(app, ["compare", qrels, *runs, "--json"]).stdout)
    assert result["means"] == means
    assert result["pairs"][0]["difference"] == pytest.approx(5 / 6)
    assert result["pairs"][0]["p"] == pytest.approx(0.5, abs=0.02)
