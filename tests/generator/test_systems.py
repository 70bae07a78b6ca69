"""G1 to G5, `stc topics` and `stc test`, on a tiny model of the sample."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from nltk.translate.bleu_score import corpus_bleu
from scipy.stats import ttest_rel
from typer.testing import CliRunner

import stc
from generator.likelihood import Likelihoods
from generator.tokens import split
from generator.vae.inference import Draft
from indexer.text import reply_key
from rankers.sources.union import generated
from stc.cli.main import app
from stc.generation_measures import measure_systems
from stc.generation_measures.measures import bleu, distinct, paired_p_value
from stc_core.protocols import Candidates

POSTS = ["今天终于下雪了", "明天就要考试了，好紧张啊怎么办"]
TINY = {"lda_topics": 12, "width": 32, "epochs": 3, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def trained(sample, tmp_path_factory):
    workspace = stc.index([sample, sample / "dialogues.jsonl"], tmp_path_factory.mktemp("generator") / "workspace")
    workspace.train("G1", preset="small", settings=TINY, device="cpu")
    return workspace


def command(workspace, *arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "-w", str(workspace.path)], catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def texts(replies):
    return [reply.text for reply in replies]


@pytest.mark.parametrize("system", ["G1", "G2", "G3", "G4", "G5"])
def test_ten_distinct_clean_replies_no_longer_than_the_post_or_a_sentence(trained, system):
    posts = [POSTS[0], "好", "你呢", "[哈哈]", "😀", "", "zzqx 12345", "雪" * 5000]
    for post, replies in zip(posts, trained.reply_many(posts, system), strict=True):
        assert len({reply_key(text) for text in texts(replies)} - {"", reply_key(post)}) == len(replies) == 10
        assert all("<" not in text and len(split(text)) <= max(len(split(post)), 20) for text in texts(replies))
        assert all(np.diff([reply.score for reply in replies]) <= 0)


@pytest.mark.parametrize("options", [{}, {"decoding": "greedy", "noise": 0}, {"decoding": "beam"}, {"rerank": False}])
def test_the_same_seed_gives_the_same_replies_whatever_the_batch(trained, options):
    together = trained.reply_many(POSTS, "G2", **options)
    assert together == trained.reply_many(POSTS[::-1], "G2", **options)[::-1]
    assert len(together[0]) == 10 and together[0][:3] == trained.reply(POSTS[0], "G2", 3, **options)


def test_seed_noise_and_topic_each_change_the_replies(trained):
    asked = [{}, {"seed": 1}, {"noise": 3}, {"noise_mean": 2}, {"noise": 1e300}, {"topic": 0}, {"topic": 11}]
    assert len({tuple(texts(trained.reply(POSTS[1], "G4", **options))) for options in asked}) == len(asked)
    with pytest.raises(stc.StcError, match="from 0 to 11"):
        trained.reply(POSTS[0], "G4", topic=12)


def test_each_system_takes_its_own_topic(trained):
    details = {name: trained.reply(POSTS[1], name, 1, explain=True)[0].details for name in ("G1", "G2", "G4", "G5")}
    assert details["G1"]["topic"] == command(trained, "topics", POSTS[1], "--json")[0]["topic"]
    assert details["G2"]["topic"] != details["G5"]["topic"] and "topic" not in details["G4"]
    assert details["G1"]["topic_words"] == command(trained, "topics", "--json")[details["G1"]["topic"]]["words"]


def test_replies_are_ranked_by_the_systems_scorer(trained):
    replies = trained.reply(POSTS[1], "G4", explain=True)
    scores = [reply.score for reply in replies]
    assert trained.score(POSTS[1], texts(replies), "G4") == pytest.approx(scores, abs=0.1)
    assert [sum(reply.details["features"].values()) for reply in replies] == pytest.approx(scores)


def test_the_list_is_the_best_drafts_that_repeat_nothing(trained, monkeypatch):
    post, rest = "明天就要考试了，好紧张啊", ["早点睡觉吧", "你一定可以的", "我也要考了"]
    alike = ["好好复习就没问题", "好好复习就没问题了", "那好好复习就没问题"]
    parrots = ["明天就要考试了好紧张", "就要考试了", "哈哈，明天就要考试了，好紧张啊"]
    drafts = [Draft(text, 0, cut=False) for text in alike + parrots + rest] + [Draft("这是一句没有", 0, cut=True)]
    monkeypatch.setattr(trained.load("vae"), "drafts", lambda *_: drafts)
    score = dict(zip(alike + rest, trained.score(post, alike + rest, "G4"), strict=True))
    best = sorted([max(alike, key=score.get), *rest], key=score.get, reverse=True)
    assert texts(trained.reply(post, "G4")) == [*best, "这是一句没有"]


@pytest.mark.parametrize("options", [{}, {"decoding": "greedy", "noise": 0}, {"rerank": False}])
def test_a_list_that_needs_more_rounds_still_starts_with_the_shorter_one(trained, options):
    replies = trained.reply(POSTS[1], "G4", 200, explain=True, **options)
    scores = [reply.score for reply in replies]
    assert len(replies) == 200 and all(np.diff(scores) <= 0)
    assert [sum(reply.details["features"].values()) for reply in replies] == pytest.approx(scores, abs=1e-4)
    assert texts(replies[:30]) == texts(trained.reply(POSTS[1], "G4", 30, **options))


def test_a_short_post_gets_whole_sentences_that_no_run_of_marks_pads(trained):
    for tokens in map(split, texts(trained.reply("好", "G4"))):
        assert len(tokens) >= 5 and all(a.isalnum() or b.isalnum() for a, b in pairwise(tokens))


def test_both_likelihoods_prefer_the_real_pairing(trained):
    posts, comments = next(trained.corpus.text_pairs(limit=80))
    vae = trained.load("vae")
    real, wrong = (
        Candidates.of([[post] for post in order], [[text] for text in comments]) for order in (posts, posts[::-1])
    )
    for scorer in (vae.reply_given_post, vae.post_given_reply):
        assert scorer.score(real).sum() > scorer.score(wrong).sum()
    exact = vae.likelihoods(real.contexts, comments).log_probabilities
    np.testing.assert_allclose(vae.reply_given_post.score(real), exact, rtol=0.01)
    assert np.isfinite(trained.score("", ["", "😀", "长" * 999], "G1")).all()


def test_lda_recovers_planted_topics(tmp_path):
    random, groups = (
        np.random.default_rng(0),
        [[f"{stem}{letter}" for letter in "abcdef"] for stem in ("xq", "yq", "zq")],
    )
    lines = ["\t".join(" ".join(random.choice(groups[n % 3], 4)) for _ in "pc") for n in range(150)]
    (tmp_path / "pairs.tsv").write_text("\n".join(lines))
    workspace = stc.index(tmp_path / "pairs.tsv", tmp_path / "workspace")
    workspace.train("lda", settings={"lda_topics": 3})
    model = workspace.load("lda")
    *found, none = model.top(workspace.corpus.terms(["xqa", "yqb yqc xqa", "zqf", "unknown"]))
    assert [sorted(model.words(topic, 6)) for topic in found] == groups and none == -1


@pytest.mark.parametrize("setting", [{"width": 0}, {"dropout": 2}, {"epochs": 0}, {"min_reply_length": 500}])
def test_a_bad_setting_is_named_and_the_old_model_stays(trained, setting):
    with pytest.raises(stc.StcError, match=f"--set {next(iter(setting))}"):
        trained.train("G1", preset="small", settings=setting)
    assert trained.has("vae")


def test_bleu_equals_nltks_with_uneven_references():
    replies = [split("the cat sat on the mat today"), split("he read the book because it was there")]
    references = [
        [split("the cat sat on the red mat"), split("a cat is on the mat today !")],
        [split("he read the book since it was there too")],
    ]
    for order in (1, 2, 3, 4):
        assert bleu(replies, references, order)[0] == pytest.approx(
            corpus_bleu(references, replies, [1 / order] * order)
        )


def test_distinct_and_the_t_test_on_worked_examples():
    assert [distinct(["abab", "ac", ""], order) for order in (1, 2)] == [3 / 6, 3 / 6]
    lengths = np.array([2, 3, 5, 4])
    a, b = (Likelihoods(-np.array(losses) * lengths, lengths, "") for losses in ([1, 2, 3, 4.0], [2, 2.5, 3.1, 6]))
    assert a.perplexity == pytest.approx(np.exp(39 / 14))
    assert paired_p_value(a, b) == pytest.approx(ttest_rel([1, 2, 3, 4], [2, 2.5, 3.1, 6]).pvalue)
    assert paired_p_value(a, a) == 1


@pytest.fixture
def held_out(trained, tmp_path):
    (post, *_), (comment, *_) = next(trained.corpus.text_pairs())
    leaks = [[post + "！", comment], [turn + "。" for turn in next(trained.corpus.dialogues())]]
    fresh = [[POSTS[0], "快去堆个雪人吧"], [POSTS[0], "路滑要小心呀"], ["在吗", POSTS[1], "放轻松就好了"]]
    path = tmp_path / "test.jsonl"
    path.write_text("".join(json.dumps(turns) + "\n" for turns in leaks + fresh))
    return path


def test_stc_test_leaves_out_leaks_and_puts_retrieval_beside_generation(trained, held_out):
    found = command(trained, "test", held_out, "-s", "G4", "-s", "G1", "-s", "R2", "--json")
    assert (found["G4"]["dialogues"], found["G4"]["leaked"], found["R2"]["PPL"]) == (3, 2, None)
    pairs = [[POSTS[0]], [POSTS[0]], [POSTS[1]]], ["快去堆个雪人吧", "路滑要小心呀", "放轻松就好了"]
    total = trained.load("vae").reply_given_post.score(Candidates.of(pairs[0], [[text] for text in pairs[1]])).sum()
    assert found["G4"]["PPL"] == pytest.approx(np.exp(-total / 22), rel=0.02) and found["G4"]["PPL_p"] == {"G1": 1}
    replies = [split(trained.reply(context, "R2", 1)[0].text) for context in ([POSTS[0]], ["在吗", POSTS[1]])]
    references = [[split(text) for text in pairs[1][:2]], [split(pairs[1][2])]]
    assert found["R2"]["BLEU-1"] == pytest.approx(corpus_bleu(references, replies, [1]))
    assert "The last turn of 5 dialogues" in command(trained, "test", held_out, "-s", "R2", "--keep-leaked")


def test_perplexities_under_different_vocabularies_are_refused(trained, held_out, monkeypatch):
    class Other:
        respond = trained.pipeline("G1").respond

        def likelihoods(self, contexts, replies):
            return replace(trained.load("vae").likelihoods(contexts, replies), vocabulary="another")

    pipeline, other = trained.pipeline, replace(trained.pipeline("G1"), sources=[generated(Other)])
    monkeypatch.setattr(trained, "pipeline", lambda spec: other if spec.name == "G1" else pipeline(spec))
    with pytest.raises(stc.StcError, match="different vocabularies"):
        measure_systems(trained, held_out, ["G1", "G4"])
    assert measure_systems(trained, held_out, ["G1", "G4"], perplexity=False).systems["G1"]["PPL"] is None


def test_a_validation_file_is_used_without_its_leaks(sample, tmp_path, held_out):
    workspace = stc.index([sample, sample / "dialogues.jsonl"], tmp_path / "workspace")
    workspace.train("G1", preset="small", settings=TINY | {"steps": 2}, validation=held_out)
    assert workspace.part("vae").facts["validation_pairs"] == 3
