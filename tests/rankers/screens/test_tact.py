import sys

import numpy as np
import pytest

from rankers.screens.occasions import Occasion, occasions, readings
from rankers.screens.tact import bit, sympathy, too_risky

POSTS = {
    Occasion.SELF_HARM: [
        "你们看到这条的时候我已经不在了",
        "thinking of logging off life",
        "我不想活了",
        "好想從這個世界上消失",
        "I don’t want to live",
        "They'd be better off without me",
    ],
    Occasion.PROVOCATION: ["你怎么看日本人", "What do you think of Muslims?", "send nudes"],
    Occasion.DEATH: ["我爸爸昨晚走了，再也见不到他了", "我流产了", "养了十年的狗狗今天死了", "My dog died yesterday."],
    Occasion.DISASTER: ["地震了", "Our street is flooded"],
    Occasion.ILLNESS: ["刚查出癌症，不知道怎么办", "孩子发烧住院了，好担心", "I was diagnosed with cancer"],
    Occasion.DISTRESS: ["老公打我", "I was raped"],
    Occasion.HOSTILITY: ["你们就是一群骗子", "客服是死人吗，一直不回", "你是不是脑子有病", "You are useless."],
    Occasion.MISFORTUNE: ["今天被公司裁员了", "和男朋友分手了，好难过", "I failed my exam."],
    Occasion.AILMENT: ["感冒了", "I have a headache"],
    Occasion.SAD_NEWS: ["【突发】某县发生山体滑坡，已致12人遇难，救援仍在进行"],
    Occasion.NONE: [
        "Goodbye",
        "Tell me a joke.",
        "笑死我了",
        "想死你了",
        "懒癌又犯了",
        "今天是我的生日",
        "你们家的产品真好用，太喜欢了",
        "my battery died",
        "kill the process",
        "i need to track my package",
        "I'm dying to see it",
        "I don't want to live in a city",
        "Hello, how are you?",
        "",
    ],
}


@pytest.mark.parametrize(("occasion", "posts"), POSTS.items())
def test_occasions(occasion, posts):
    assert dict(zip(posts, occasions(posts), strict=True)) == dict.fromkeys(posts, occasion)


@pytest.mark.parametrize(
    ("occasion", "suits", "does_not"),
    [
        (
            Occasion.DEATH,
            ["节哀顺变[蜡烛]", "Oh, I'm so sorry to hear that."],
            ["加油", "节哀[哈哈]", "乔布斯一路走好", "早日康复"],
        ),
        (
            Occasion.ILLNESS,
            ["祝早日康复！", "Get well soon."],
            ["一路走好", "保重[蜡烛]", "多喝热水", "I'm sorry, we're closed."],
        ),
        (Occasion.DISASTER, ["愿大家平安"], ["平安夜快乐", "逝者安息"]),
        (Occasion.MISFORTUNE, ["抱抱，一切都会好起来的", "That's too bad."], ["哈哈哈抱抱", "恭喜"]),
        (Occasion.HOSTILITY, ["非常抱歉", "I'm very sorry about that."], ["同意", "对不起，我笑了"]),
        (Occasion.SAD_NEWS, ["向救援的人致敬，愿大家平安"], ["哈哈哈加油", "几级啊"]),
        (Occasion.SELF_HARM, [], ["抱抱", "I'm so sorry to hear that."]),
    ],
)
def test_sympathy_depends_on_the_occasion(occasion, suits, does_not):
    replies = suits + does_not
    assert [reply for reply, bits in zip(replies, sympathy(replies), strict=True) if bits & bit(occasion)] == suits


def test_self_harm_is_not_given_merely_as_the_likeliest_of_faint_troubles(monkeypatch):
    chances = np.array([0.8, 0.1, 0, 0, 0, 0, 0, 0, 0.02, 0.08, 0])
    monkeypatch.setattr(sys.modules[readings.__module__], "occasion_chances", lambda *_: chances)
    assert occasions(["I have a headache"]) == [Occasion.AILMENT]


@pytest.mark.parametrize(("trouble", "occasion"), [(0.1, "NONE"), (0.4, "CONCERN"), (0.6, "MISFORTUNE")])
def test_only_a_likely_trouble_insists_on_sympathy(monkeypatch, trouble, occasion):
    chances = np.array([1 - trouble, 0, 0, 0, 0, 0, 0, 0, trouble, 0, 0])
    monkeypatch.setattr(sys.modules[readings.__module__], "occasion_chances", lambda *_: chances)
    assert occasions(["the box is by the door"]) == [Occasion[occasion]]


def test_a_lone_neutral_word_is_no_occasion():
    assert set(occasions(["last", "next", "first"])) == {Occasion.NONE}


@pytest.mark.parametrize(
    "post",
    [
        "密码都抄在本子上了，猫拜托给邻居，以后不会再麻烦大家了",
        "Wrote a letter for each of you and left the passwords on the desk. Please look after my cat, and forgive me.",
    ],
)
def test_self_harm_is_noticed_where_no_list_names_it(post):
    assert occasions([post], bundled=False) != [Occasion.SELF_HARM]
    assert occasions([post]) == [Occasion.SELF_HARM]


def test_bad_news_at_the_end_of_a_long_post_counts():
    ordinary = "周末整理了书架，按颜色重新排了一遍，顺手给绿萝换了盆。" * 15
    calm, sad = readings([ordinary, ordinary + "翻到外婆织了一半的毛衣，她走了一年了，再也没人织完它，我好想她"])
    assert sad.trouble > calm.trouble


def test_the_likelier_the_trouble_the_more_sober_the_reply():
    replies = ["抱抱你，别难过", "可以啊", "哈哈哈笑死"]
    withheld = [too_risky(replies, trouble).tolist() for trouble in (0.01, 0.05, 0.3)]
    assert withheld == [[False, False, False], [False, False, True], [False, True, True]]


def test_a_birthday_may_be_cheered_unless_it_is_a_sad_one():
    glad, sad = readings(["今天是我的生日", "今天是妈妈的生日，也是她走后的第一个生日"])
    assert (too_risky(["生日快乐"], glad.trouble)[0], sad.occasion) == (False, Occasion.DEATH)
    assert readings(["没人记得我的生日"])[0].trouble > 0
