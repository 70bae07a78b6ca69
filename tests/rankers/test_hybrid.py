import os
from dataclasses import replace

import numpy as np
import pytest

import stc
from indexer.readers import read_topics
from rankers.candidates import fresh
from rankers.catalogue import is_offerable
from rankers.hybrid_training import HybridSettings, train_ranker
from rankers.linear import Weights, equal_weights, fit_weights
from rankers.signals import BAD, GOOD, UNKNOWN, Signal
from stc_core.protocols import ReplyOptions

POST = "今天下雪了，好冷"


@pytest.fixture(scope="module")
def trained(sample, tmp_path_factory):
    workspace = stc.index(sample, tmp_path_factory.mktemp("hybrid") / "workspace")
    workspace.train("hybrid", topics=sample / "train-id-post", labels=sample / "train-label")
    return workspace


def small(folder, pairs, **options):
    (folder / "pairs.tsv").write_text("".join(f"{post}\t{comment}\n" for post, comment in pairs), encoding="utf-8")
    workspace = stc.index(folder / "pairs.tsv", folder / "workspace", **options)
    workspace.train("hybrid")
    return workspace


def quality(workspace, sample, system):
    report = stc.evaluate(sample / "test-label", workspace.run(sample / "test-id-post", system))
    return report.means[system]["nERR@10"]


def test_it_beats_bm25_without_labels_and_labels_make_it_better(workspace, trained, sample):
    workspace.train("hybrid")
    assert workspace.default_system == "hybrid"
    assert 1.25 * quality(workspace, sample, "R2") < quality(workspace, sample, "hybrid")
    assert quality(workspace, sample, "hybrid") < quality(trained, sample, "hybrid")


def test_replies_scores_and_explanations_agree(trained):
    replies = trained.reply(POST, explain=True)
    scores = [reply.score for reply in replies]
    assert len(replies) == 10
    assert scores == sorted(scores, reverse=True)
    assert trained.score(POST, [reply.text for reply in replies]) == pytest.approx(scores, abs=1e-6)
    assert [sum(reply.details["features"].values()) for reply in replies] == pytest.approx(scores)
    assert trained.comment_texts([reply.id for reply in replies]) == {reply.id: reply.text for reply in replies}
    assert all(reply.details["from"] and reply.details["post"] for reply in replies)


def test_replies_depend_on_neither_the_batch_nor_k(trained):
    assert trained.reply_many(["想吃火锅", POST, "😀"])[1] == trained.reply(POST)
    assert trained.reply(POST, k=3) == trained.reply(POST, k=20)[:3]


@pytest.mark.server
def test_a_server_gives_the_same_best_replies(trained, sample, tmp_path):
    url = os.environ.get("STC_TEST_URL") or pytest.skip("no STC_TEST_URL")
    served = stc.index(sample, tmp_path / "served", url=url)
    served.train("hybrid", "R4", topics=sample / "train-id-post", labels=sample / "train-label")
    posts = [POST, "晚上去吃火锅", "明天考试，好紧张"]
    ours, theirs = ([[r.id for r in found] for found in ws.reply_many(posts, k=3)] for ws in (trained, served))
    assert theirs == ours
    assert all(served.reply_many(posts, "R4", explain=True))


def test_earlier_turns_count(trained):
    replies = ["下雪天多穿点", "火锅要吃辣的"]
    snow, food = (trained.score([first, "你觉得呢"], replies) for first in ("外面下雪了", "晚上去吃火锅"))
    assert snow[0] > snow[1]
    assert food[0] < food[1]


@pytest.mark.parametrize("post", ["你呢", "😀", "[哈哈]", "qqzzxx", '"AND * ( \\', "下雪 " * 2000])
def test_odd_texts_get_finite_scores(trained, post):
    assert np.isfinite([reply.score for reply in trained.reply(post)]).all()
    assert np.isfinite(trained.score(post, ["", "😀", post, "下雪了"])).all()


def test_adverts_names_echoes_and_near_copies_are_not_offered(tmp_path):
    unfit = ["黄山好玩吗？", "黄山门票特价 http://t.cn/abc", "@小明 去黄山吗", "黄山旅游加微信abc12345", "黄山好玩"]
    fit = ["黄山的日出特别值得看", "黄山的日出特别值得看啊", "爬黄山很累"]
    workspace = small(tmp_path, [("周末去爬黄山", comment) for comment in unfit + fit])
    texts = {reply.text.rstrip("啊") for reply in workspace.reply("黄山好玩吗")}
    assert texts == {fit[0], fit[2]}
    assert len(workspace.reply("黄山好玩吗")) == 2


@pytest.mark.parametrize("text", ["我的微信好久没用了", "2013年加油", "write to me@example.com", "I'd follow you"])
def test_ordinary_replies_are_not_taken_for_adverts(text):
    assert is_offerable(text)


def test_fresh_keeps_the_first_of_each_kind_in_order():
    texts = ["the weather is lovely", "The weather is so lovely!", "good morning", "", "take a coat", "see you"]
    assert fresh(["Good morning!", "how is it outside"], texts, [1, 0, 2, 3, 5, 4], 2) == [1, 5]


@pytest.mark.parametrize("count", [1, 2])
def test_a_tiny_corpus_gives_its_one_match_and_no_padding(tmp_path, count):
    pairs = [("去哪玩", "周末去爬黄山"), ("吃什么", "晚饭吃饺子")][:count]
    assert [reply.text for reply in small(tmp_path, pairs).reply("黄山怎样")] == ["周末去爬黄山"]


def test_a_corpus_with_nothing_to_offer_gives_no_replies(tmp_path):
    assert small(tmp_path, [("下雪了", "@小明 下雪了快看"), ("[哈哈]", "@小红 😀")]).reply("下雪") == []


class Parrot:
    """A generator that is sure of one reply."""

    def drafts(self, context, seed):
        return ["雪天路滑，注意保暖", "@某人 下雪", context[-1]]

    def likelihoods(self, candidates):
        return [Signal("likelihoods: sure", GOOD, np.equal(candidates.texts, "雪天路滑，注意保暖"))]


class Flatterer(Parrot):
    """Its drafts match well and say nothing."""

    def drafts(self, context, seed):
        return [f"{context[-1]}，{context[-1]}"]


def test_generated_replies_pass_the_same_filters_and_ranker(trained):
    hybrid = trained.responder()
    weights = Weights(["likelihoods: sure"], np.zeros(1), np.ones(1), np.ones(1))
    ranker = replace(hybrid.ranker, likelihoods=weights)
    both = replace(hybrid, ranker=ranker, generator=Parrot())
    first, *rest = both.respond([[POST]], ReplyOptions(explain=True))[0]
    assert (first.source, first.id, first.details["from"]) == ("generated", None, ["generator"])
    assert first.details["features"]["likelihoods"] == 1
    assert [reply.id for reply in rest] == [reply.id for reply in trained.reply(POST, k=9)]
    assert both.respond([[POST]], ReplyOptions(generate=False))[0] == trained.reply(POST)
    with pytest.raises(stc.StcError, match="stc train G1 hybrid"):
        trained.reply(POST, generate=True)


def test_the_handicap_sets_how_often_a_generated_reply_wins(trained, sample):
    posts, wins = [[post] for post in read_topics(sample / "test-id-post").values()], []
    for share in (0, 1):
        ranker = train_ranker(trained.responder().knowledge, None, Flatterer(), HybridSettings(share))
        replies = replace(trained.responder(), ranker=ranker, generator=Flatterer()).respond(posts, ReplyOptions(k=1))
        wins.append(sum(found[0].source == "generated" for found in replies))
    assert wins[0] <= 5
    assert wins[1] >= 15


def test_a_trained_generator_is_taken_in(workspace, sample):
    workspace.train("G1", preset="small", settings={"steps": 2, "width": 16, "lda_topics": 4})
    workspace.train("hybrid", topics=sample / "train-id-post", labels=sample / "train-label")
    assert len(workspace.part("hybrid").facts["likelihoods"]) == 3
    assert "likelihoods" in workspace.reply(POST, explain=True)[0].details["features"]
    assert "likelihoods" not in workspace.reply(POST, explain=True, generate=False)[0].details["features"]


def test_without_labels_each_group_has_an_equal_say():
    rng, owners = np.random.default_rng(0), np.arange(4000) // 40
    a, b, c = rng.normal(size=(3, 4000))
    found = [Signal("one: a", GOOD, 50 * a + owners), Signal("one: a again", GOOD, a), Signal("two: b", BAD, b)]
    found.append(Signal("three: c", UNKNOWN, c))
    parts = equal_weights(found, owners).contributions(np.column_stack([signal.values for signal in found]))
    spreads = {group: values.reshape(-1, 40).var(axis=1).mean() for group, values in parts.items()}
    assert spreads["one"] == pytest.approx(spreads["two"])
    assert spreads["three"] == 0
    assert np.corrcoef(parts["two"], b)[0, 1] == pytest.approx(-1)


def test_labels_find_planted_weights_whatever_each_topic_adds():
    rng, owners = np.random.default_rng(0), np.arange(20_000) // 20
    easiness = rng.normal(size=1000)[owners]
    values = rng.normal(size=(20_000, 2)) + np.outer(easiness, [0, 1])
    start = Weights(["a", "b"], np.zeros(2), np.ones(2), np.array([0.0, 0.1]))
    fitted, _ = fit_weights(start, values, 0.5 * values[:, 0] + easiness, owners)
    assert fitted.weights == pytest.approx([0.5, 0], abs=0.07)
