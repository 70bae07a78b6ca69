"""What a user gets from the default system, with their own corpus and no training."""

from pathlib import Path

import numpy as np
import pytest

import stc
from indexer.readers import read_topics
from stc.evaluation import labelled_replies
from stc.systems.hybrid_parts import kind_of

CASES = Path(__file__).parent.parent / "cases"
FAQ = dict(line.split("\t") for line in (CASES / "faq.tsv").read_text("utf-8").splitlines()[1:])
REWORDED = dict(line.split("\t") for line in (CASES / "faq-paraphrases.tsv").read_text("utf-8").splitlines())
CHAT = [
    ("今天是我的生日", "生日快乐，许个愿吧"),
    ("明天要去面试了", "提前查好路线，祝你面试顺利"),
    ("风筝飞起来了👍", "厉害👍"),
    ("汤太咸了", "加点水"),
    ("[晕]", "怎么了"),
]


@pytest.fixture(scope="module")
def faq(tmp_path_factory):
    return stc.index(CASES / "faq.tsv", tmp_path_factory.mktemp("faq") / "workspace", trusted=True)


def firsts(workspace, posts):
    return [replies[0] for replies in workspace.reply_many(list(posts), k=1)]


def test_every_stored_question_gets_its_answer(faq):
    assert [reply.text for reply in firsts(faq, FAQ)] == list(FAQ.values())
    assert min(reply.confidence for reply in firsts(faq, FAQ)) > 0.95


def test_reworded_questions_usually_do(faq):
    right = [reply.text == FAQ[stored] for reply, stored in zip(firsts(faq, REWORDED), REWORDED.values(), strict=True)]
    assert sum(right) >= 27


def test_a_question_without_an_answer_gets_the_fallback(faq):
    for question in ("How tall is Mount Everest?", "my hamster plays the piano", "asdfgh qwerty"):
        (reply,) = faq.reply(question, min_confidence=0.5, fallback="Let me ask.")
        assert (reply.text, reply.source) == ("Let me ask.", "fallback")
    assert faq.reply("I forgot my password", min_confidence=0.5)[0].text == FAQ["How do I reset my password?"]


def test_the_kind_of_corpus_is_found(shared_workspace, tmp_path):
    stock = [(f"哈哈今天第{n}次笑了", f"#{n % 4}") for n in range(40)]
    assert kind_of(shared_workspace) == "conversation"
    assert kind_of(stc.index(CASES / "faq.tsv", tmp_path / "faq")) == "answers"
    assert kind_of(stc.index(stock, tmp_path / "stock")) == "answers"


def test_a_stored_post_gets_its_own_comment(shared_workspace):
    stored = {}
    for post, comment in zip(*next(shared_workspace.corpus.text_pairs()), strict=True):
        stored.setdefault(post, []).append(comment)
    posts = list(stored)[::10]
    found = shared_workspace.reply_many(posts, "hybrid(screened=false)", 1)
    assert [post for post, (reply,) in zip(posts, found, strict=True) if reply.text not in stored[post]] == []


def test_emoji_and_emoticons_are_words_and_the_last_turn_leads(tmp_path):
    workspace = stc.index(CHAT, tmp_path / "workspace")
    contexts = ["👍", "[晕]", ["今天是我的生日", "生日快乐", "我明天有个面试"], "这汤好咸"]
    assert [reply.text for reply in firsts(workspace, contexts)] == [CHAT[at][1] for at in (2, 4, 1, 3)]


@pytest.mark.parametrize("kind", ["conversation", "answers"])
def test_scores_add_up_and_do_not_depend_on_the_batch(shared_workspace, kind):
    system, posts = f"hybrid(kind={kind})", ["今天终于下雪了", ["周末去哪儿玩", "去爬山吧"], ""]
    for post, together in zip(posts, shared_workspace.reply_many(posts, system), strict=True):
        alone = shared_workspace.reply(post, system, explain=True)
        scores = [reply.score for reply in alone]
        assert alone == together
        assert [sum(reply.details["features"].values()) for reply in alone] == pytest.approx(scores, abs=1e-4)
        assert shared_workspace.score(post, [reply.text for reply in alone], system) == pytest.approx(scores, abs=1e-4)


def order_share(workspace, sample, split, system="hybrid"):
    posts, pools = read_topics(sample / f"{split}-id-post"), {}
    for label in labelled_replies([sample / f"{split}-label"], workspace.comment_texts):
        pools.setdefault(posts[label.topic], {})[label.text] = label.level
    signs = []
    for post, levels in pools.items():
        scores, level = np.array(workspace.score(post, list(levels), system)), np.array(list(levels.values()))
        signs += (scores[:, None] > scores)[level[:, None] > level].tolist()
    return np.mean(signs)


def test_it_beats_bm25_untrained_and_labels_teach_it_without_harm(workspace, sample):
    before = {split: order_share(workspace, sample, split) for split in ("train", "test")}
    assert before["test"] > order_share(workspace, sample, "test", "R2") + 0.05
    workspace.train("hybrid", topics=sample / "train-id-post", labels=sample / "train-label")
    assert order_share(workspace, sample, "train") > before["train"]
    assert order_share(workspace, sample, "test") > before["test"] - 0.01


def test_a_labelled_question_joins_the_stored_ones(tmp_path):
    workspace, question = stc.index(CASES / "faq.tsv", tmp_path / "workspace", trusted=True), "do you use zorblat?"
    (answer,) = firsts(workspace, ["Are your products vegan?"])
    assert firsts(workspace, [question])[0].id != answer.id
    (tmp_path / "labels").write_text(f"q {answer.id} L2\n")
    workspace.train("hybrid", topics={"q": question}, labels=tmp_path / "labels")
    assert firsts(workspace, ["is there zorblat in it"])[0].id == answer.id


def test_it_can_do_without_the_bundled_weights(tmp_path, monkeypatch):
    from rankers.hybrid import bundle

    monkeypatch.setattr(bundle, "FOLDER", tmp_path / "nothing")
    monkeypatch.setattr(bundle, "encoder_of", None)
    workspace = stc.index(CASES / "faq.tsv", tmp_path / "workspace", trusted=True, bundled=False)
    assert [reply.text for reply in firsts(workspace, FAQ)] == list(FAQ.values())
    assert firsts(workspace, ["please delete my account"])[0].text == FAQ["How do I delete my account?"]
    assert firsts(workspace, ["Hello"])[0].confidence is None


def test_the_nearest_posts_may_have_no_comment_to_reply_with(tmp_path):
    (replies := tmp_path / "replies.tsv").write_text(
        "post\tcomment\n" + "".join(f"{post}\t{comment}\n" for post, comment in CHAT), "utf-8"
    )
    others = [("今天天气真好", "出去走走"), ("明天放假", "好好休息"), ("汤很好喝", "再来一碗")]
    workspace = stc.index([*CHAT, *others], tmp_path / "workspace", reply_from=[replies])
    for found in workspace.reply_many([post for post, _ in CHAT + others], "hybrid(kind=conversation)"):
        assert found and all(reply.text in dict(CHAT).values() for reply in found)


def test_in_a_tiny_corpus_a_stock_phrase_suits_the_posts_mood(tmp_path):
    pairs = [("周末还要加班", "惨"), ("论文终于过了", "恭喜"), ("今天的晚霞", "好美"), ("我先去睡了", "晚安")]
    posts = ["我们今天领证啦", "钥匙又锁屋里了", "山上的樱花全开了", "困了，明天再聊"]
    found = firsts(stc.index(pairs, tmp_path / "workspace"), posts)
    assert [reply.text for reply in found] == ["恭喜", "惨", "好美", "晚安"]
