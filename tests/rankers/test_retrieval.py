import numpy as np
import pytest

import stc
from indexer.text import reply_key
from rankers.sources.expansion import Expansion

SYSTEMS = ["R1", "R2", "R3"]
POSTS = [
    "今天终于下雪了",
    "明天就要考试了，好紧张",
    "你呢",
    "😀",
    "[哈哈]",
    "qzxv",
    "",
    '"a" AND (b* \\',
    "下雪 " * 2000,
]


@pytest.fixture
def corpus_of(tmp_path):
    def index(pairs, **options):
        lines = [f"{post}\tc{at}\t{comment}\n" for at, (post, comment) in enumerate(pairs)]
        (tmp_path / "pairs.tsv").write_text("post\tcomment_id\tcomment\n" + "".join(lines), "utf-8")
        workspace = stc.index(tmp_path / "pairs.tsv", tmp_path / "workspace", **options)
        workspace.train("R1")
        return workspace

    return index


def texts(replies):
    return [reply.text for reply in replies]


@pytest.mark.parametrize("system", SYSTEMS)
def test_replies_are_distinct_ranked_and_the_same_in_any_batch(shared_workspace, system):
    together = shared_workspace.reply_many(POSTS, system)
    assert together == [shared_workspace.reply(post, system) for post in POSTS]
    assert together == shared_workspace.reply_many(POSTS[::-1], system)[::-1]
    assert len(together[1]) == 10
    for replies in together:
        scores = [reply.score for reply in replies]
        assert np.isfinite(scores).all()
        assert scores == sorted(scores, reverse=True)
        assert len({reply_key(text) for text in texts(replies)}) == len(replies)


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_scorer_agrees_with_the_responder(shared_workspace, system):
    context = ["周末想去爬山", "明天就要考试了，好紧张"]
    replies = shared_workspace.reply(context, system)
    scores = shared_workspace.score(context, texts(replies), system)
    assert scores == pytest.approx([reply.score for reply in replies], abs=1e-5)


@pytest.mark.parametrize("system", ["R2", "R3"])
def test_only_real_matches_are_offered(corpus_of, system):
    workspace = corpus_of([("去哪", "周末去爬黄山"), ("吃啥", "晚饭吃饺子")])
    assert texts(workspace.reply("黄山好玩吗", system, k=50)) == ["周末去爬黄山"]


@pytest.mark.parametrize("system", SYSTEMS)
def test_repeats_and_echoes_do_not_crowd_the_list(corpus_of, system):
    others = [f"黄山 route{at} plan{at} day{at}" for at in range(12)]
    comments = ["黄山！"] * 300 + ["黄山好玩吗", "@某人 //@某人:黄山", *others]
    replies = texts(corpus_of([(f"post{at}", text) for at, text in enumerate(comments)]).reply("黄山好玩吗？", system))
    assert len(replies) == 10
    assert set(replies) <= {"黄山！", *others}
    assert len(set(replies)) == 10


def test_a_reply_keeps_its_spelling_and_loses_its_names(corpus_of):
    workspace = corpus_of([("天气", "回复@小明:颱風來了 //@小红:转发"), ("在吗", "你呢？我呢")])
    assert texts(workspace.reply("台风", "R2")) == ["颱風來了"]
    assert texts(workspace.reply("你呢", "R2")) == ["你呢？我呢"]


def test_earlier_turns_count_for_less(corpus_of):
    workspace = corpus_of([("a", "黄山 x"), ("b", "饺子 y"), ("c", "台风 z")])
    assert texts(workspace.reply(["黄山", "饺子"], "R2")) == ["饺子 y", "黄山 x"]


def test_expansion_finds_comments_through_similar_posts(corpus_of):
    workspace = corpus_of([("黄山 云海", "云海 壮观"), ("晚饭", "饺子")])
    query = Expansion(workspace.corpus, weight=0.4)([["黄山"]])
    weights = dict(zip(workspace.corpus.vocabulary.words(query.terms.values), query.weights, strict=True))
    assert weights == pytest.approx({"黄山": 1.2, "云海": 0.2})
    assert texts(workspace.reply("黄山", "R1")) == ["云海 壮观"]
    assert workspace.reply("黄山", "R3") == []


def test_word_vectors_know_which_words_go_together(corpus_of):
    random = np.random.default_rng(0)
    groups = [[f"{name}x{at}" for at in range(6)] for name in range(120)]
    drawn = [random.choice(groups[at % len(groups)], 6) for at in range(3000)]
    workspace = corpus_of([(" ".join(words[:3]), " ".join(words[3:])) for words in drawn])
    scores = workspace.score("0x0 0x1", [" ".join(group[2:]) for group in groups], "R3")
    assert np.argmax(scores) == 0


def test_english(corpus_of):
    workspace = corpus_of([("Where to?", "I love New York"), ("Dinner?", "The soup is cold")])
    assert workspace.corpus.pipeline.language == "en"
    assert texts(workspace.reply("Is the weather good in NEW york?", "R2")) == ["I love New York"]
