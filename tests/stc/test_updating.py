import itertools
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import stc
from stc.cli.main import app

WORDS = ["snow", "rain", "coat", "soup", "tea", "the", "!"]
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join)
PAIRS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6)
KEPT = [("first post", "first comment")]
POST = "明天就要考试了，好紧张"


def index(pairs, folder, **options):
    return stc.index(pairs, folder, language="en", **{"search_only": True, "force": True} | options)


def with_ids(pairs, names):
    return [{"post_id": f"p-{p}", "post": p, "comment_id": f"c{next(names)}", "comment": c} for p, c in pairs]


def state(workspace):
    found = [workspace.search(WORDS, field) for field in ("post", "comment", "pair")]
    return workspace.corpus.fingerprint, [(each.ids, each.scores.values.tolist()) for each in found]


@settings(max_examples=15)
@given(st.lists(st.one_of(PAIRS, TEXTS), max_size=5))
def test_any_adds_and_removes_equal_a_fresh_index(tmp_path_factory, steps):
    folder, pairs = tmp_path_factory.mktemp("steps"), list(KEPT)
    workspace = index(pairs, folder / "edited")
    workspace.derived("catalogue")
    for step in steps:
        if isinstance(step, list):
            assert workspace.add(step).pairs == len(set(step) - set(pairs))
            pairs += step
        elif any(step in pair for pair in pairs):
            assert workspace.remove(texts=[step]).pairs == sum(step in pair for pair in set(pairs))
            pairs = [pair for pair in pairs if step not in pair]
    fresh = index(pairs, folder / "fresh")
    assert state(workspace) == state(fresh)
    assert (workspace.corpus.folder / "derived/catalogue").exists()
    np.testing.assert_equal(workspace.derived("catalogue"), fresh.derived("catalogue"))


@settings(max_examples=15)
@given(PAIRS, PAIRS, PAIRS, st.sets(st.integers(1, 12), max_size=4))
def test_with_ids_repeated_pairs_and_a_corpus_that_gives_no_replies(tmp_path_factory, first, more, extra, numbers):
    def view(workspace):
        found = workspace.search(WORDS)
        hits = [dict(zip(*each, strict=True)) for each in zip(found.ids, found.scores, strict=True)]
        return (
            workspace.corpus.counts,
            workspace.corpus.searchable,
            hits,
            workspace.search(WORDS, "pair").scores.values.tolist(),
        )

    def indexed(own, name):
        for file, rows in (("own.jsonl", own), ("extra.jsonl", extra)):
            (folder / file).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return index(folder / "extra.jsonl", folder / name, reply_from=folder / "own.jsonl")

    folder, names = tmp_path_factory.mktemp("ids"), itertools.count()
    first, more, extra = (with_ids(pairs, names) for pairs in (KEPT + first + first[:1], more, extra + first[:1]))
    workspace = indexed(first, "edited")
    workspace.add(more)
    gone = {f"c{number}" for number in numbers} & {row["comment_id"] for row in first + more}
    if gone:
        workspace.remove(ids=gone)
    assert view(workspace) == view(indexed([row for row in first + more if row["comment_id"] not in gone], "fresh"))


def test_a_removed_text_is_erased_and_the_command_says_where_it_still_stands(shared_workspace, tmp_path):
    path = shutil.copytree(shared_workspace.path, tmp_path / "copy")
    workspace, secret = stc.open(path), "考试别怕，找赵铁柱zxqy补习"
    workspace.add([(POST, f"回复@某人:{secret}"), ("另一条", secret), (secret, "好的")])
    assert all(secret in [reply.text for reply in workspace.reply(POST, name, 50)] for name in ("R2", "R1", "hybrid"))
    workspace.feedback(POST, secret, "up")
    said = CliRunner().invoke(app, ["remove", "--text", secret, "--id", "nobody", "-w", str(path)]).stdout
    assert all(words in said for words in ("Removed 3 pairs", "'nobody'", "feedback.jsonl", "word2vec"))
    assert [file.name for file in path.rglob("*") if file.is_file() and b"zxqy" in file.read_bytes()] == [
        "feedback.jsonl"
    ]
    workspace = stc.open(path)
    assert workspace.corpus.fingerprint == shared_workspace.corpus.fingerprint
    assert workspace.reply(POST) == shared_workspace.reply(POST)
    remembers = stc.System("remembers", generate=lambda context, k: [secret + "！", "加油"])
    for each in (workspace, stc.index(KEPT, path, force=True)):
        assert [reply.text for reply in each.reply(POST, remembers)] == ["加油"]


def test_a_turn_that_is_removed_cuts_its_dialogue(tmp_path):
    (tmp_path / "chats.jsonl").write_text(json.dumps({"dialogue": [f"turn {at}" for at in range(6)]}))
    workspace = index(KEPT, tmp_path / "w")
    workspace.add([tmp_path / "chats.jsonl"] * 2)
    assert workspace.corpus.counts["dialogue"] == 1
    assert workspace.remove(ids=workspace.search("3").ids[0]).pairs == 2
    assert list(workspace.corpus.dialogues()) == [["turn 0", "turn 1", "turn 2"]]


def test_ids_stay_and_mistakes_change_nothing(tmp_path):
    rows = [{"post_id": "1", "post": "snow", "comment_id": name, "comment": "coat"} for name in "12"]
    workspace = index(rows, tmp_path / "w")
    before = state(workspace)
    for call, message in [
        (lambda: workspace.remove(ids=["1"]), "--side"),
        (lambda: workspace.remove(ids=["9"]), "holds no '9'"),
        (lambda: workspace.remove(texts=["coat"]), "no pair"),
        (lambda: workspace.add(tmp_path / "absent.tsv"), "absent.tsv"),
    ]:
        with pytest.raises(stc.StcError, match=message):
            call()
    assert state(stc.open(workspace.path)) == before
    assert workspace.remove(ids=["1"], side="comment").copies == 1
    workspace.add([{"post_id": "1", "post": "snow", "comment_id": "2", "comment": "another coat"}])
    assert [name[:2] for name in workspace.search("coat").ids[0]] == ["2", "2~"]


def test_feedback_holds_at_once_and_trains_the_next_ranker(workspace, sample):
    other = stc.open(workspace.path)
    first, second = (reply.text for reply in other.reply(POST, "R2", 2))
    workspace.feedback(POST, first, "down")
    after = other.reply(["你好", POST + "！"], "R2")
    assert first not in [reply.text for reply in after] and "thumbs down" in other.reply(POST, "R2").reason
    assert first in [reply.text for reply in other.reply("紧张", "R2", 100)]
    with (workspace.path / "judgments/feedback.jsonl").open("a") as file:
        file.write('{"context": ["cut off')
    workspace.feedback(POST, second, "up")
    workspace.train("R4", settings={"dual_dimensions": 8})
    assert workspace.part("ranksvm").facts["labels"] == 2
    workspace.feedback(POST, first, None)
    assert other.reply(POST, "R2")[0].text == first
