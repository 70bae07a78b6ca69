import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generator.dialogue.settings import DialogueSettings
from generator.dialogue.windows import Dialogues, window_bounds
from generator.dialogue.words import marked_words
from indexer.text import Pipeline


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # in jieba
@pytest.mark.parametrize(
    ("pipeline", "text", "content"),
    [
        (Pipeline.default("en"), "Oh, I'm quickly buying 2 RED apples!", ["buying", "red", "apples"]),
        (Pipeline.default("zh"), "@某人 我们今天去爬黄山，风景美丽[哈哈]", ["爬", "黄山", "风景", "美丽"]),
        (Pipeline("zh", frozenset(["喜欢"]), ("蓝瘦香菇 100 n",)), "我喜欢蓝瘦香菇", ["蓝瘦香菇"]),
    ],
)
def test_content_words_are_nouns_verbs_and_adjectives_but_not_stop_words(pipeline, text, content):
    assert [word for word, marked in marked_words(text, pipeline) if marked] == content


def test_idf_takes_a_dialogue_as_a_document():
    chats = [["tea tea", "tea cake"], ["tea", "the soup"], ["the", "cake"]]
    dialogues, vocabulary = Dialogues.read(chats, Pipeline.default("en"), 100)
    idf = dict(zip(vocabulary.tokens, dialogues.idf(len(vocabulary)), strict=True))
    expected = {"tea": math.log(4 / 2), "cake": math.log(4 / 2), "soup": math.log(4)}
    assert {word: value for word, value in idf.items() if value} == pytest.approx(expected)


def test_a_responses_keywords_are_selected_or_new(untrained):
    preprocessor = untrained(context_keywords=3).preprocessor
    window = preprocessor.context_window(["The train is hot.", "Soup, soup, zzz and tennis."], ["Hot soup is spicy!"])
    (exchange,) = window.exchanges
    assert preprocessor.vocabulary.decode(exchange.keywords) == ["soup", "train", "hot"]
    assert exchange.selected == [True, False, True]
    assert preprocessor.vocabulary.decode(exchange.new_keywords) == ["spicy"]


def test_a_long_chat_keeps_its_latest_turns_and_the_whole_response(untrained):
    preprocessor = untrained(context_length=9, turn_length=4).preprocessor
    window = preprocessor.context_window(["train", "soup soup", "play chess play chess golf", "tennis"], ["rice " * 9])
    spelt = [" ".join(preprocessor.vocabulary.decode(turn.tokens)) for turn in window.turns]
    assert spelt == ["play chess play chess </s>", "tennis </s>"]
    assert len(window.exchanges[0].response) == 10


@given(st.lists(st.integers(1, 30), min_size=2, max_size=20), st.integers(1, 60), st.booleans())
def test_windows_learn_each_turn_once_from_a_context_that_fits(lengths, room, every_turn):
    found = window_bounds(lengths, DialogueSettings(context_length=room, every_turn=every_turn))
    learnt = [turn for _, first, end in found for turn in range(first, end)]
    assert learnt == list(range(1 if every_turn else len(lengths) - 1, len(lengths)))
    for start, first, end in found:
        assert start < first
        assert sum(lengths[start : end - 1]) <= room or end - start == 2
    assert sum(lengths[:-1]) > room or found[0][0] == len(found) - 1 == 0
