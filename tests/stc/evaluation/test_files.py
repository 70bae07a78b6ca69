import gzip
from dataclasses import replace

import pytest

from stc.evaluation import Qrels, Run, check_run, evaluate, labelled_replies
from stc_core.errors import StcError
from stc_core.protocols import Reply


def retrieved(name, *ids):
    return Run.from_replies(name, "A test.", {"t1": [Reply(f"回复{id_}", 1.0, id_, "retrieved") for id_ in ids]})


def generated(name, *texts):
    return Run.from_replies(name, "A test.", {"t1": [Reply(text, -1.5, None, "generated") for text in texts]})


def test_a_retrieval_run_is_written_as_the_task_asks(tmp_path):
    path = retrieved("R1", "001", "1").save(tmp_path, team="Us")
    lines = "<SYSDESC>R1: A test.</SYSDESC>\nt1 0 001 1 1.000000 Us-C-R1\nt1 0 1 2 1.000000 Us-C-R1\n"
    assert (path.name, path.read_bytes().decode(), check_run(path)) == ("Us-C-R1.txt", lines, [])


def test_generated_texts_come_back_on_one_line(tmp_path):
    path = generated("G2", "I  have\n1 2 3", "好\u2028的", "233").save(tmp_path)
    assert check_run(path) == []
    assert [entry[:2] for entry in Run.read(path).entries["t1"]] == [
        (None, t) for t in ("I have 1 2 3", "好 的", "233")
    ]


def test_unanswered_topics_are_named(tmp_path):
    run = Run.from_replies("R2", "BM25.", {"t1": [Reply("好", 1, "c", "retrieved")], "t2": []})
    assert "no reply for t2" in run.save(tmp_path).read_text("utf-8")


def test_other_systems_take_free_slots_and_keep_them(tmp_path):
    saves = [retrieved("hybrid", "a"), retrieved("other", "b"), retrieved("hybrid", "c"), generated("dawnet", "好")]
    assert [run.save(tmp_path, "Us").stem[-2:] for run in saves] == ["R5", "R4", "R5", "G5"]
    with pytest.raises(StcError, match="another system's run"):
        retrieved("R5", "d").save(tmp_path, "Us")
    assert Run.read(tmp_path / "Us-C-R5.txt").entries["t1"][0].id == "c"
    assert [retrieved(name, "a").save(tmp_path, "Us").stem[5:] for name in "wxyz"] == ["R3", "R2", "R1", "z"]


@pytest.mark.parametrize(("team", "name"), [("a-b", None), ("a b", None), ("Us", "R1"), ("Us", "../x")])
def test_bad_names_are_refused(tmp_path, team, name):
    with pytest.raises(StcError):
        generated("hybrid", "好").save(tmp_path, team, name)
    assert not list(tmp_path.iterdir())


GOOD = "<SYSDESC>A test.</SYSDESC>\nt1 0 a 1 2.0 Us-C-R1\nt1 0 b 2 1.0 Us-C-R1\n"


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("<SYSDESC>A test.</SYSDESC>\n", "", "line 1: the first line"),
        ("<SYS", "\ufeff<SYS", "byte-order mark"),
        ("\n", "\r\n", "carriage return"),
        ("t1 0 a", "t1  0 a", "line 2: write"),
        ("t1 0 a", "t1\t0\ta", "line 2: write"),
        ("0 a", "Q0 a", "second field"),
        ("a 1", "a 0", "rank 0"),
        ("0 b", "0 a", "line 3: a stands twice"),
        ("0 b", "0 b c", "six fields"),
        ("2.0", "nan", "finite"),
        ("1.0 Us-C-R1", "1.0 Us-C-R2", "run name"),
        ("t1 0 b 2 1.0 Us-C-R1\n", "".join(f"t1 0 c{n} {n} 1 Us-C-R1\n" for n in range(2, 12)), "more than 10"),
        ("t1 0 b 2", "t9 0 b 1", "topic file lacks t9"),
        ("0 b", "0 z", "workspace lacks the comments z"),
    ],
)
def test_check_names_each_broken_rule(tmp_path, old, new, problem):
    path = tmp_path / "Us-C-R1.txt"
    path.write_bytes(GOOD.replace(old, new).encode())
    assert problem in "\n".join(check_run(path, {"t1"}, lambda ids: {"a": "", "b": ""}))


@pytest.mark.parametrize(
    ("a", "b", "order", "warned"),
    [
        ("2 0.4", "1 0.9", "ba", False),
        ("0 0.9", "0 0.4", "ab", False),
        ("1 0.4", "2 0.9", "ab", True),
        ("9.0 1", "10.0 1", "ab", False),
        ("0 0", "0 0", "ba", False),
    ],
)
def test_ranks_decide_then_scores_and_never_the_lines_order(tmp_path, warnings, a, b, order, warned):
    lines = [f"t1 Q0 a {a} x", f"t1\tQ0\tb\t{b}\tx"]
    for content in (lines, lines[::-1]):
        (tmp_path / "run").write_text("\r\n\n".join(content))
        assert "".join(entry.id for entry in Run.read(tmp_path / "run").entries["t1"]) == order
    assert any("contradict each other for t1" in warning for warning in warnings) == warned


def test_replies_are_sorted_by_score():
    run = Run.from_replies(
        "r", "", {"t1": [("差", 0.1), Reply("好", 2, None, "generated"), ("差", 3), ("中", 2)], "t2": "乙甲"}
    )
    assert [[entry.text for entry in ranked] for ranked in run.entries.values()] == [["差", "好", "中"], ["乙", "甲"]]


def test_a_run_is_shown_by_its_system(tmp_path):
    names = ["hybrid", "R2(k1=0.9, b=0.4)", "my ranker", "R1"]
    paths = [retrieved(name, "a").save(tmp_path, "Us") for name in names]
    assert [Run.read(path).name for path in paths] == [*names[:3], "Us-C-R1"]
    assert Run.read(retrieved("hybrid", "a").save(tmp_path, name="tuned")).name == "tuned"
    for beside in tmp_path.glob("*.json"):
        beside.unlink()
    assert [Run.read(path).name for path in paths[:2]] == names[:2]


def test_a_replaced_run_is_kept_and_told_apart(tmp_path):
    for ids in ("ab", "ab", "ba"):
        path = retrieved("hybrid", *ids).save(tmp_path, "Us")
    (earlier,) = tmp_path.glob("earlier/*.txt")
    report = evaluate({"t1": {"a": 1}}, earlier, sorted(tmp_path.iterdir()))
    scores = {name: means["nG@1"] for name, means in report.items()}
    assert scores == {f"hybrid ({earlier.stem})": 1, "hybrid (Us-C-R5)": 0}
    assert report[path.stem]["nG@1"] == 0


def test_provenance_holds_only_for_the_run_as_it_was_saved(tmp_path, warnings):
    path = replace(retrieved("R4", "a"), provenance={"trained_on_topics": ["t1", "t7"]}).save(tmp_path)
    assert "stc-C-R4§" in str(evaluate({"t1": {"a": 1}}, path))
    path.write_text(path.read_text().replace("0 a", "0 b"))
    assert "§" not in str(evaluate({"t1": {"a": 1}}, path))
    assert "is ignored" in warnings[0]


def test_reading_refuses_repeats(tmp_path):
    path = tmp_path / "run"
    path.write_text(GOOD.replace("0 b", "0 a"))
    with pytest.raises(StcError, match="line 3: a stands twice"):
        Run.read(path)


@pytest.mark.parametrize(
    "content",
    [
        "t1\t001\tL2\nt1\t1\tL0\n",
        "\ufefft1 001 L2\r\n\r\nt1 1 l0",
        "t1 0 001 2\nt1 0 1 0\n",
        "t1\tQ0\t001\t2\nt1\tQ0\t1\t0\n",
        "t1 0 001 2\nt1 0 1 -1\n",
        "t1 4 001 2\nt1 4 1 -2\n",
        "t1 0 001 2.000e+00\nt1 0 1 0.000e+00\n",
        "t1,1,-1\nt1,001,2\n",
        "t1,001,L2\n,,\nt1,1,L0\n",
        '"t1";"001";"2,0"\nt1;1;0\n',
        "Our labels\nLabel;Comment ID;post_id\n2;001;t1\n0;1;t1\n",
    ],
)
def test_forms_of_qrels(tmp_path, content):
    (tmp_path / "qrels").write_bytes(gzip.compress(content.encode()))
    assert Qrels.read(tmp_path / "qrels").levels == {"t1": {"001": 2, "1": 0}}


@pytest.mark.parametrize("line", ["t1 b", "t1 b good", "t1 b 1.5", "t1 b L2 1", "t1 a L1"])
def test_a_bad_judgment_is_refused_by_line(tmp_path, line):
    (tmp_path / "qrels").write_text(f"t1 a L2\n{line}\n")
    with pytest.raises(StcError, match="line 2"):
        Qrels.read(tmp_path / "qrels")


def test_levels_are_whole_numbers(tmp_path):
    (tmp_path / "qrels").write_text("t1 0 d1 0.5\n")
    with pytest.raises(StcError, match=r"line 1: .* whole numbers"):
        Qrels.read(tmp_path / "qrels")


def test_labels_for_training_come_from_ids_texts_and_hashes(tmp_path):
    Qrels({"t1": {"c1": 1, "真 好看": 2, "text:233": 0, "gone": 2}}).save(tmp_path / "plain")
    Qrels({"t2": {"秘密": 2}}).hashed().save(tmp_path / "hashed")
    assert "秘密" not in (tmp_path / "hashed").read_text("utf-8")
    labels = labelled_replies(
        [tmp_path / "plain", tmp_path / "hashed"], lambda ids: {"c1": "好"}, candidates=["秘密！"]
    )
    assert labels == [("t1", "好", 1), ("t1", "真 好看", 2), ("t1", "233", 0), ("t2", "秘密！", 2)]
