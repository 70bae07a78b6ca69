"""A workspace that version 0.1 wrote (see make.py) opens whole, replies as it did, and survives a new corpus."""

import json
import tarfile
from pathlib import Path

import pytest

import stc
from stc.judging import JudgmentStore

POST = "明天就要考试了，好紧张"


@pytest.fixture
def path(tmp_path):
    with tarfile.open(Path(__file__).with_name("workspace.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "workspace"


def test_it_opens_whole_and_r1_to_r5_reply_as_they_did(path):
    workspace, recorded = stc.open(path), json.loads((path.parent / "replies.json").read_text())
    workspace.verify()
    for system, expected in recorded["replies"].items():
        found = workspace.reply_many(recorded["contexts"], system)
        assert [[reply.id for reply in each] for each in found] == [[name for name, _ in each] for each in expected]
        scores = [score for each in expected for _, score in each]
        assert [reply.score for each in found for reply in each] == pytest.approx(scores, abs=1e-4)
    assert all(workspace.reply(POST, system) for system in ("hybrid", "G1", "dawnet"))
    assert [list(each.values()) for each in JudgmentStore(path).labels().values()] == [["2"]] * 3


def test_its_models_outlive_a_new_corpus_and_its_labels_are_not_dropped_silently(path, sample):
    texts = ["考试加油，别紧张", "晚饭吃饺子"]
    before = stc.open(path).systems()
    workspace = stc.index(sample / "dialogues.jsonl", path, force=True)
    workspace = stc.index([sample / "dialogues.jsonl", sample], path, force=True)
    assert workspace.systems() == before
    for system in ("R3", "R4"):
        related, unrelated = workspace.score(POST, texts, system)
        assert related > unrelated
    with pytest.raises(stc.StcError, match=r"labels that it has no copy of.*--forget"):
        workspace.train("R4")
    workspace.train("R3")
    assert workspace.part("word2vec").facts["dimensions"] == 8


@pytest.mark.parametrize("name", ["comment.runs.npy", "comment.places.npy", "comment.terms.values.npy", "vectors.npy"])
def test_its_overwritten_bytes_are_noticed(path, name):
    with next(path.rglob(name)).open("r+b") as file:
        file.seek(300)
        file.write(b"\xf7" * 4096)
    with pytest.raises(stc.StcError, match=r"run `stc (index|train)"):
        stc.open(path).reply(POST, "R3")
