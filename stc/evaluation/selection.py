"""Response selection: how well given candidates were ranked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from indexer.files import TextFile
from indexer.readers.json_values import looks_like_json
from indexer.readers.selection import Selection, grouped, read_selection
from stc.evaluation.qrels import Qrels
from stc.evaluation.records import TOPIC_NAMES, named_rows
from stc.evaluation.scores import TestedScores
from stc_core.errors import StcError

_CUTOFFS = (1, 2, 5)
_COLUMNS = {
    "label": ("label",),
    "context": ("context", "turns", "post", "query"),
    "candidate": ("candidate", "response", "reply", "comment"),
}


class SelectionReport(TestedScores):
    """Over the contexts that have a positive candidate, which are numbered from 1.

    Each measure is its expectation over all orders of tied scores, so the file's order earns nothing.
    """

    row_heading, unit = "system", "context"

    def __init__(
        self, labels: Sequence[Sequence[int]], scores: Mapping[str, Any], trained_on: Mapping[str, int] | None = None
    ) -> None:
        """`scores[system][context][candidate]`. `trained_on` counts the contexts that a system learned from."""
        positives = [np.asarray(context) > 0 for context in labels]
        kept = [at for at, positive in enumerate(positives) if positive.any()]
        if not kept:
            raise StcError("no context has a positive candidate; label the right replies 1")
        sizes = {len(positives[at]) for at in kept}
        cutoffs, n = [k for k in _CUTOFFS if k < max(sizes)], max(sizes) if len(sizes) == 1 else ""
        self.names, self.topics = list(scores), [str(at + 1) for at in kept]
        self.measures = ["MAP", "MRR", "P@1", *(f"R{n}@{k}" for k in cutoffs)]
        self.scores = np.array(
            [[_expected(positives[at], np.asarray(own[at], float), cutoffs) for at in kept] for own in scores.values()]
        )
        left_out = len(labels) - len(kept)
        self.notes = [f"Contexts left out for want of a positive candidate: {left_out:,}."] if left_out else []
        if len(sizes) > 1:
            self.notes.append(f"Contexts have from {min(sizes)} to {max(sizes)} candidates.")
        self._trained_on = {name: count for name, count in (trained_on or {}).items() if count}
        for name, count in self._trained_on.items():
            self.notes.append(f"{name} was trained on {count:,} of these contexts, so its scores are too high.")

    def was_trained_on(self, row: int) -> bool:
        return self.names[row] in self._trained_on


def holds_selection(source: Any, encoding: str = "utf-8") -> bool:
    """Rather than qrels, whose lines end in a level, and whose rows name a topic."""
    if isinstance(source, str | PathLike):
        file = TextFile(Path(source), encoding)
        lines = [line.strip() for line in file.head if line.strip()]
        labelled = [re.fullmatch(r'"?[01]"?[\t,;].*[\t,;](?!"?L?-?[\d.]+"?$)[^\t,;]*', line) for line in lines]
        return looks_like_json(file) or 2 * sum(map(bool, labelled)) > len(lines)
    if isinstance(source, Qrels) or (isinstance(source, Mapping) and "label" not in source):
        return False
    first = next(named_rows(source, "the labels", {**_COLUMNS, "topic": TOPIC_NAMES}, ()), {})
    return "topic" not in first and first.keys() >= _COLUMNS.keys()


def selection_of(source: Any, encoding: str = "utf-8") -> Selection:
    """From a file, or from rows of label, context and candidate. A context is a text or a list of turns."""
    if isinstance(source, str | PathLike):
        return read_selection(Path(source), encoding)
    lines = []
    for number, row in enumerate(named_rows(source, "the examples", _COLUMNS, list(_COLUMNS)), 1):
        try:
            turns = [row["context"]] if isinstance(row["context"], str) else list(row["context"])
            lines.append((turns, row["candidate"], int(float(row["label"]) > 0)))
        except (KeyError, TypeError, ValueError):
            raise StcError(
                f"the examples, row {number}: expected a label (0 or 1), a context and a candidate"
            ) from None
    return grouped(lines, "the examples")


def scores_of(source: Any, name: str, labels: Sequence[Sequence[int]], encoding: str = "utf-8") -> list[np.ndarray]:
    """Each context's scores, from a file or a list with a number for each candidate, or a list for each context."""
    try:
        flat = np.hstack(
            [[], *(_numbers(TextFile(Path(source), encoding)) if isinstance(source, str | PathLike) else source)]
        )
        flat = flat.astype(float)
    except (TypeError, ValueError):
        raise StcError(f"{name}: scores are numbers; give one for each candidate") from None
    bounds = np.cumsum([len(context) for context in labels])
    if flat.shape != (bounds[-1],):
        raise StcError(f"{name} has {flat.size:,} scores for {bounds[-1]:,} candidates; give one each, in their order")
    if np.isnan(flat).any():
        raise StcError(f"{name}: score {np.isnan(flat).argmax() + 1:,} is not a number; give one for each candidate")
    return np.split(flat, bounds[:-1])


def _numbers(file: TextFile) -> Iterable[list[float]]:
    for number, line in file.lines():
        try:
            yield [float(field) for field in line.split()]
        except ValueError:
            raise file.error(number, "not a score; write one number a line, in the candidates' order") from None


def _expected(positive: np.ndarray, scores: np.ndarray, cutoffs: Sequence[int]) -> list[float]:
    """After McSherry and Najork's tie-aware measures."""
    _, groups, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(groups, weights=positive)
    # By rank, with ties in any order: the group's size and positives, and how many of the group come first.
    size, tied_hits = np.repeat(sizes, sizes), np.repeat(hits, sizes)
    ranks = np.arange(1, len(scores) + 1)
    ahead = ranks - 1 - np.repeat(sizes.cumsum() - sizes, sizes)
    chance = tied_hits / size
    hits_so_far = np.repeat(hits.cumsum() - hits, sizes) + 1 + ahead * (tied_hits - 1) / np.maximum(size - 1, 1)
    average_precision = (chance * hits_so_far / ranks).sum() / hits.sum()
    hit_if_none_yet = np.minimum(tied_hits / (size - ahead), 1)
    none_yet = np.concatenate([[1], np.cumprod(1 - hit_if_none_yet)[:-1]])
    reciprocal_rank = (none_yet * hit_if_none_yet / ranks).sum()
    return [average_precision, reciprocal_rank, chance[0], *(chance[:k].sum() / hits.sum() for k in cutoffs)]
