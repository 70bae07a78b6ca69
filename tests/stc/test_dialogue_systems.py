import json

import numpy as np
import pytest

import stc
from generator.dialogue.dataset import all_dialogues
from stc.systems.dialogue import MODELS

FOODS = ["soup", "rice", "fish"]
TINY = {"embedding": 16, "width": 32, "dropout": 0.0, "matrix_rate": 0.02, "learning_rate": 0.01, "patience": 99}


def order(food, table=7):
    """The last turn can be known only from the first. Models do not read links, but the index keeps each as new."""
    return [f"want {food} http://example.com/{table}", "Hungry", "Starving", f"{food} is here."]


def indexed(folder, dialogues):
    (folder / "chats.jsonl").write_text("\n".join(map(json.dumps, dialogues)), encoding="utf-8")
    return stc.index(folder / "chats.jsonl", folder / "workspace")


@pytest.fixture(scope="module")
def diner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diner")
    workspace = indexed(folder, [order(food, table) for table in range(100) for food in FOODS])
    for system in MODELS:
        epochs = 5 if system == "vhred" else 2  # its prior has to catch up with its posterior
        workspace.train(system, preset="small", settings=TINY | {"epochs": epochs, "warmup": 5, "weight_decay": 0.0})
    return workspace


@pytest.mark.parametrize("system", MODELS)
def test_each_model_learns_to_remember_the_first_turn(diner, system):
    replies = diner.reply_many([order(food)[:3] for food in FOODS], system=system, k=1)
    assert [best.text for (best,) in replies] == [f"{food} is here." for food in FOODS]
    scores = diner.score(order("fish")[:3], [order(food)[3] for food in FOODS], system=system)
    assert FOODS[np.argmax(scores)] == "fish"


@pytest.mark.parametrize("decoding", [None, "greedy", "beam", "sample"])
def test_replies_are_distinct_ordered_and_independent_of_the_batch(diner, decoding):
    contexts = [order("cake")[:3], ["Hello there"], ["😀"], [""], ["soup " * 3000] * 40]
    together = diner.reply_many(contexts, system="dawnet", k=4, decoding=decoding)
    assert together == [diner.reply(context, system="dawnet", k=4, decoding=decoding) for context in contexts]
    for replies in together:
        scores = [reply.score for reply in replies]
        assert np.isfinite(scores).all() and scores == sorted(scores, reverse=True)
        assert (
            len({reply.text for reply in replies})
            == len(replies)
            in {"greedy": [1], "sample": [1, 2, 3, 4]}.get(decoding, [4])
        )


def test_the_last_turn_is_not_echoed(diner):
    context = order("soup")[:2]
    assert diner.reply(context, system="seq2seq", k=1)[0].text == "starving"
    context += ["STARVING!"]
    assert "starving" not in [reply.text for reply in diner.reply(context, system="seq2seq", k=50)]


def test_a_greedy_reply_that_repeats_an_earlier_turn_gives_way_to_the_next_best(diner):
    context = ["STARVING!", *order("soup")[:2]]
    [reply] = diner.reply(context, system="seq2seq", decoding="greedy")
    assert reply.text != "starving"


def test_an_explanation_shows_the_channels_that_the_model_has(diner):
    def details(system):
        return diner.reply(order("rice")[:3], system=system, k=1, explain=True)[0].details

    weights = details("dawnet")["selected_keywords"]
    assert next(iter(weights)) == "rice" and weights["rice"] > 0.5 > weights["want"]
    assert (
        diner.reply(order("rice")[:2], system="dawnet", explain=True)[0].details["predicted_keywords"][0] == "starving"
    )
    assert set(details("dawnet-no-wide")) == {"from", "selected_keywords"}
    assert set(details("dawnet-no-deep")) == {"from", "predicted_keywords"}


def test_pairs_that_no_dialogue_holds_are_learnt_too(tmp_path):
    dialogues = [order("soup"), ["Hello", "Hi"], order("soup")[:2]]
    assert [list(turns) for turns in all_dialogues(indexed(tmp_path, dialogues).corpus)] == dialogues[:2]


def test_a_chinese_corpus_of_pairs_trains(workspace):
    workspace.train("dawnet", preset="small", settings=TINY | {"steps": 3})
    assert len(workspace.reply("今天终于下雪了", system="dawnet", k=3)) == 3


def test_leaked_validation_dialogues_are_counted_and_left_out(tmp_path):
    workspace = indexed(tmp_path, [["a", "the", "a"], ["so", "so", "the"]])  # and no keyword at all
    validation = tmp_path / "validation.jsonl"
    validation.write_text('["A!", "The", "a"]\n["so", "a", "the"]\n', encoding="utf-8")
    for keep, used in ((False, 1), (True, 2)):
        workspace.train("dawnet", preset="small", validation=validation, keep_leaked=keep, settings=TINY | {"steps": 1})
        facts = workspace.part("dawnet").facts
        assert (facts["validation_dialogues"], facts["leaked_validation_dialogues"]) == (used, 1)


def test_one_dialogue_and_bad_settings_are_refused(tmp_path):
    workspace = indexed(tmp_path, [order("soup")])
    with pytest.raises(stc.StcError, match="at least two"):
        workspace.train("hred", preset="small")
    with pytest.raises(stc.StcError, match="layers=0"):
        workspace.train("hred", settings={"layers": 0})
