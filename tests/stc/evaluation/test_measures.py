import itertools
import random

import numpy as np
import pytest
from pyNTCIREVAL import Labeler
from pyNTCIREVAL.metrics import MSnDCG, PPlusMeasure, nERR
from scipy import stats

from stc.evaluation import Entry, Qrels, Run, SelectionReport, evaluate
from stc.evaluation.measures import MEASURES
from stc.evaluation.significance import confidence_intervals, effect_sizes, tukey_p_values


def run_of(**topics):
    return Run("r", {topic: [Entry(item, None) for item in items] for topic, items in topics.items()})


@pytest.mark.parametrize(
    ("levels", "ranked", "gains", "expected"),
    [
        ("a2 b2 c1 d1 e0", "cexadb", "1:3", (0.333333333, 0.5, 0.490179595)),
        ("a1 b1 c0", "cab", "1:3", (0, 0.5, 0.545454545)),
        ("a2 b1 c0", "cb", "1:3", (0, 0.333333333, 0.16)),
        ("a5 b4 c3 d1 e0", "cdebx", "1:2:3:4:5:6", (0.6, 0.619726679, 0.661051557)),
    ],
)
def test_worked_values(levels, ranked, gains, expected):
    qrels = Qrels({"t": {item: int(level) for item, level in levels.split()}})
    means = evaluate(qrels, run_of(t=ranked), gains=gains)["r"]
    assert [means[measure] for measure in MEASURES] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("gains", [[1, 3], [1, 2, 3, 4, 5, 6], [1], [2, 2, 7.5]])
def test_random_runs_score_as_in_pyntcireval(gains):
    rng = random.Random(len(gains))
    items = [f"c{number}" for number in range(40)]
    levels = {
        f"t{topic}": {item: max(0, rng.randint(-2, len(gains))) for item in rng.sample(items, rng.randint(1, 35))}
        for topic in range(300)
    }
    ranked = {topic: rng.sample(items, rng.randint(1, 14)) for topic in levels}
    scores = evaluate(Qrels(levels), run_of(**ranked), gains=gains).per_topic()["r"]
    assert scores.keys() == {topic for topic in levels if any(levels[topic].values())}
    for topic, ours in scores.items():
        labeler = Labeler(levels[topic], truncate=10)
        counts = labeler.compute_per_level_doc_num(len(gains) + 1)
        oracles = MSnDCG(counts, gains, 1), PPlusMeasure(counts, gains, 1), nERR(counts, gains, 10)
        expected = [oracle.compute(labeler.label(ranked[topic])) for oracle in oracles]
        assert list(ours.values()) == pytest.approx(expected, abs=1e-9)


SCORES = np.array([[0.7, 0.3, 0.2, 0.6, 0.4], [0.5, 0.1, 0, 0.2, 0.4], [0, 0, 0.2, 0.1, 0.3]])[..., None]
PAIRS = ([0, 0, 1], [1, 2, 2], 0)


def test_tukey_matches_full_enumeration():
    assert tukey_p_values(SCORES, 100_000, 0)[PAIRS] == pytest.approx([0.43519, 0.03395, 0.72531], abs=0.005)
    assert effect_sizes(SCORES)[PAIRS] == pytest.approx([1.20972, 1.93555, 0.72583], abs=1e-5)


def test_equal_runs_do_not_differ():
    twins = np.stack([SCORES[0], SCORES[0]])
    assert tukey_p_values(twins, 100, 0)[0, 1, 0] == 1
    assert effect_sizes(twins)[0, 1, 0] == 0


def test_intervals_are_students():
    expected = stats.ttest_1samp(SCORES[0, :, 0], 0).confidence_interval()
    assert confidence_intervals(SCORES)[0, 0] == pytest.approx(expected)


def untied_measures(labels):
    ranks = np.flatnonzero(labels) + 1
    recalls = [np.mean(ranks <= k) for k in (1, 2, 5)]
    return [np.mean(np.arange(1, len(ranks) + 1) / ranks), 1 / ranks[0], labels[0], *recalls]


def test_selection_is_the_mean_over_all_orders_of_ties():
    rng = np.random.default_rng(0)
    for _ in range(25):
        labels, scores = rng.permutation([1, *rng.integers(0, 2, 5)]), rng.integers(0, 3, 6)
        orders = (sorted(order, key=lambda row: -scores[row]) for order in itertools.permutations(range(6)))
        expected = np.mean([untied_measures(labels[order]) for order in orders], axis=0)
        with_no_positive = SelectionReport([labels, [0, 0]], {"s": [scores, [1, 2]]})["s"]
        assert list(with_no_positive.values()) == pytest.approx(expected)
