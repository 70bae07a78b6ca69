"""Which column holds what: one rule for tables, JSON, Parquet and data frames."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from indexer.read_options import ReadOptions
from indexer.readers import names
from indexer.readers.turns import RecordError
from indexer.tables import plain_name

ENOUGH_ROWS = 5  # fewer may look alike by chance, as posts such as 233 do
_COUNT = re.compile(r"[\d.,]+[万kKwW]?\+?")


@dataclass(frozen=True)
class Layout:
    """A record is a pair (`post`, `comment`), a whole dialogue (`turns`) or a single turn (`text`)."""

    post: str | None = None
    comment: str | None = None
    supplement: str | None = None  # an instruction's input
    history: str | None = None
    post_id: str | None = None
    comment_id: str | None = None
    label: str | None = None
    turns: str | None = None
    text: str | None = None
    speaker: str | None = None
    dialogue_id: str | None = None
    turn_number: str | None = None

    @property
    def columns(self) -> list[str]:
        return [column for column in astuple(self) if column is not None]

    def __str__(self) -> str:
        return ", ".join(f"{role.replace('_', ' ')} = {name!r}" for role, name in vars(self).items() if name)


def mostly(signs: Iterable[object]) -> bool:
    """Four in five, since a real column has the odd `n/a` or `#REF!`."""
    found = list(map(bool, signs))
    return 5 * sum(found) >= 4 * len(found) > 0


def find_layout(header: Sequence[str], sample: Sequence[Mapping[str, Any]], options: ReadOptions) -> Layout | None:
    """None if the names make no known layout; an error if they make two."""
    columns = _Columns(header, sample)
    post, comment, text = map(columns.take, (options.post_column, options.comment_column, options.turn_column))
    if sum(name is not None for name in (post, comment, text)) < len(options.named_columns):
        return None
    if text or (not options.named_columns and _is_one_turn(columns)):
        return Layout(
            text=text or columns.only("turn", names.TEXT),
            speaker=columns.first(names.SPEAKER + names.AUTHOR),
            dialogue_id=columns.first(names.DIALOGUE_ID),
            turn_number=columns.first(names.TURN_NUMBER),
        )
    supplement = None
    post = post or columns.only("post", names.POST)
    if not post and (post := columns.first(["instruction"])):
        supplement = columns.only("post", names.CONTEXT)
    comment = comment or columns.only("comment", names.COMMENT)
    turns = None if options.post_column else columns.first(names.TURNS, of_type=list)
    if turns and not (post and comment):
        if not comment or not (options.comment_column or plain_name(comment) in ("chosen", "response", "reply")):
            return Layout(turns=turns)
        post = turns
    if post or comment or columns.has(names.CONTEXT):
        comment = comment or columns.only("comment", names.TEXT + names.TARGET)
        post = post or columns.only("post", names.CONTEXT + names.TEXT)
    else:
        both = next((pair for pair in names.PARTNERS if all(columns.has([name]) for name in pair)), ("", ""))
        post, comment = map(columns.take, both)
    if not (post and comment):
        return None
    history = columns.first(["history"], of_type=list)
    label = None if options.ignore_labels else columns.first(names.LABEL)
    post_id, comment_id = columns.first(names.POST_ID), columns.first(names.COMMENT_ID)
    return Layout(post, comment, supplement, history, post_id, comment_id, label)


def _is_one_turn(columns: "_Columns") -> bool:
    if not columns.has(names.TEXT) or columns.has(names.COMMENT + names.TURNS):
        return False
    signs = columns.has(names.SPEAKER) + columns.has(names.DIALOGUE_ID)
    return signs > columns.has((*names.POST, *names.CONTEXT, "instruction"))  # beside a `prompt`, it takes both


class _Columns:
    """The columns that have no role yet."""

    def __init__(self, header: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> None:
        self._header, self._sample = list(header), sample
        self._free = {name: plain_name(name) for name in header}

    def has(self, wanted: Sequence[str]) -> bool:
        return any(plain in wanted for plain in self._free.values())

    def take(self, name: str | None) -> str | None:
        if name in self._free:
            del self._free[name]
            return name
        return self.first([plain_name(name)]) if name else None

    def first(self, wanted: Sequence[str], of_type: type | None = None) -> str | None:
        found = (name for alias in wanted for name, plain in self._free.items() if plain == alias)
        fitting = (name for name in found if not of_type or any(isinstance(row[name], of_type) for row in self._sample))
        return self.take(next(fitting, None))

    def only(self, role: str, wanted: Sequence[str]) -> str | None:
        found = [name for name, plain in self._free.items() if plain in wanted]
        texts = [name for name in found if not self._holds_counts(name, rivals=len(found) > 1)]
        if len(texts) > 1:
            raise RecordError(
                f"{' and '.join(map(repr, texts))} could each be the {role}, among {self._header[:30]}; "
                f"choose with --{role}-column"
            )
        return self.take(texts[0]) if texts else None

    def _holds_counts(self, name: str, rivals: bool) -> bool:
        values = [str(row[name]) for row in self._sample if row[name] not in ("", None, name)]  # Weibo shows 评论 for 0
        enough = 1 if rivals or self._free[name] in names.PLURAL_COMMENT else ENOUGH_ROWS
        return len(values) >= enough and mostly(map(_COUNT.fullmatch, values))
