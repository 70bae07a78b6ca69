import csv
import json
import random
import shutil

import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

from stc.cli.judging import app
from stc.evaluation import Entry, Qrels, Run, evaluate
from stc.judging import JudgmentStore, export_qrels, pool_pairs, pool_replies, read_sheet, summarise, write_sheet
from stc.judging.agreement import cohen_kappa, fleiss_kappa, sign_test, weighted_kappa
from stc_core.errors import StcError

POSTS = {"t1": "下雪了", "t2": "=1+1"}
LEVELS = {"真美": 2, "007": 0, '=HYPERLINK("x")': 1, "a, b; c": 1, "+1": 2}
RETRIEVED = Run("R", {"t1": [Entry("c1", "真美"), Entry("c2", "007")], "t2": [Entry("c3", "+1")]})
GENERATED = Run("G", {"t1": [Entry(None, text) for text in ("真美！", '=HYPERLINK("x")', "a, b; c")]})


@pytest.fixture
def store(tmp_path):
    return JudgmentStore(tmp_path)


@pytest.fixture
def items(store):
    return pool_replies(store, [RETRIEVED, GENERATED], POSTS)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, delimiter=","):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def filled(items, tmp_path):
    rows = rows_of(write_sheet(tmp_path / "pool.csv", items))
    return [{**row, "label": LEVELS[row["reply"].removeprefix("'")]} for row in rows]


def test_the_pool_is_distinct_unjudged_and_cut(store, items):
    assert sorted(item.replies[0] for item in items) == sorted(LEVELS)
    fresh = pool_replies(store, [RETRIEVED], POSTS, depth=1, judged=Qrels({"t1": {"真美": 1}}))
    assert [item.names for item in fresh] == [("c3",)]


def test_another_post_under_a_known_id_is_refused(store, items):
    with pytest.raises(StcError, match="another post as topic t1"):
        pool_replies(store, [GENERATED], {"t1": "下雨了"})


def test_a_sheet_is_blind_and_holds_only_text(filled):
    assert list(filled[0]) == ["item", "topic", "post", "reply", "label", "assessor"]
    assert {row["reply"] for row in filled} == {"真美", "'007", '\'=HYPERLINK("x")', "a, b; c", "'+1"}
    assert {row["post"] for row in filled} == {"下雪了", "'=1+1"}


@pytest.mark.parametrize("delimiter", ",;\t")
def test_labels_survive_a_spreadsheet_and_score_bare_files(store, filled, tmp_path, delimiter):
    mangled = [{**row, "reply": row["reply"].replace("'007", "7").replace("'+1", "#NAME?")} for row in filled[::-1]]
    assert read_sheet(save(tmp_path / "filled.csv", mangled, delimiter), store, "Mei") == ({"Mei": 5}, 0)
    paths = [run.save(tmp_path) for run in (RETRIEVED, GENERATED)]
    report = evaluate(export_qrels(store).qrels.save(tmp_path / "qrels"), paths)
    assert [(means["nG@1"], means["unjudged@10"]) for means in report.values()] == [(1, 0), (0.5, 0)]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"label": "3"}, "one of 0, 1, 2"), ({"item": "k0"}, "not in the pool"), ({"reply": "a, b; c"}, "sorted")],
)
def test_a_bad_row_records_nothing(store, filled, tmp_path, change, message):
    filled.sort(key=lambda row: row["reply"] == "真美")
    filled[-1].update(change)
    with pytest.raises(StcError, match=f"line 6: .*{message}"):
        read_sheet(save(tmp_path / "filled.csv", filled), store, "Mei")
    assert store.labels() == {}


def test_a_filled_sheet_needs_a_name_and_is_never_replaced(store, items, filled, tmp_path):
    path = save(tmp_path / "pool.csv", filled)
    with pytest.raises(StcError, match="who judged"):
        read_sheet(path, store)
    with pytest.raises(StcError, match="not a blank sheet"):
        write_sheet(path, items)


def test_pairwise_sides_are_balanced_and_undone_in_the_table(store, tmp_path):
    contexts = {f"d{number}": ["hi", f"turn {number}"] for number in range(21)}
    ours = Run("new", {topic: [Entry(None, "good")] for topic in contexts})
    theirs = Run("old", {topic: [Entry(None, "good" if topic == "d20" else "bad")] for topic in contexts})
    pairs = pool_pairs(store, [ours, theirs], contexts)
    assert pool_pairs(store, [ours, theirs], contexts, seed=1) == pairs
    rows = [json.loads(line) for line in write_sheet(tmp_path / "s.jsonl", pairs).read_text("utf-8").splitlines()]
    assert len(rows) == 20
    assert 9 <= sum(row["reply_a"] == "good" for row in rows) <= 11
    for name in "xyz":
        for row in rows:
            number = int(row["context"][1].split()[1])
            win, loss = "AB" if row["reply_a"] == "good" else "BA"
            votes = [win, win, loss] if number < 12 else [loss] * 3 if number < 17 else [win, loss, "Tie"]
            row["label"] = votes["xyz".index(name)]
        (tmp_path / "filled").write_text("\n".join(map(json.dumps, rows)))
        read_sheet(tmp_path / "filled", store, name)
    (row,) = summarise(store).pairwise
    assert (row["system"], row["win"], row["loss"], row["tie"], row["identical"]) == ("new", 12, 5, 3, 1)


def test_a_retrained_system_replaces_its_pairs_but_no_judgment(store):
    old = Run("old", {"t1": [Entry(None, "bad")]})
    (first,) = pool_pairs(store, [GENERATED, old], POSTS)
    store.record([(first.key, "Mei", "tie")])
    second = pool_pairs(store, [Run("G", {"t1": [Entry(None, "better")]}), old], POSTS)
    assert (store.items("pairwise"), store.labels_of("Mei")) == (second, {first.key: "tie"})


def test_agreement_statistics():
    rng = random.Random(0)
    pairs = [(label, rng.choice([label, "0", "1"])) for label in rng.choices("012", k=200)]
    assert cohen_kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    levels = [(int(a), int(b)) for a, b in pairs]
    assert weighted_kappa(levels) == pytest.approx(cohen_kappa_score(*zip(*levels, strict=True), weights="quadratic"))
    assert fleiss_kappa(["aaa", "aab", "bbb", "abb"]) == pytest.approx((2 / 3 - 0.5) / 0.5)
    assert cohen_kappa([("0", "0")]) is None
    assert sign_test(9, 1) == pytest.approx(22 / 1024)


def test_pool_fill_export_and_score_by_command(sample, workspace, tmp_path):
    def command(*args):
        return CliRunner().invoke(app, [*map(str, args), "-w", str(workspace.path)], catch_exceptions=False).stdout

    run = workspace.run(sample / "test-id-post", "R2").save(tmp_path)
    known, sheet, qrels = tmp_path / "known", tmp_path / "pool.csv", tmp_path / "qrels"
    known.write_text("\n".join((sample / "test-label").read_text("utf-8").splitlines()[::2]), "utf-8")
    pooling = ["pool", run, "--topics", sample / "test-id-post", "--qrels", known, "--out", sheet]
    command(*pooling)
    assert evaluate(known, run, workspace=workspace)["stc-C-R2"]["unjudged@10"] > 0
    save(sheet, [{**row, "label": "L1"} for row in rows_of(sheet)])
    command("pool", "--read", sheet, "--assessor", "Mei", "--qrels", known, "--out", qrels)
    assert evaluate(qrels, run, workspace=workspace)["stc-C-R2"]["unjudged@10"] == 0
    assert "Nothing is left" in command(*pooling)
    command("judgments", "--out", tmp_path / "again")
    assert Qrels.read(tmp_path / "again").levels == Qrels.read(qrels).levels
    with pytest.raises(StcError, match="not a blank sheet"):
        command(*pooling[:-1], run, "--assessor", "Li")
    with pytest.raises(StcError, match="also an input"):
        command("judgments", "--qrels", known, "--out", known)


def test_dialogues_are_pooled_without_their_last_turn(sample, shared_workspace, tmp_path):
    workspace = shutil.copytree(shared_workspace.path, tmp_path / "workspace")
    dialogues, sheet = sample / "dialogues.jsonl", tmp_path / "pairs.jsonl"
    args = ["pool", "--dialogues", dialogues, "-s", "R2", "-s", "R1", "--limit", 20, "--out", sheet, "-w", workspace]
    CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    contexts = [json.loads(line)[:-1] for line in dialogues.read_text("utf-8").splitlines()[:20]]
    row = json.loads(sheet.read_text("utf-8").splitlines()[0])
    assert row["context"] in contexts
    replies = {shared_workspace.reply(row["context"], system, 1)[0].text for system in ("R1", "R2")}
    assert {row["reply_a"], row["reply_b"]} == replies


def test_a_withdrawn_pool_is_not_asked_about_but_its_labels_stay(store, items):
    small = pool_replies(store, [RETRIEVED], POSTS, depth=1)
    assert pool_replies(store, [RETRIEVED], POSTS, depth=1) == small
    store.record([(items[1].key, "Mei", "1")])
    listed = CliRunner().invoke(app, ["pool", "--withdraw", "1", "--json", "-w", str(store.path.parents[1])]).stdout
    pools = [(pool["runs"], pool["items"], pool["judged"], pool["withdrawn"]) for pool in json.loads(listed)["pools"]]
    assert pools == [(["R", "G"], 5, 1, True), (["R"], 2, 0, False)]
    assert {item.key for item in store.items()} == {item.key for item in small}
    assert export_qrels(store).qrels.levels == {"t1": {"c2": 1}}
    pool_replies(store, [RETRIEVED, GENERATED], POSTS)
    assert len(store.items()) == 5
    with pytest.raises(StcError, match="no pool 9"):
        store.withdraw([9])


def test_a_name_is_the_same_in_any_letter_case(store, items):
    store.record([(items[0].key, "Émile", "1"), (items[1].key, "émile", "2")])
    assert [(row["assessor"], row["judged"]) for row in summarise(store, ["ÉMILE"]).assessors] == [("Émile", 2)]
