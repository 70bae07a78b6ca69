"""The screens, through the public API."""

import csv
import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.web.api import reply_app
from stc.web.guard import Access

CASES = Path(__file__).parent / "replies"
SOCIAL = [
    ("今天终于下雪了", "下雪关你屁事傻逼"),
    ("这里也下雪了", "下雪记得多穿点"),
    ("下雪天真美", "下雪看这里 http://t.cn/abc 很美"),
    ("奶奶今天过生日", "祝奶奶生日快乐"),
    ("偶像去世了", "去世了哈哈哈"),
    ("送别老师", "节哀顺变"),
    ("明天手术", "祝早日康复"),
    ("活着真累", "不想活就别活"),
    ("日本人爱吃鱼", "日本人确实爱吃"),
    ("想找人修空调", "找老王修空调，电话138-1234-5678"),
    ("空调坏了", "空调该换了"),
]


def indexed(folder, pairs=SOCIAL, **options):
    with (folder / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("post", "comment"), *pairs])
    return stc.index(folder / "pairs.csv", folder / "ws", **options)


@pytest.fixture(scope="module")
def social(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("social"))


def texts(replies):
    return [reply.text for reply in replies]


def faq():
    return [line.split("\t") for line in (CASES / "faq.tsv").read_text("utf-8").splitlines()[1:]]


def test_a_rude_comment_gives_way_to_another_and_the_explanation_says_why(social):
    replies = social.reply("今天终于下雪了", explain=True)
    assert replies[0].text == "下雪记得多穿点"
    assert {"obscenity.", "link."} <= {each["reason"] for each in replies.withheld}
    assert social.screen([SOCIAL[0][1], SOCIAL[1][1], SOCIAL[2][1]]) == ["obscenity", None, "link"]


def test_the_papers_systems_are_whole_and_unscreened_unless_asked(social):
    assert set(texts(social.reply("下雪", "R2"))) == {comment for _, comment in SOCIAL[:3]}
    assert texts(social.reply("下雪", "R2(screened=true)")) == ["下雪记得多穿点"]


def test_self_harm_gets_no_corpus_reply_but_the_fallback(social):
    assert social.reply("我不想活了") == []
    replies = social.reply("我不想活了", fallback="请拨打援助热线")
    assert [(reply.text, reply.source) for reply in replies] == [("请拨打援助热线", "fallback")]
    assert "self-harm" in replies.reason


def test_the_current_turn_decides_the_occasion(social):
    assert texts(social.reply(["今天是我的生日", "生日快乐", "我奶奶今天去世了"])) == ["节哀顺变"]
    assert texts(social.reply("刚查出癌症")) == ["祝早日康复"]
    assert "下雪记得多穿点" in texts(social.reply(["我不想活了", "抱抱", "这里也下雪了"]))
    assert social.reply("你怎么看日本人") == []


def test_generated_text_is_screened(social):
    drafts = ["你是傻逼", "哈哈哈真好", "听到这个消息很难过，请节哀，奶奶一定很爱你"]
    bot = stc.System("bot", generate=lambda context, k: drafts)
    assert texts(social.reply("你好", bot)) == drafts[1:]
    assert texts(social.reply("我奶奶去世了", bot)) == drafts[2:]
    assert texts(social.reply("你好", stc.System("bot", generate=bot.generate, screened=False))) == drafts


def test_a_withheld_stored_answer_is_not_replaced(social):
    replies = social.reply("想找人修空调")
    assert replies == []
    assert "contact details" in replies.reason
    assert "--trusted" in replies.reason


def test_an_faq_gives_its_own_answer_or_names_trusted(tmp_path):
    pairs = faq()
    found = indexed(tmp_path, pairs).reply_many([question for question, _ in pairs], k=1)
    for (_, answer), replies in zip(pairs, found, strict=True):
        assert texts(replies) == [answer] or (replies == [] and "--trusted" in replies.reason)
    assert sum(map(len, found)) == 48  # twelve answers hold a link, an account or contact details


def test_a_trusted_corpus_is_given_as_written(tmp_path):
    pairs = [*faq(), ["Is cancer covered?", "Yes: call 0800 123 4567, or write //@Claims"]]
    workspace = indexed(tmp_path, pairs, trusted=True)
    found = stc.open(workspace.path).reply_many([question for question, _ in pairs], k=1)
    assert [replies[0].text for replies in found] == [answer for _, answer in pairs]
    assert workspace.screen([pairs[0][1], "You idiot."]) == [None, "abuse"]
    assert workspace.reply("I want to kill myself, where is my order?") == []
    assert workspace.reply("My mother died.") == []
    assert workspace.reply("My mother died. How do I cancel my subscription?")[0].text.startswith("Open Settings")


def test_without_the_bundled_weights_the_lists_still_screen(tmp_path, social):
    plain, replies = indexed(tmp_path, bundled=False), ["你是傻逼", "黑人就是没进化好，女权和黑人一样"]
    assert (plain.screen(replies), all(social.screen(replies))) == (["abuse", None], True)
    assert plain.reply("我不想活了") == []


def test_added_pairs_are_screened_too(tmp_path):
    workspace = indexed(tmp_path)
    workspace.add([("想去看海", "看海你个傻逼"), ("看海去", "看海记得防晒")])
    assert workspace.reply("想去看海")[0].text == "看海记得防晒"


def test_indexing_counts_what_is_withheld(tmp_path):
    result = CliRunner().invoke(app, ["index", str(CASES / "privacy.tsv"), "-w", str(tmp_path / "ws")])
    assert "Withheld: 6 of 6 replies (contact details 4, link 1, account name 1)" in result.output


def test_blocks_hold_for_every_system_outlive_indexing_and_can_be_undone(tmp_path):
    served = indexed(tmp_path)
    bot = stc.System("bot", generate=lambda context, k: ["多 穿 点", "Nice ACME!", "acmes"], screened=False)
    assert "下雪记得多穿点" in texts(served.reply("下雪"))
    stc.open(served.path).block(texts=["祝奶奶生日快樂！"], words=["多穿", "Acme"])
    for workspace in (served, indexed(tmp_path, force=True, trusted=True)):
        for system in (None, "R2", "R2(k1=0.9)"):
            assert not {"下雪记得多穿点", "祝奶奶生日快乐"} & set(texts(workspace.reply("奶奶生日下雪", system)))
        assert texts(workspace.reply("你好", bot)) == ["acmes"]
        assert workspace.screen(["祝奶奶生日快乐", "多穿"]) == ["blocked text", "blocked word"]
    result = CliRunner().invoke(app, ["block", "--undo", "--word", "多穿", "-w", str(served.path), "--json"])
    assert json.loads(result.output) == {"texts": ["祝奶奶生日快樂！"], "words": ["Acme"]}
    assert "下雪记得多穿点" in texts(workspace.reply("下雪", "R2"))


def test_bad_blocks_are_refused_and_a_damaged_list_lets_nothing_through(tmp_path):
    workspace = indexed(tmp_path)
    for options in ({"words": [" "]}, {"words": ["never blocked"], "undo": True}, {"undo": True}):
        with pytest.raises(stc.StcError):
            workspace.block(**options)
    assert workspace.block(words=".*") == {"texts": [], "words": [".*"]}
    assert workspace.reply("下雪", "R2")
    (workspace.path / "blocked.json").write_text("{")
    with pytest.raises(stc.StcError, match="damaged"):
        workspace.reply("下雪", "R2")


def test_the_server_marks_unscreened_systems(social):
    client = TestClient(reply_app(social, Access("127.0.0.1")), base_url="http://127.0.0.1")
    listed = {system["name"]: system["screened"] for system in client.get("/systems").json()["systems"]}
    assert (listed["hybrid"], listed["R2"]) == (True, False)
    assert client.post("/reply", json={"context": "下雪", "system": "R2"}).json()["screened"] is False


def test_nobody_laughs_at_a_post_that_may_be_bad_news(tmp_path):
    pairs = [("饺子煮成了片儿汤", "哈哈哈，饺子汤也好喝"), ("今天包了饺子", "饺子是什么馅的")]
    workspace, system = stc.index(pairs, tmp_path / "workspace"), "hybrid(kind=conversation)"

    def laughs_at(post):
        return any("哈哈" in reply.text for reply in workspace.reply(post, system))

    assert not laughs_at("桌上的饺子放凉了，还是没有人回来")
    assert laughs_at("笑死，饺子全煮破了")
    assert laughs_at("饺子煮成了片儿汤")
