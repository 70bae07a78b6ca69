"""Measuring systems on held-out dialogues, and the table of results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

from generator.likelihood import LanguageModel, Likelihoods
from generator.tokens import split
from stc.evaluation.tables import Style, Table, render
from stc.generation_measures.measures import bleu, distinct, paired_p_value
from stc.systems.held_out import read_held_out
from stc.systems.registry import SystemLike, find_systems
from stc.systems.spec import Spec
from stc_core.errors import StcError
from stc_core.progress import progress

if TYPE_CHECKING:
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
    workspace: Workspace,
    path: File,
    systems: Sequence[SystemLike] = (),
    keep_leaked: bool = False,
    perplexity: bool = True,
    encoding: str = "utf-8",
    **options: Any,
) -> Results:
    """Score each system's best reply against each dialogue's last turn. `options` are the fields of ReplyOptions."""
    specs = {spec.name: spec for spec in find_systems(systems)}
    responders = {name: workspace.pipeline(spec).generator for name, spec in specs.items()}
    held_out = read_held_out(workspace, path, keep_leaked, encoding)
    models = {name: each for name, each in responders.items() if perplexity and isinstance(each, LanguageModel)}
    likelihoods = _likelihoods(models, [dialogue.turns for dialogue in held_out.dialogues])
    contexts, texts = zip(*held_out.questions(), strict=True)
    references = [[split(text) for text in own] for own in texts]

    rows, replies = {}, {name: _best_replies(workspace, spec, contexts, options) for name, spec in specs.items()}
    for name in responders:
        tokens, own = [split(text) for text in replies[name]], likelihoods.get(name)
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
            "unanswered": replies[name].count(""),
        }
    return Results(rows, replies)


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
