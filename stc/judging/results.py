"""The summary of the judgments: progress, agreement, how the runs fare, and models set against people."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from statistics import median_low
from typing import Any

from stc.evaluation.tables import Style, Table, render
from stc.judging.agreement import cohen_kappa, fleiss_kappa, sign_test, weighted_kappa
from stc.judging.items import Item
from stc.judging.standings import fields, order_agreement, standings
from stc.judging.store import JudgmentStore
from stc.llm.rubric import LABELS, Mode

Judged = list[tuple[Item, Mapping[str, str]]]  # each item with its labels by assessor
Row = dict[str, Any]
_OUTCOMES = ("loss", "tie", "win")


@dataclass(frozen=True)
class Summary:
    assessors: list[Row] = field(default_factory=list)
    agreement: list[Row] = field(default_factory=list)
    models: list[Row] = field(default_factory=list)  # each against the people
    graded: list[Row] = field(default_factory=list)
    pairwise: list[Row] = field(default_factory=list)

    def blind_tables(self) -> list[Table]:
        """Those that name no system."""
        progress = [
            [row["assessor"] + " (model)" * row["model"], row["mode"], f"{row['judged']:,} of {row['items']:,}"]
            for row in self.assessors
        ]
        agreement = [
            [" and ".join(row["assessors"]), row["mode"], row["statistic"], f"{row['items']:,}", _fixed(row["kappa"])]
            for row in self.agreement
        ]
        models = [
            [row["model"], row["mode"], f"{row['items']:,}", _fixed(row["weighted kappa"]), _fixed(row["tau"])]
            for row in self.models
        ]
        tables = [
            Table("Assessors", ["assessor", "mode", "judged"], progress, 2),
            Table("Agreement", ["assessors", "mode", "statistic", "items", "kappa"], agreement, 3),
            Table("Models against people", ["model", "mode", "items", "weighted kappa", "Kendall's tau"], models, 2),
        ]
        return [table for table in tables if table.rows]

    def tables(self) -> list[Table]:
        marks = list(dict.fromkeys(mark for row in self.graded for mark in row["marks"]))
        graded = [
            [
                *(row["run"], row["labels"], f"{row['topics']:,}", _fixed(row["gain"])),
                *map(_percent, (row["acceptable"], row["L2"], *map(row["marks"].get, marks))),
            ]
            for row in self.graded
        ]
        pairwise = [
            [
                *(row["system"], row["baseline"], row["labels"]),
                *(_percent(row[each] / row["judged"] if row["judged"] else None) for each in ("win", "loss", "tie")),
                *(f"{row['judged']:,}", f"{row['identical']:,}", _fixed(row["kappa"]), _fixed(row["p"])),
            ]
            for row in self.pairwise
        ]
        outcomes = ["system", "baseline", "labels", "win", "loss", "tie", "judged", "identical", "kappa", "sign test p"]
        tables = [
            Table("Top replies", ["run", "labels", "topics", "mean gain", "acceptable", "L2", *marks], graded, 2),
            Table("Pairwise, by majority", outcomes, pairwise, 3),
        ]
        return self.blind_tables() + [table for table in tables if table.rows]

    def render(self, style: Style = "text") -> str:
        return render(self.tables(), [] if self.assessors else ["Nothing is judged yet."], style)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return self.render()


def summarise(store: JudgmentStore, assessors: Sequence[str] = ()) -> Summary:
    """People are counted together and each model apart, unless `assessors` names who is to be counted together."""
    summary, chosen, models = Summary(), store.chosen(assessors), store.models()
    labels, marks, runs = store.labels(), store.marks(), fields(store)
    for mode in LABELS:
        judged: Judged = [(item, _meant(item, labels.get(item.key, {}))) for item in store.counted_items(mode)]
        judged = _by(judged, chosen) if chosen else judged
        asked = [given for item, given in judged if item.needs_judging]
        counts = Counter(name for given in asked for name in given)
        names = sorted(counts)
        people = [name for name in names if name not in models]
        summary.assessors.extend(
            {"assessor": name, "model": name in models, "mode": mode, "judged": counts[name], "items": len(asked)}
            for name in names
        )
        summary.agreement.extend({"mode": mode, **row} for row in _agreement(asked, names, names if chosen else people))
        theirs = _levels(judged, people, mode)
        for model in sorted(models.intersection(names)):
            its = _levels(judged, [model], mode)
            if shared := [(its[key], theirs[key]) for key in its if key in theirs]:
                taus = (order_agreement(each, its, theirs) for each in sorted(runs, key=len, reverse=True))
                row = {"model": model, "mode": mode, "items": len(shared), "weighted kappa": weighted_kappa(shared)}
                summary.models.append({**row, "tau": next((tau for tau in taus if tau is not None), None)})
        for panel in [names] if chosen else [people, *([name] for name in names if name in models)]:
            title = {"labels": " and ".join(f"{n} (model)" if n in models else n for n in panel)}
            title = {"labels": "people"} if len(panel) > 1 and panel == people else title
            if panel and mode == "pairwise":
                summary.pairwise.extend(title | row for row in _outcomes(_by(judged, panel)))
            elif panel:
                levels, marked = _levels(judged, panel, mode), marks.get(panel[0], {}) if len(panel) == 1 else {}
                summary.graded.extend(title | row for each in runs for row in standings(each, levels, marked))
    return summary


def _meant(item: Item, given: Mapping[str, str]) -> dict[str, str]:
    """Pairwise labels become the system's win, loss or tie, whichever side it was shown on."""
    meaning = {"A": "loss", "B": "win"} if item.swapped else {"A": "win", "B": "loss"}
    return {name: meaning.get(label, label) for name, label in given.items()}


def _by(judged: Judged, names: Sequence[str]) -> Judged:
    return [(item, {name: given[name] for name in names if name in given}) for item, given in judged]


def _levels(judged: Judged, names: Sequence[str], mode: Mode) -> dict[str, int]:
    """What these assessors say together: the median grade, or the majority's outcome as 0 to 2."""
    votes = {item.key: list(given.values()) for item, given in _by(judged, names) if given}
    if mode == "graded":
        return {key: median_low(map(int, grades)) for key, grades in votes.items()}
    return {key: _OUTCOMES.index(_majority(ballot)) for key, ballot in votes.items()}


def _agreement(labels: Sequence[Mapping[str, str]], names: Sequence[str], panel: Sequence[str]) -> Iterator[Row]:
    for a, b in combinations(names, 2):
        if shared := [(given[a], given[b]) for given in labels if a in given and b in given]:
            yield {"assessors": [a, b], "statistic": "Cohen", "items": len(shared), "kappa": cohen_kappa(shared)}
    ratings = ([given[name] for name in panel if name in given] for given in labels)
    if len(panel) > 2 and (rated := [rating for rating in ratings if len(rating) > 1]):
        who = "all" if panel == names else "all people"
        yield {"assessors": [who], "statistic": "Fleiss", "items": len(rated), "kappa": fleiss_kappa(rated)}


def _outcomes(judged: Judged) -> Iterator[Row]:
    identical = Counter(item.systems for item, _ in judged if not item.needs_judging)
    for systems in dict.fromkeys(item.systems for item, _ in judged):
        ballots = [list(given.values()) for item, given in judged if item.systems == systems and given]
        if ballots or identical[systems]:
            counts = Counter(map(_majority, ballots))
            row: Row = {"system": systems[0], "baseline": systems[1], **{each: counts[each] for each in _OUTCOMES}}
            row |= {"judged": len(ballots), "identical": identical[systems], "kappa": fleiss_kappa(ballots)}
            yield row | {"p": sign_test(counts["win"], counts["loss"])}


def _majority(votes: Sequence[str]) -> str:
    return next((outcome for outcome in ("win", "loss") if 2 * votes.count(outcome) > len(votes)), "tie")


def _fixed(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
