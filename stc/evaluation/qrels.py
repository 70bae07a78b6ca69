"""Judgments: for each topic, the level of each judged reply."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.files import TextFile
from indexer.tables import find_table, split_line, split_rows, split_tabs
from stc.evaluation.items import HASH_PREFIX, File, TextLookup, item_text, looks_like_id, one_line, text_hash, text_item
from stc.evaluation.records import ID_NAMES, LABEL_NAMES, TOPIC_NAMES, data_frame, read_records
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, write_output
from stc_core.progress import log

if TYPE_CHECKING:
    import pandas

Gains = tuple[float, ...]  # of L1, L2, ...
DEFAULT_GAINS: Gains = (1.0, 3.0)
GAINS_LINE = "# gains "
MODEL_LINE = "# model-labelled by "
_LEVEL = re.compile(r"L?(\d{1,3})(?:[.,]0+)?", re.IGNORECASE)
_SIGNED = re.compile(r"L?([-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)", re.IGNORECASE)
_COLUMNS = {
    "topic": (*TOPIC_NAMES, "query", "post"),
    "item": (*ID_NAMES, "reply", "comment", "item"),
    "label": LABEL_NAMES,
}


def parse_gains(gains: str | Sequence[float]) -> Gains:
    try:
        values = tuple(map(float, gains.split(":") if isinstance(gains, str) else gains))
    except ValueError:
        values = ()
    if not values or not all(0 < value < math.inf for value in values) or any(a > b for a, b in pairwise(values)):
        raise StcError(f"gains {gains!r}: give one positive number a level from L1 up, never falling, such as 1:3")
    return values


def format_gains(gains: Iterable[float]) -> str:
    return ":".join(f"{gain:g}" for gain in gains)


def parse_level(label: str) -> int | None:
    """`L2`, `2`, or a spreadsheet's `2.0`."""
    match = _LEVEL.fullmatch(label.strip())
    return int(match[1]) if match else None


def _judged_level(label: str) -> int:
    """A negative level is not relevant, as in trec_eval."""
    match = _SIGNED.fullmatch(label.strip())
    if not match or (level := float(match[1].replace(",", "."))) > 999:
        cause = f", as {label!r:.30} is no level" if label else ""
        raise ValueError(f"not a judgment{cause}; write `topic item L2` or `topic 0 item 2`")
    if not level.is_integer():
        raise ValueError(f"the level is {label}, but levels are whole numbers; scale them to 0, 1, 2 and so on")
    return max(int(level), 0)


def _add(levels: dict[str, dict[str, int]], topic: str, item: str, level: int) -> None:
    if levels.setdefault(topic, {}).setdefault(item, level) != level:
        raise ValueError(f"{item} already has another label for {topic}; keep one of them")


@dataclass(frozen=True)
class Qrels:
    """`levels[topic][item]`. An item is a comment id, a reply's text or a hash of it (see `items`)."""

    levels: Mapping[str, Mapping[str, int]]
    gains: Gains | None = None  # stated by a file of summed labels
    source: str = "the qrels"
    models: tuple[str, ...] = ()  # the language models that gave any of the labels

    @staticmethod
    def read(*paths: File, encoding: str = "utf-8") -> "Qrels":
        """Read NTCIR's or TREC's form. Where files disagree, the later one wins."""
        return Qrels.merge([_read_file(Path(path), encoding) for path in paths])

    @staticmethod
    def of(source: Any, encoding: str = "utf-8") -> "Qrels":
        """From a path, a data frame, a dataset, a list of rows, `{topic: {reply: level}}`, or several paths."""
        if isinstance(source, Qrels):
            return source
        if isinstance(source, str | PathLike):
            return Qrels.read(source, encoding=encoding)
        source = list(source) if isinstance(source, Iterator) else source
        if isinstance(source, list | tuple) and all(isinstance(each, Qrels | str | PathLike) for each in source):
            return Qrels.merge([Qrels.of(each, encoding) for each in source])
        levels: dict[str, dict[str, int]] = {}
        for number, row in enumerate(read_records(source, "the qrels", "label", {"label": LABEL_NAMES}), 1):
            item = row.get("id") or one_line(row.get("item", "")) or text_item(row.get("text", ""))
            label = str(row.get("label", ""))
            try:
                _add(levels, row["topic"], item, _judged_level({"True": "1", "False": "0"}.get(label, label)))
            except ValueError as error:
                raise StcError(f"the qrels, row {number}: {error}") from None
        return Qrels(levels)

    @staticmethod
    def merge(files: Sequence["Qrels"]) -> "Qrels":
        source = " + ".join(file.source for file in files)
        if len({file.gains for file in files}) > 1:
            raise StcError(f"{source}: these labels are on different scales; export them with the same assessors")
        levels: dict[str, dict[str, int]] = {}
        for file in files:
            for topic, judged in file.levels.items():
                levels.setdefault(topic, {}).update(judged)
        models = tuple(sorted({model for file in files for model in file.models}))
        return Qrels(levels, files[0].gains if files else None, source, models)

    def __len__(self) -> int:
        return sum(map(len, self.levels.values()))

    def __str__(self) -> str:
        lines = [GAINS_LINE + format_gains(self.gains)] if self.gains else []
        lines += [MODEL_LINE + model for model in self.models]
        lines += [
            f"{topic}\t{item}\tL{level}" for topic, judged in self.levels.items() for item, level in judged.items()
        ]
        return "".join(line + "\n" for line in lines)

    def to_frame(self) -> "pandas.DataFrame":
        return data_frame(
            {"topic": topic, "item": item, "label": level}
            for topic, judged in self.levels.items()
            for item, level in judged.items()
        )

    def save(self, path: File) -> Path:
        return write_output(path, str(self), QRELS_FILE)

    def hashed(self) -> "Qrels":
        """The same judgments with a hash in place of each text, fit to publish."""
        levels = {
            topic: {text_hash(text) if (text := item_text(item)) else item: level for item, level in judged.items()}
            for topic, judged in self.levels.items()
        }
        return Qrels(levels, self.gains, self.source, self.models)

    def texts(self, comment_texts: TextLookup | None) -> dict[str, str]:
        """The text of each item that spells it out or that the look-up holds."""
        items = sorted({item for judged in self.levels.values() for item in judged})
        spelled = {item: text for item in items if (text := item_text(item))}
        return {**spelled, **comment_texts(items)} if comment_texts else spelled

    @property
    def topics_left_out(self) -> list[str]:
        return [topic for topic, judged in self.levels.items() if max(judged.values(), default=0) <= 0]

    def scored_topics(self) -> list[str]:
        """Those with a relevant reply."""
        left_out = set(self.topics_left_out)
        if len(left_out) == len(self.levels):
            raise StcError(f"{self.source}: no topic has a relevant reply, so no mean exists; judge more replies")
        return [topic for topic in self.levels if topic not in left_out]

    def scale(self, gains: str | Sequence[float] | None) -> Gains:
        """The gains to score with, checked against the levels in use."""
        chosen = parse_gains(gains) if gains is not None else self.gains or DEFAULT_GAINS
        top = max((max(judged.values(), default=0) for judged in self.levels.values()), default=0)
        if top > len(chosen):
            raise StcError(
                f"{self.source} has labels up to L{top}, but gains {format_gains(chosen)} stop at L{len(chosen)}; "
                f"give one gain a level, such as --gains {format_gains(range(1, max(top, 6) + 1))}"
            )
        return chosen


QRELS_FILE = OutputKind("a file of judgments", Qrels.read)


def _rows(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    """Each judgment's fields, from NTCIR's and TREC's forms or from a spreadsheet."""
    if table := find_table(file, _COLUMNS):
        return ((number, [row["topic"], row["item"], row["label"]]) for number, row in table.rows())
    first = next((line for line in file.head if line.strip(" \t,;") and not line.startswith("# ")), "")
    for delimiter in ";,":
        cells = [cell for cell in split_line(first, delimiter) if cell]
        if len(cells) >= 3 and len(cells[0].split()) == 1 and _SIGNED.fullmatch(cells[-1].strip()):
            return split_rows(file, delimiter)
    return ((number, _split(line)) for number, line in file.lines() if line.strip())


def _split(line: str) -> list[str]:
    cells = next(split_tabs(0, line), (0, []))[1]
    return cells if sum(map(bool, cells)) >= 3 else line.split()


def _read_file(path: Path, encoding: str) -> Qrels:
    file = TextFile(path, encoding)
    levels: dict[str, dict[str, int]] = {}
    gains, models = None, []
    for number, cells in _rows(file):
        fields = [cell for cell in cells if cell]
        if (line := " ".join(fields)).startswith(GAINS_LINE):
            gains = parse_gains(line.removeprefix(GAINS_LINE))
        if line.startswith(MODEL_LINE):
            models.append(line.removeprefix(MODEL_LINE))
        if not fields or line.startswith("# "):
            continue
        try:
            level = _judged_level(fields[-1] if len(fields) >= 3 else "")
            _add(levels, fields[0], _item(fields[1:-1], fields[-1]), level)
        except ValueError as error:
            raise file.error(number, str(error)) from None
    if not levels:
        raise StcError(f"{path} holds no judgments; write one a line, as `topic item L2`")
    return Qrels(levels, gains, str(path), tuple(models))


def _item(words: list[str], label: str) -> str:
    if (len(words) > 1 and words[0] in ("0", "Q0")) or (
        len(words) == 2 and re.fullmatch(r"\d+ -?\d+", f"{words[0]} {label}")
    ):
        del words[0]  # TREC's iteration field
    if len(words) > 1 and all(map(looks_like_id, words)) and re.fullmatch(r"L\d", words[-1]):
        raise ValueError("a column follows the label; remove it, or put a header above the columns")
    return " ".join(words)


class Label(NamedTuple):
    topic: str
    text: str
    level: int


def labelled_replies(
    qrels: Any,
    comment_texts: TextLookup,
    encoding: str = "utf-8",
    candidates: Iterable[str] = (),
) -> list[Label]:
    """Each judged reply once, with its text. A hashed label counts if its text is among `candidates`."""
    qrels = Qrels.of(qrels, encoding)
    texts = qrels.texts(comment_texts)
    if any(item.startswith(HASH_PREFIX) for judged in qrels.levels.values() for item in judged):
        texts.update((text_hash(text), text) for text in candidates)
    labels: dict[tuple[str, str], Label] = {}
    missing = 0
    for topic, judged in qrels.levels.items():
        for item, level in judged.items():
            if item not in texts:
                missing += 1
            elif (key := (topic, text_hash(texts[item]))) not in labels or labels[key].level < level:
                labels[key] = Label(topic, texts[item], level)
    if not labels:
        raise StcError(f"{qrels.source}: the workspace holds none of these comments; index the corpus that they label")
    if missing:
        log.warning(f"{qrels.source}: left out {missing:,} of {len(qrels):,} labels, whose replies' texts are unknown")
    return list(labels.values())
