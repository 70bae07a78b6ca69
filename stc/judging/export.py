"""Judgments as qrels, and the guard that keeps an export from replacing labels that exist nowhere else."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low

from stc.evaluation.items import File, TextLookup, some, text_hash, text_item
from stc.evaluation.qrels import Qrels
from stc.judging.items import Item
from stc.judging.store import JudgmentStore
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, check_output, write_output

QRELS = OutputKind("a qrels file", lambda path: Qrels.read(path))
Grades = list[tuple[Item, dict[str, int]]]  # each reply with its levels by assessor


@dataclass(frozen=True)
class Selection:
    """Which labels an export holds."""

    assessors: Sequence[str] = ()  # by default all people, or the models if no person has graded
    summed: bool = False
    new_only: bool = False  # without the qrels that the pools were given
    mark: str | None = None  # L1 where a reply has this mark, in place of its grade


@dataclass(frozen=True)
class Export:
    qrels: Qrels
    notes: list[str]  # what it holds and what it leaves out
    borrowed: Qrels  # the part of it that the store does not keep


def export_qrels(
    store: JudgmentStore,
    selection: Selection | None = None,
    comment_texts: TextLookup | None = None,
    also: Sequence[Qrels] = (),
) -> Export:
    """The median of the assessors' labels (the lower of two) or their sum, on top of the earlier qrels and `also`."""
    selection = selection or Selection()
    grades, notes = _grades(store, selection)
    counts = Counter(name for _, given in grades for name in given)
    times = len(counts) if selection.summed else 1
    if times > 1 and (partial := sum(len(given) < times for _, given in grades)):
        progress = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
        if not selection.assessors or partial == len(grades):
            raise StcError(
                f"a sum would leave out {partial:,} of {len(grades):,} replies, which not everybody has judged "
                f"({progress}); choose whose labels to sum with --assessor"
            )
        notes.append(f"Left out {partial:,} of {len(grades):,} replies, which not everybody has judged ({progress}).")
        grades = [(item, given) for item, given in grades if len(given) == times]
    texts = comment_texts([name for item, _ in grades for name in item.names]) if comment_texts else None
    levels: dict[str, dict[str, int]] = {}
    for item, given in sorted(grades, key=lambda pair: pair[0].topic):
        level = sum(given.values()) if times > 1 else median_low(given.values())
        levels.setdefault(item.topic, {}).update(dict.fromkeys(_current_names(item, texts), level))
    gains = tuple(map(float, range(1, 2 * times + 1))) if times > 1 else None
    new = Qrels(levels, gains, str(store.path), tuple(sorted(store.models() & counts.keys())))
    notes.insert(0, f"{len(grades):,} replies were judged by {some(sorted(counts), 20)}.")
    remembered = [] if selection.new_only or selection.mark else store.earlier_qrels()
    earlier = [_on_scale(qrels, new, times) for qrels in (*remembered, *also)]
    if earlier:
        scaled = f", a single assessor's times {times}" if times > 1 else ""
        sources = some(list(dict.fromkeys(qrels.source for qrels in earlier)))
        notes.append(f"{len(Qrels.merge(earlier)):,} earlier labels from {sources} are included{scaled}.")
    return Export(Qrels.merge([*earlier, new]), notes, Qrels.merge(earlier[len(remembered) :]))


def _grades(store: JudgmentStore, selection: Selection) -> tuple[Grades, list[str]]:
    labels, items = store.labels(), store.counted_items("graded")
    graders = {name for item in items for name in labels.get(item.key, ())}
    marked = {name: marks[selection.mark] for name, marks in store.marks().items() if selection.mark in marks}
    if selection.mark is not None:
        graders &= marked.keys()
    chosen = set(store.chosen(selection.assessors)) or graders - store.models() or graders
    if idle := sorted(chosen - graders) or (not chosen and ["anybody"]):
        asked = f" under a rubric with the mark {selection.mark}" if selection.mark else ""
        raise StcError(f"{store.path} holds no reply graded by {some(idle)}{asked}; run `stc judge`")
    grades: Grades = []
    for item in items:
        given = {name: label for name, label in labels.get(item.key, {}).items() if name in chosen}
        if given:
            grades.append((item, {n: int(item.key in marked[n] if selection.mark else given[n]) for n in given}))
    notes = []
    if others := sorted(graders - chosen):
        notes.append(f"Left out the labels of {some(others, 20)}; name them as assessors to include them.")
    if unjudged := len(items) - len(grades):
        notes.append(f"Pooled replies that have no label in this export: {unjudged:,}.")
    return grades, notes


def _current_names(item: Item, texts: Mapping[str, str] | None) -> list[str]:
    """If the corpus was replaced and an id no longer means the text that was judged, the text stands in for it."""
    (judged,) = item.replies
    return [
        name if texts is None or (name in texts and text_hash(texts[name]) == text_hash(judged)) else text_item(judged)
        for name in item.names
    ]


def _on_scale(earlier: Qrels, new: Qrels, times: int) -> Qrels:
    """In a sum, an earlier L0 to L2 counts as though every assessor had given it."""
    top = max(level for judged in earlier.levels.values() for level in judged.values())
    if earlier.gains in (None, (1, 3)) and top <= 2:
        levels = {topic: {item: times * n for item, n in judged.items()} for topic, judged in earlier.levels.items()}
        return replace(earlier, levels=levels, gains=new.gains)
    if times > 1 and (earlier.gains == new.gains or (earlier.gains is None and top <= 2 * times)):
        return replace(earlier, gains=new.gains)
    raise StcError(
        f"{earlier.source} has labels on another scale than the new ones; "
        "export the --sum of as many assessors, or leave the pool's qrels out with --new-only"
    )


def note_download(store: JudgmentStore, export: Export) -> str:
    """The text of an export that the user saves elsewhere."""
    content = str(export.qrels)
    store.note_export(_digest(content.encode()), "", export.borrowed)
    return content


def save_export(
    store: JudgmentStore, export: Export, path: File, hashed: bool = False, inputs: Iterable[File | None] = ()
) -> Path:
    """Replaces only an untouched earlier export, or a file whose every label the new one holds."""
    path = check_output(path, QRELS, inputs)
    content, place = str(export.qrels.hashed() if hashed else export.qrels).encode(), path.resolve().as_uri()
    before = path.read_bytes() if path.exists() else b""
    if before not in (b"", content):
        borrowed = store.find_export(_digest(before))
        if borrowed is None and store.has_exported_to(place):
            raise StcError(f"{path} was edited after it was exported, and the edits would be lost; give another name")
        if lost := _missing(Qrels.read(path) if borrowed is None else borrowed, export.qrels):
            raise StcError(f"{path} holds labels that would be lost or changed ({lost:,}); give another name")
    store.note_export(_digest(content), place, export.borrowed)
    return write_output(path, content, QRELS)


def _missing(old: Qrels, new: Qrels) -> int:
    kept, levels = new.hashed().levels, old.hashed().levels
    return sum(kept.get(topic, {}).get(item) != level for topic in levels for item, level in levels[topic].items())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
