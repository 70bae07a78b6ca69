from dataclasses import dataclass, replace

import numpy as np
import pytest

import stc
from rankers.pipeline import Pipeline, Stage
from rankers.repeats import NearRepeats
from rankers.sources.search import comments, similar_posts
from rankers.sources.union import generated
from stc_core.protocols import Reply, ReplyOptions, Scores, Withheld

PAIRS = [
    ("snow today", "wear a coat"),
    ("snow today", "snow is lovely"),
    ("dinner", "snow peas for me"),
    ("Is shipping free for members?", "Yes, shipping is free for members."),
    ("What a lovely day it is", "What a lovely day it is"),
    ("What a lovely day it is", "Indeed"),
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return stc.index(PAIRS, tmp_path_factory.mktemp("pipeline") / "workspace", search_only=True).corpus


class Length:
    def score(self, candidates):
        self.seen = candidates
        lengths = np.array([len(text) for text in candidates.texts], float)
        return Scores(lengths, lengths / 20, {"length": lengths})


class Drafts:
    def respond(self, contexts, options):
        return [[Reply(f"{context[-1]}?! oh my", 1.0, None, "generated")] for context in contexts]


@dataclass
class Without:
    word: str
    final: bool = False

    def refuse(self, contexts):
        return ["Not this one." if "help" in context[-1] else None for context in contexts]

    def withhold(self, candidates):
        return [Withheld(self.word, self.final) if self.word in text else None for text in candidates.texts]


@pytest.fixture
def pipeline(corpus):
    return Pipeline(corpus, [comments(corpus), similar_posts(corpus)], [Stage("length", Length())])


def texts(replies):
    return [reply.text for reply in replies]


def test_sources_are_united_and_each_candidate_knows_which_found_it(pipeline):
    pipeline = replace(pipeline, sources=[*pipeline.sources, generated(Drafts)])
    snow, dinner = pipeline.respond([["snow"], ["dinner"]], ReplyOptions(explain=True))
    assert {reply.text: reply.details["from"] for reply in snow} == {
        "snow peas for me": ["comments"],
        "snow is lovely": ["comments", "similar posts"],
        "snow?! oh my": ["generator"],
        "wear a coat": ["similar posts"],
    }
    assert [(reply.text, reply.source) for reply in dinner] == [
        ("snow peas for me", "retrieved"),
        ("dinner?! oh my", "generated"),
    ]
    assert pipeline.stages[0].scorer.seen.rows.tolist() == [0, 1, 2, -1, 2, -1]


def test_a_later_scorer_sees_the_best_that_may_be_offered_with_their_scores(pipeline):
    second = Length()
    pipeline = replace(pipeline, stages=[*pipeline.stages, Stage("second", second, 1)], screens=[Without("peas")])
    pipeline.respond([["snow"]], ReplyOptions(k=1))
    assert (second.seen.texts, second.seen.scores.tolist()) == (["snow is lovely"], [14])


def test_screens_give_their_reasons(pipeline):
    options, contexts = ReplyOptions(explain=True, fallback="Sorry"), [["snow help"], ["snow"]]
    refused, snow = replace(pipeline, screens=[Without("peas")]).respond(contexts, options)
    assert (refused, refused.reason) == ([Reply("Sorry", 0.0, None, "fallback")], "Not this one.")
    assert (texts(snow), snow.reason) == (["snow is lovely", "wear a coat"], "The best reply was withheld: peas")
    assert [each["reason"] for each in snow.withheld] == ["peas"]
    [none] = replace(pipeline, screens=[Without("peas", final=True)]).respond([["snow"]], ReplyOptions())
    [some] = replace(pipeline, screens=[Without("lovely", final=True)]).respond([["snow"]], ReplyOptions())
    assert (none, "peas" in none.reason, len(some), some.reason) == ([], True, 2, None)


def test_min_confidence(pipeline):
    [sure], [none] = (pipeline.respond([["snow"]], ReplyOptions(min_confidence=least)) for least in (0.7, 0.9))
    assert [reply.confidence for reply in sure] == [0.8, 0.7]
    assert none == [] and "0.80" in none.reason


@pytest.mark.parametrize(
    ("context", "reply", "row", "offered"),
    [
        (["Do you know him?"], "No.", -1, True),
        (["No"], "I know nothing", -1, True),
        (["Tea or coffee?"], "Coffee.", -1, True),
        (["I failed my exam."], "I don't know. I failed my exam.", -1, False),
        (["I failed my exam."], "You will pass the next exam.", -1, True),
        (["我真的不想上班了"], "唉，我真的不想上班，好累啊，怎么办", -1, False),
        (["今天终于下雪了，大家记得多穿衣服，路上注意安全"], "记得多穿衣服", -1, False),
        (["下雪了"], "下雪了记得加衣服", -1, True),
        (["Good morning!"], "Good morning.", -1, True),
        (["大家新年快乐"], "新年快乐！", -1, True),
        (["😀"], "😀", -1, False),
        (["Hi", "What a nice coat", "Thanks"], "What a nice coat!", -1, False),
        (["is shipping free for members"], PAIRS[3][1], 3, True),
        (["So shipping is free for members?"], PAIRS[3][1], 3, False),
        ([PAIRS[4][0]], PAIRS[4][1], 4, False),
    ],
)
def test_parrots(corpus, context, reply, row, offered):
    repeats = NearRepeats(corpus, [context])
    assert repeats.admits(0, repeats.keys([reply])[0], row) == offered


def test_near_duplicates_are_offered_once(corpus):
    replies = ["好漂亮的猫", "好漂亮的猫啊！", "I like it", "I don't like it", "i LIKE it."]
    repeats = NearRepeats(corpus, [["看"]])
    assert [repeats.admits(0, key, -1) for key in repeats.keys(replies)] == [True, False, True, True, False]
