import numpy as np
import pytest

import stc
from rankers.features.batch import measured
from rankers.labels import Labelled
from rankers.ranksvm import choose_cost, fit_svm, preferences
from stc.describing import describe
from stc_core.protocols import Candidates


@pytest.fixture(scope="module")
def trained(sample, tmp_path_factory):
    workspace = stc.index(sample, tmp_path_factory.mktemp("ranksvm") / "workspace")
    workspace.train("R4", "R5", topics=sample / "train-id-post", labels=sample / "train-label")
    return workspace


def test_preferences_stay_within_a_topic():
    candidates = Candidates.of([["a"], ["b"], ["c"]], [list("xyz"), list("xy"), list("xy")])
    labelled = Labelled(candidates, np.array([0, 1, 0.5, 1, 1, 0, 0.5]))
    assert sorted(preferences(labelled, np.random.default_rng(0)).tolist()) == [[1, 0], [1, 2], [2, 0], [6, 5]]


def test_the_svm_finds_a_planted_order_and_cross_validation_tells_it_from_noise():
    rng, planted, topics = np.random.default_rng(0), np.array([2.0, -1, 0]), np.arange(600) // 20
    noise = rng.normal(size=(600, 3))
    ordered = noise * np.sign(noise @ planted)[:, None]
    cost, accuracy = choose_cost(ordered, topics)
    weights = fit_svm(ordered, cost)
    assert weights / np.linalg.norm(weights) == pytest.approx(planted / np.linalg.norm(planted), abs=0.05)
    assert accuracy > 0.97
    assert choose_cost(noise, topics)[1] < 0.6


def test_r4_beats_bm25_on_the_sample(trained, sample):
    r2, r4 = (stc.evaluate(sample / "test-label", trained.run(sample / "test-id-post", name)) for name in ("R2", "R4"))
    assert r4.means["R4"]["nG@1"] > r2.means["R2"]["nG@1"]


def test_info_shows_the_weights_and_r5_lacks_only_the_engine(trained):
    facts = describe(trained)["parts"]["ranksvm"]
    assert set(facts["R4"]["weights"]) - set(facts["R5"]["weights"]) == {"BM25"}
    assert len(facts["R5"]["weights"]) == 15


def test_replies_scores_and_explanations_agree(trained):
    replies = trained.reply("今天下雪了，好冷", "R4", explain=True)
    scores = [reply.score for reply in replies]
    assert len(scores) > 3
    assert scores == sorted(scores, reverse=True)
    assert trained.score("今天下雪了，好冷", [reply.text for reply in replies], "R4") == pytest.approx(scores, abs=1e-5)
    assert [sum(reply.details["features"].values()) for reply in replies] == pytest.approx(scores, abs=1e-5)
    assert trained.reply("qqzzxx", "R4", explain=True) == []


def test_each_feature_prefers_a_related_reply(trained):
    candidates = Candidates.of([["下雪了，好冷"]], [["下雪天冷，多穿点", "这家餐厅的菜好吃"]])
    model = trained.load("ranksvm")["R4"]
    for name, measure in model.measures.items():
        related, unrelated = measured(model.resources, candidates, measure)
        assert related > unrelated or "source post" in name, name


def test_labels_are_needed_and_must_differ(workspace, sample, tmp_path):
    with pytest.raises(stc.StcError, match="--topics and --labels"):
        workspace.train("R4")
    (tmp_path / "flat").write_text("q01\tc0009\tL1\nq01\tc0010\tL1\n")
    with pytest.raises(stc.StcError, match="different labels"):
        workspace.train("R4", topics=sample / "train-id-post", labels=tmp_path / "flat")
