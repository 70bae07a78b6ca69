"""What comes out of the judgments: qrels, agreement, and the table of wins, losses and ties."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import median_low
from typing import Any

from stc.evaluation.items import TextLookup, some, text_hash, text_item
from stc.evaluation.qrels import Qrels
from stc.evaluation.tables import Style, Table, render
from stc.judging.agreement import cohen_kappa, fleiss_kappa, sign_test
from stc.judging.store import LABELS, Item, JudgmentStore, Mode
from stc_core.errors import StcError
from stc_core.progress import log

Judged = list[tuple[Item, Mapping[str, str]]]  # each item with its labels by assessor


def export_qrels(
    store: JudgmentStore, assessors: Sequence[str] = (), summed: bool = False, comment_texts: TextLookup | None = None
) -> Qrels:
    """The median of the assessors' labels (the lower of two), or their sum where all of them have judged."""
    judged = [(item, labels) for item, labels in _judged(store, "graded", assessors) if labels]
    names = sorted({name for _, labels in judged for name in labels})
    summed = summed and len(names) > 1
    complete = [(item, labels) for item, labels in judged if not summed or len(labels) == len(names)]
    if not complete:
        raise StcError(f"{store.path} holds no reply graded by {' and '.join(names) or 'anybody'}; run `stc judge`")
    if len(complete) < len(judged):
        log.warning(f"Left out {len(judged) - len(complete):,} replies that not all of {some(names)} have judged")
    texts = comment_texts([name for item, _ in complete for name in item.names]) if comment_texts else None
    levels: dict[str, dict[str, int]] = {}
    for item, labels in sorted(complete, key=lambda pair: pair[0].topic):
        grades = [int(label) for label in labels.values()]
        level = sum(grades) if summed else median_low(grades)
        levels.setdefault(item.topic, {}).update(dict.fromkeys(_current_names(item, texts), level))
    return Qrels(levels, tuple(map(float, range(1, 2 * len(names) + 1))) if summed else None, str(store.path))


def _current_names(item: Item, texts: Mapping[str, str] | None) -> list[str]:
    """If the corpus was replaced and an id no longer means the text that was judged, the text stands in for it."""
    (judged,) = item.replies
    return [
        name if texts is None or (name in texts and text_hash(texts[name]) == text_hash(judged)) else text_item(judged)
        for name in item.names
    ]


@dataclass(frozen=True)
class Summary:
    assessors: list[dict[str, Any]]
    agreement: list[dict[str, Any]]
    pairwise: list[dict[str, Any]]

    def tables(self) -> list[Table]:
        progress = [[row["assessor"], row["mode"], f"{row['judged']:,} of {row['items']:,}"] for row in self.assessors]
        agreement = [
            [" and ".join(row["assessors"]), row["mode"], row["statistic"], f"{row['items']:,}", _fixed(row["kappa"])]
            for row in self.agreement
        ]
        pairwise = [
            [
                row["system"],
                row["baseline"],
                *(f"{row[outcome] / row['judged']:.1%}" for outcome in ("win", "loss", "tie")),
                f"{row['judged']:,}",
                _fixed(row["kappa"]),
                _fixed(row["p"]),
            ]
            for row in self.pairwise
        ]
        outcomes = ["system", "baseline", "win", "loss", "tie", "judged", "kappa", "sign test p"]
        tables = [
            Table("Assessors", ["assessor", "mode", "judged"], progress, 2),
            Table("Agreement", ["assessors", "mode", "statistic", "items", "kappa"], agreement, 3),
            Table("Pairwise, by majority", outcomes, pairwise, 2),
        ]
        return [table for table in tables if table.rows]

    def render(self, style: Style = "text") -> str:
        return render(self.tables(), [] if self.assessors else ["Nothing is judged yet."], style)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return self.render()


def summarise(store: JudgmentStore, assessors: Sequence[str] = ()) -> Summary:
    summary = Summary([], [], [])
    for mode in LABELS:
        judged = _judged(store, mode, assessors)
        asked = [labels for item, labels in judged if item.needs_judging]
        counts = Counter(name for labels in asked for name in labels)
        names = sorted(counts)
        summary.assessors.extend({"assessor": n, "mode": mode, "judged": counts[n], "items": len(asked)} for n in names)
        summary.agreement.extend({"mode": mode, **row} for row in _agreement(asked, names))
        if mode == "pairwise" and names:
            summary.pairwise.extend(_outcomes(judged))
    return summary


def _judged(store: JudgmentStore, mode: Mode, assessors: Sequence[str]) -> Judged:
    """Pairwise labels become the system's win, loss or tie, whichever side it was shown on."""
    labels = store.labels()
    known = sorted({name for given in labels.values() for name in given})
    if unknown := [name for name in assessors if name not in known]:
        raise StcError(f"{some(unknown)} has judged nothing here; the assessors are: {some(known, 20) or 'none yet'}")
    judged: Judged = []
    for item in store.items(mode):
        meaning = {"A": "loss", "B": "win"} if item.swapped else {"A": "win", "B": "loss"}
        given = labels.get(item.key, {})
        judged.append((item, {n: meaning.get(given[n], given[n]) for n in given if not assessors or n in assessors}))
    return judged


def _agreement(labels: Sequence[Mapping[str, str]], names: Sequence[str]) -> list[dict[str, Any]]:
    rows = []
    for a, b in combinations(names, 2):
        if shared := [(given[a], given[b]) for given in labels if a in given and b in given]:
            rows.append({"assessors": [a, b], "statistic": "Cohen", "items": len(shared), "kappa": cohen_kappa(shared)})
    if len(names) > 2 and (rated := [list(given.values()) for given in labels if len(given) > 1]):
        rows.append({"assessors": ["all"], "statistic": "Fleiss", "items": len(rated), "kappa": fleiss_kappa(rated)})
    return rows


def _outcomes(judged: Judged) -> list[dict[str, Any]]:
    votes: dict[tuple[str, ...], list[list[str]]] = {}
    for item, labels in judged:
        if labels or not item.needs_judging:
            votes.setdefault(item.systems, []).append(list(labels.values()))
    rows = []
    for (system, baseline), ballots in votes.items():
        counts = Counter(map(_majority, ballots))
        outcomes = {outcome: counts[outcome] for outcome in ("win", "loss", "tie")}
        statistics = {"kappa": fleiss_kappa(ballots), "p": sign_test(counts["win"], counts["loss"])}
        rows.append({"system": system, "baseline": baseline, **outcomes, "judged": len(ballots), **statistics})
    return rows


def _majority(votes: Sequence[str]) -> str:
    return next((outcome for outcome in ("win", "loss") if 2 * votes.count(outcome) > len(votes)), "tie")


def _fixed(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
