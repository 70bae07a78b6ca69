"""The pooled runs' top replies, as each group of assessors graded them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from stc.evaluation.qrels import DEFAULT_GAINS, Qrels
from stc.judging.agreement import kendall_tau
from stc.judging.store import JudgmentStore, TopReplies

Levels = Mapping[str, int]  # by item key
Field = dict[str, TopReplies]  # runs that were pooled on the same topics
_GAINS = (0, *DEFAULT_GAINS)


def fields(store: JudgmentStore) -> list[Field]:
    """A run that was pooled again stands as it was last. Earlier labels count only on the scale of L0 to L2."""
    by_topics: dict[frozenset[str], Field] = {}
    for run, tops in store.top_replies():
        by_topics.setdefault(frozenset(tops), {})[run] = tops
    return list(by_topics.values()) if all(map(_is_three_level, store.earlier_qrels())) else []


def _is_three_level(qrels: Qrels) -> bool:
    return len(qrels.gains or DEFAULT_GAINS) == 2 and all(max(judged.values()) <= 2 for judged in qrels.levels.values())


def standings(field: Field, levels: Levels, marked: Mapping[str, set[str]]) -> list[dict[str, Any]]:
    """Best first, on the topics where every run's top reply has a level."""
    topics = _complete_topics(field, levels)
    rows: list[dict[str, Any]] = []
    for run, tops in field.items() if topics else ():
        found = [_level(tops[topic], levels) for topic in topics]
        read = [tops[topic] for topic in topics if tops[topic] in levels]  # an earlier label says nothing of marks
        row: dict[str, Any] = {"run": run, "topics": len(topics), "gain": _mean_gain(found)}
        row |= {"acceptable": fmean(level > 0 for level in found), "L2": fmean(level == 2 for level in found)}
        rows.append(row | {"marks": {m: fmean(key in keys for key in read) for m, keys in marked.items() if read}})
    return sorted(rows, key=lambda row: -row["gain"])


def order_agreement(field: Field, first: Levels, second: Levels) -> float | None:
    """Kendall's tau between the orders in which the two put the runs, on the topics that both have finished."""
    topics = _complete_topics(field, {key: first[key] for key in first if key in second})
    if not topics:
        return None
    gains = [
        [_mean_gain([_level(tops[topic], levels) for topic in topics]) for tops in field.values()]
        for levels in (first, second)
    ]
    return kendall_tau(*gains)


def _complete_topics(field: Field, levels: Levels) -> list[str]:
    """None, if these assessors graded no top reply at all."""
    tops = {topic: [replies[topic] for replies in field.values()] for topic in next(iter(field.values()))}
    topics = [topic for topic, keys in tops.items() if all(isinstance(key, int) or key in levels for key in keys)]
    return topics if any(key in levels for topic in topics for key in tops[topic]) else []


def _level(top: str | int, levels: Levels) -> int:
    return top if isinstance(top, int) else levels[top]


def _mean_gain(levels: Sequence[int]) -> float:
    return sum(_GAINS[level] for level in levels) / (_GAINS[-1] * len(levels))
