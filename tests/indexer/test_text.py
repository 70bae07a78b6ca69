import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text import Pipeline, display, plain, plain_many, reply_key
from indexer.text.pipeline import detect_language

ZH, EN = Pipeline.default("zh"), Pipeline.default("en")
MARKED_UP = "回复@某人:好吃 #台风# http://t.cn/xxxxxx [哈哈] //@某人:转发黄山"
texts = st.text() | st.lists(st.sampled_from(["@", "//", "[", "]", "哈", "黄山", "\n", " ", "a", "\0", "\ud800"])).map(
    "".join
)


@pytest.mark.parametrize(
    ("group", "words"),
    [(["ＩＰｈｏｎｅ５", "iPhone5", "IPHONE5", "iph\u200bone5"], ["iphone5"]), (["颱風", "台风"], ["台风"])],
)
def test_spellings_fold_together(group, words):
    assert ZH.words(group) == [words] * len(group)


def test_markup_is_no_search_word_but_a_hashtags_words_are():
    assert ZH.words([MARKED_UP]) == [["好吃", "台风"]]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (MARKED_UP, "好吃 #台风# http://t.cn/xxxxxx [哈哈]"),
        ("回覆＠小明：颱風來了", "颱風來了"),
        ("[哈哈] 回复@小明:好", "[哈哈] 好"),
        ("快看@小_明-2 @Tom 这个", "快看@小_明-2 @Tom 这个"),
        ("请回复@客服:退货", "请回复@客服:退货"),
        ("Go to https://a.example/x and wait.", "Go to https://a.example/x and wait."),
        ("//@某人:转发", ""),
        ("写信到 me@example.com 吧", "写信到 me@example.com 吧"),
        ("New  York", "New  York"),
    ],
)
def test_a_reply_is_shown_whole_without_what_weibo_adds(text, shown):
    assert display(text) == shown


def test_a_text_of_stop_words_keeps_them():
    assert ZH.words(["你呢", "你去黄山了吗", "[哈哈]", "😀", ""]) == [["你", "呢"], ["黄山"], [], [], []]


def test_english():
    assert EN.words(["I don't like the Café, 周末黄山!", "How are you?"]) == [
        ["like", "café", "周末", "黄山"],
        ["how", "are", "you"],
    ]
    assert (detect_language(["hello"] * 20 + ["你好"]), detect_language(["hello", "你好"])) == ("en", "zh")


def test_a_user_dictionary_keeps_its_words_whole():
    assert "蓝瘦香菇" not in ZH.words(["今天蓝瘦香菇"])[0]
    assert Pipeline("zh", frozenset(), ("蓝瘦香菇 100",)).words(["今天蓝瘦香菇"]) == [["今天", "蓝瘦香菇"]]


def test_replies_are_the_same_apart_from_form():
    assert reply_key("颱風 來了！！[哈哈]") == reply_key("回复@某人:台风来了")
    assert len({reply_key(text) for text in ["[哈哈]", "[泪]", "😀", "好"]}) == 4


@given(st.lists(texts, max_size=5), st.sampled_from([ZH, EN]))
def test_a_text_is_treated_alike_in_any_batch(batch, pipeline):
    words = pipeline.words(batch)
    assert words == [pipeline.words([text])[0] for text in batch]
    assert all(word.isalnum() for text in words for word in text)
    assert plain_many(batch) == [plain(text) for text in batch]
