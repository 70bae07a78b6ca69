import ir_measures
import pandas as pd
import pytest

from stc.evaluation import Qrels, Run, compare, evaluate
from stc_core.errors import StcError

LEVELS = {"1": {"7": 2, "8": 0}, "2": {"7": 1}}
LABELS = {"query_id": [1, 1, 2], "Doc ID": [7, 8, 7], "relevance": [2.0, -1.0, 1.0], "note": [None, "", "x"]}
RANKING = {"qid": [1, 1, 2], "docno": [8, 7, 7], "score": [0.1, 0.9, 1.0]}


def rows(columns):
    return pd.DataFrame(columns).to_dict("records")


@pytest.mark.parametrize(
    "given",
    [
        LEVELS,
        LABELS,
        pd.DataFrame(LABELS),
        rows(LABELS),
        [(1, 7, "L2"), (1, 8, False), (2, 7, True)],
        [ir_measures.Qrel(topic, item, level) for topic in LEVELS for item, level in LEVELS[topic].items()],
        Qrels(LEVELS).to_frame(),
        [Qrels({"1": LEVELS["1"]}), Qrels({"2": LEVELS["2"]})],
    ],
)
def test_forms_of_qrels(given):
    assert Qrels.of(given).levels == LEVELS


@pytest.mark.parametrize(
    "given",
    [
        {"1": {"8": 0.1, "7": 0.9}, "2": {"7": 1}},
        {1: [7, 8], 2: [7]},
        RANKING,
        pd.DataFrame(RANKING),
        pd.DataFrame(RANKING).assign(rank=[1, 0, 0], score=0),
        rows(RANKING),
        [(1, 8, 0.1), (1, 7, 0.9), (2, 7, 1)],
        Run.of(RANKING).to_frame(),
    ],
)
def test_forms_of_runs(given):
    assert evaluate(LEVELS, given)["run"]["nERR@10"] == 1
    comparison = compare(LEVELS, {"good": given, "bad": {"1": ["8"]}}, trials=10)
    assert comparison.to_frame()["nG@1"].to_dict() == {"good": 1, "bad": 0}


def test_a_column_of_replies_holds_texts():
    qrels = pd.DataFrame({"topic": ["t", "t"], "reply": ["233", "真\n好看"], "label": [1, 2]})
    run = pd.DataFrame({"topic": ["t", "t"], "reply": ["真好看！", "233"]})
    assert evaluate(qrels, run)["run"]["nERR@10"] == 1


def test_results_become_frames():
    comparison = compare(LEVELS, {"a": RANKING, "b": {"1": ["8", "7"]}}, measures="RR", trials=10)
    assert comparison.to_frame(per_topic=True).set_index(["run", "topic"])["RR"].tolist() == [1, 1, 0.5, 0]
    assert comparison.pairs_frame().set_index("measure")["difference"]["RR"] == 0.75


@pytest.mark.parametrize(
    ("qrels", "run", "cause"),
    [
        (3, RANKING, "not int"),
        ({"1": {"7": 0.5}}, RANKING, "whole numbers"),
        (pd.DataFrame({"a": [1], "b": [2]}), RANKING, "row 1: expected topic"),
        (pd.DataFrame({**LABELS, "relevance": [1, None, 1]}), RANKING, "row 2"),
        (LEVELS, {"1": {"7": "high"}}, "must be numbers"),
        (LEVELS, {"1": ["7", "7"]}, "stands twice"),
        (LEVELS, {"1": 7}, "each topic"),
        (LEVELS, [], "no run"),
    ],
)
def test_bad_objects_are_refused(qrels, run, cause):
    with pytest.raises(StcError, match=cause):
        evaluate(qrels, run)
