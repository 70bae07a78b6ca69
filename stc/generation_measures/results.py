"""Measuring systems on held-out dialogues, and the table of results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generator.likelihood import LanguageModel, Likelihoods
from generator.tokens import split
from indexer.files import read_lines
from stc.evaluation.records import data_frame
from stc.evaluation.tables import Style, Table, render
from stc.generation_measures.measures import bleu, distinct, paired_p_value
from stc.systems.held_out import read_held_out
from stc.systems.registry import SystemLike, find_systems
from stc.systems.spec import Spec
from stc.validation import as_texts
from stc_core.errors import StcError
from stc_core.extras import require_extra
from stc_core.progress import progress

if TYPE_CHECKING:
    import pandas

    from stc.systems.spec import File
    from stc.workspace import Workspace

BLEU_ORDERS, DISTINCT_ORDERS = (1, 2, 3, 4), (1, 2)
MEASURES = (*(f"BLEU-{order}" for order in BLEU_ORDERS), *(f"Distinct-{order}" for order in DISTINCT_ORDERS))
CONTEXTS_A_BATCH = 64


@dataclass(frozen=True)
class Results:
    systems: Mapping[str, Mapping[str, Any]]
    replies: Mapping[str, Sequence[str]]  # each system's, "" where it had none

    def to_dict(self) -> dict[str, Any]:
        return dict(self.systems)

    def to_frame(self) -> pandas.DataFrame:
        return data_frame(({"system": name, **row} for name, row in self.systems.items()), "system")

    def _repr_html_(self) -> str:
        return self.render("html")

    def render(self, style: Style = "text") -> str:
        first = next(iter(self.systems.values()))
        rows = [
            [name, _number(row["PPL"], ".2f"), *(f"{row[measure]:.4f}" for measure in MEASURES), f"{row['length']:.1f}"]
            for name, row in self.systems.items()
        ]
        tests = [
            [a, b, _number(self.systems[a]["PPL_p"][b], ".3g")]
            for a, b in combinations(self.systems, 2)
            if b in self.systems[a]["PPL_p"]
        ]
        tables = [
            Table(f"The last turn of {first['dialogues']:,} dialogues", ["system", "PPL", *MEASURES, "length"], rows)
        ]
        tables += [Table("Paired t-test on log perplexity", ["a", "b", "p"], tests, 2)] if tests else []
        notes = [f"BLEU: {first['BLEU_signature']}, on lower-cased words, Chinese characters and punctuation."]
        if first["leaked"]:
            notes.append(
                f"Also in the corpus: {first['leaked']:,} dialogues, {'kept' if first['leaked_kept'] else 'left out'}."
            )
        for name, row in self.systems.items():
            if row["PPL_bound"] not in (None, "exact"):
                notes.append(f"{name}'s perplexity is not exact: {row['PPL_bound']}.")
            if row["unanswered"]:
                notes.append(f"{name} had no reply to {row['unanswered']:,} contexts, which count as empty replies.")
        return render(tables, notes, style)


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def measure_systems(
    workspace: Workspace | None,
    dialogues: Any,
    systems: Sequence[SystemLike] = (),
    keep_leaked: bool = False,
    perplexity: bool = True,
    encoding: str = "utf-8",
    replies: Mapping[str, File | Iterable[str]] | None = None,
    **options: Any,
) -> Results:
    """Score each system's best reply against each dialogue's last turn. `options` are the fields of ReplyOptions.

    `replies` were written elsewhere: by name, one for each dialogue. They alone need no workspace.
    """
    require_extra("reports", "BLEU")
    specs = {spec.name: spec for spec in find_systems(systems)} if systems or not replies else {}
    if specs and workspace is None:
        raise StcError("Systems reply from a workspace: give one, or only replies that were written elsewhere.")
    if clash := specs.keys() & (replies or {}).keys():
        raise StcError(f"Both a system and some replies are called {clash.pop()}: rename the replies.")
    responders = {name: workspace.pipeline(spec).generator for name, spec in specs.items() if workspace}
    held_out = read_held_out(workspace, dialogues, keep_leaked, encoding)
    places, contexts, texts = zip(*held_out.questions(), strict=True)
    given = {name: _given_replies(name, own, held_out.total, encoding) for name, own in (replies or {}).items()}
    models: dict[str, Any] = {
        name: each for name, each in responders.items() if perplexity and isinstance(each, LanguageModel)
    }
    likelihoods = _likelihoods(models, [dialogue.turns for dialogue in held_out.dialogues])
    references = [[split(text) for text in own] for own in texts]

    rows = {}
    answers = {name: _best_replies(workspace, spec, contexts, options) for name, spec in specs.items() if workspace}
    answers |= {name: [own[place] for place in places] for name, own in given.items()}
    for name in answers:
        tokens, own = [split(text) for text in answers[name]], likelihoods.get(name)
        bleus = {f"BLEU-{order}": bleu(tokens, references, order) for order in BLEU_ORDERS}
        rows[name] = {
            "PPL": own and own.perplexity,
            **{measure: score for measure, (score, _) in bleus.items()},
            **{f"Distinct-{order}": distinct(tokens, order) for order in DISTINCT_ORDERS},
            "length": sum(map(len, tokens)) / len(tokens),
            "PPL_bound": own and own.bound,
            "PPL_p": {other: paired_p_value(own, its) for other, its in likelihoods.items() if own and other != name},
            "BLEU_signature": bleus["BLEU-1"][1],
            "dialogues": len(held_out.dialogues),
            "leaked": held_out.leaked,
            "leaked_kept": keep_leaked,
            "unanswered": answers[name].count(""),
        }
    return Results(rows, answers)


def _given_replies(name: str, source: File | Iterable[str], dialogues: int, encoding: str) -> list[str]:
    lines = [line for _, line in read_lines(Path(source), encoding)] if isinstance(source, str | PathLike) else source
    replies = [text.strip() for text in as_texts(lines)]
    if len(replies) < dialogues or any(replies[dialogues:]):
        raise StcError(f"{name} has {len(replies):,} replies for {dialogues:,} dialogues: give one each, in order.")
    return replies


def _likelihoods(models: Mapping[str, LanguageModel], dialogues: Sequence[list[str]]) -> dict[str, Likelihoods]:
    contexts, replies = [turns[:-1] for turns in dialogues], [turns[-1] for turns in dialogues]
    vocabularies = {name: model.likelihoods(contexts[:1], replies[:1]).vocabulary for name, model in models.items()}
    for a, b in combinations(vocabularies, 2):
        if vocabularies[a] != vocabularies[b]:
            raise StcError(
                f"{a} and {b} have different vocabularies, so their perplexities do not compare: "
                "test them apart, or add --no-perplexity."
            )
    return {name: model.likelihoods(contexts, replies) for name, model in models.items()}


def _best_replies(
    workspace: Workspace, spec: Spec, contexts: Sequence[list[str]], options: dict[str, Any]
) -> list[str]:
    texts: list[str] = []
    with progress(f"Testing {spec.name}", len(contexts)) as advance:
        for start in range(0, len(contexts), CONTEXTS_A_BATCH):
            found = workspace.reply_many(contexts[start : start + CONTEXTS_A_BATCH], spec, 1, **options)
            texts += [replies[0].text if replies else "" for replies in found]
            advance(len(found))
    return texts
