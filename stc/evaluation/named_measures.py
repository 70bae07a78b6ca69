"""nDCG, RR, AP, Recall and the rest, by their names in ir_measures."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stc.evaluation.matching import Judgments
from stc.evaluation.measures import MEASURES
from stc.evaluation.runs import Run
from stc_core.errors import StcError

MeasureNames = str | Iterable[Any] | None  # names, or ir_measures' own objects
_EXAMPLES = "such as nDCG@10, RR, AP, Recall@10, P(rel=2)@1 or nDCG(judged_only=True)@10"


def parse_measures(names: MeasureNames) -> dict[str, Any]:
    """By the names given. Our own three are always there."""
    given = [names] if isinstance(names, str) else names or ()
    return {str(name).strip(): _parsed(name) for name in given if name not in MEASURES}


def _parsed(name: Any) -> Any:
    import ir_measures

    try:
        measure = ir_measures.parse_measure(name.strip() if isinstance(name, str) else name)
        measure.validate_params()
        usable = ir_measures.DefaultPipeline.supports(measure)
        usable &= all(0 < measure.params.get(number, 1) < 2**31 for number in ("cutoff", "rel"))  # trec_eval aborts
    except (AssertionError, KeyError, NameError, TypeError, ValueError):
        usable = False
    if not usable:
        raise StcError(f"measure {name!r}: ir_measures cannot compute that; give a name {_EXAMPLES}")
    if not isinstance(measure.aggregator(), ir_measures.measures.base.MeanAgg):
        raise StcError(f"measure {name!r} is a count, not a mean over topics; give a name {_EXAMPLES}")
    return measure


def named_scores(
    measures: Iterable[Any], judgments: Judgments, runs: Sequence[Run], topics: Sequence[str]
) -> np.ndarray:
    """(runs, topics, measures), of the very documents that `export_trec` writes."""
    import ir_measures

    qrels = {str(at): judgments.documents(topic) for at, topic in enumerate(topics)}
    # One each: in a shared evaluator, a plain nDCG may be given another's gains.
    evaluators = [ir_measures.evaluator([measure], qrels) for measure in measures]
    scores = np.zeros((len(runs), len(topics), len(evaluators)))
    for row, run in enumerate(runs):
        ranking = {
            str(at): {document: -float(rank) for rank, document in enumerate(judgments.ranking(topic, ranked))}
            for at, topic in enumerate(topics)
            if (ranked := run.entries.get(topic))
        }
        for column, evaluator in enumerate(evaluators):
            for metric in evaluator.iter_calc(ranking):
                scores[row, int(metric.query_id), column] = metric.value
    return np.nan_to_num(scores)
