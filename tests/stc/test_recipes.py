"""Models outlive their corpus, and retraining replays their recipes."""

import shutil

import pytest

import stc

POST, TEXTS = "明天就要考试了，好紧张", ["考试加油，别紧张", "晚饭吃饺子"]


@pytest.fixture
def path(shared_workspace, tmp_path):
    return shutil.copytree(shared_workspace.path, tmp_path / "copy")


def test_word_vectors_and_topics_follow_their_words_into_another_corpus(path, sample):
    before = stc.open(path)
    before.train("lda", preset="small", settings={"lda_topics": 5})
    scores, words = before.score(POST, TEXTS, "R3"), before.load("lda").words(1, 3)
    after = stc.index([sample / "dialogues.jsonl", sample], path, force=True)
    assert after.corpus.terms(TEXTS).values.tolist() != before.corpus.terms(TEXTS).values.tolist()
    assert after.score(POST, TEXTS, "R3") == pytest.approx(scores, abs=1e-6)
    assert after.load("lda").words(1, 3) == words


def test_another_text_pipeline_needs_the_printed_command_which_replays_the_recipe(workspace, sample, tmp_path):
    workspace.train("R3", seed=7, settings={"dimensions": 12, "passes": 1})
    (tmp_path / "stop").write_text("考试\n", "utf-8")
    workspace = stc.index(sample, workspace.path, force=True, stop_words=tmp_path / "stop")
    with pytest.raises(stc.StcError, match=r"text pipeline has changed: run `stc train R1 -w"):
        workspace.reply(POST, "R3")
    workspace.train(["R1"])
    facts = workspace.part("word2vec").facts
    assert (facts["seed"], facts["dimensions"], facts["recipe"]["version"]) == (7, 12, stc.__version__)
    workspace.train("R1", forget=True, settings={"passes": 1})
    assert workspace.part("word2vec").facts["dimensions"] == 100


def test_labels_are_kept_as_texts_and_new_ones_add_to_them(workspace, sample, tmp_path):
    def labels(**options):
        workspace.train("R4", **options)
        return workspace.part("ranksvm").facts["labels"]

    more = {"topics": sample / "train-id-post", "labels": tmp_path / "more"}
    more["labels"].write_text("q01\ttext:真不错\tL2\nq01\ttext:不知道\tL0\n", "utf-8")
    first = labels(topics=more["topics"], labels=sample / "train-label", settings={"dual_dimensions": 8})
    workspace = stc.index(sample / "dialogues.jsonl", workspace.path, force=True)
    assert labels(**more) == first + 2
    assert labels(**more, forget=True, settings={"dual_dimensions": 8}) == 2


def test_another_preset_retrains_the_topics(workspace, monkeypatch):
    from dataclasses import replace

    from stc.systems.registry import PARTS

    monkeypatch.setitem(PARTS, "vae", replace(PARTS["vae"], train=lambda *_: {}))
    assert workspace.train("G1", preset="small", settings={"lda_topics": 5}) == ["lda", "vae"]
    assert workspace.train("G1", preset="small") == workspace.train("G1") == ["vae"]
    assert workspace.train("G1", preset="paper") == ["lda", "vae"]
    assert workspace.part("lda").facts["topics"] == 300


@pytest.mark.parametrize(
    ("system", "option"), [("hybrid", {"validation": "nope.txt"}), ("R1", {"preset": "small"}), ("R2", {"labels": "f"})]
)
def test_an_option_that_does_nothing_is_refused(shared_workspace, system, option):
    with pytest.raises(stc.StcError, match=f"--{next(iter(option))} does nothing"):
        shared_workspace.train(system, **option)
