"""What every corpus form is read into, before it is handed on as pairs or as dialogues."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from indexer.pairs import PairBatch
from indexer.readers.segmented import Spacing

BATCH_PAIRS = 8192


@dataclass(frozen=True)
class Dialogue:
    """`references[i]` holds every acceptable reply to `turns[: i + 1]`, the real next turn first."""

    turns: list[str]
    references: list[list[str]]


class Entry(NamedTuple):
    """A dialogue with more than its turns. The ids are those of its last pair."""

    turns: list[str]
    post_id: str = ""
    comment_id: str = ""
    others: list[list[str]] | None = None  # by turn: further replies to it


@dataclass
class Records:
    """A stretch of a file. Each entry is a dialogue; a pair is one of two turns."""

    posts: list[str] = field(default_factory=list)  # the last turn but one
    comments: list[str] = field(default_factory=list)  # the last turn
    post_ids: list[str] | None = None
    comment_ids: list[str] | None = None
    earlier: dict[int, list[str]] = field(default_factory=dict)  # by entry: the turns before the post
    others: dict[int, list[list[str]]] = field(default_factory=dict)  # by entry and turn: further replies to it
    reading: str = ""  # what was taken for post and comment

    def add(self, turns: list[str]) -> None:
        """A lone turn becomes a pair with an empty comment, which the indexer counts as skipped."""
        if len(turns) != 2:
            turns = [turn for turn in turns if turn]
            turns += [""] * (2 - len(turns))
            if len(turns) > 2:
                self.earlier[len(self.posts)] = turns[:-2]
        self.posts.append(turns[-2])
        self.comments.append(turns[-1])

    def turns(self, entry: int) -> list[str]:
        return [*self.earlier.get(entry, ()), self.posts[entry], self.comments[entry]]

    def pair_batches(self, source: str) -> Iterator[PairBatch]:
        """Only an entry's last pair can have ids, so the earlier pairs follow in a batch of their own if it has."""
        dialogues = [self.turns(entry) for entry in self.earlier]
        if not dialogues:
            yield PairBatch(self.posts, self.comments, self.post_ids, self.comment_ids, [], source, self.reading)
        elif self.post_ids or self.comment_ids:
            yield PairBatch(self.posts, self.comments, self.post_ids, self.comment_ids, dialogues, source, self.reading)
            yield _adjacent_pairs([turns[:-1] for turns in dialogues], source)
        else:
            every = [self.turns(entry) for entry in range(len(self.posts))]
            yield replace(_adjacent_pairs(every, source), dialogues=dialogues, reading=self.reading)

    def dialogues(self) -> Iterator[Dialogue]:
        for entry in range(len(self.posts)):
            turns = self.turns(entry)
            if all(turns):
                others = self.others.get(entry) or [[]] * len(turns)
                references = [_distinct([turn, *more]) for turn, more in zip(turns[1:], others, strict=False)]
                yield Dialogue(turns, references)


def _distinct(replies: list[str]) -> list[str]:
    """Reference sets often repeat the real reply, in lower case or tokenised."""
    firsts: dict[str, str] = {}
    for reply in replies:
        firsts.setdefault("".join(reply.casefold().split()), reply)
    return list(firsts.values())


def _adjacent_pairs(dialogues: list[list[str]], source: str) -> PairBatch:
    posts = [turn for turns in dialogues for turn in turns[:-1]]
    return PairBatch(posts, [turn for turns in dialogues for turn in turns[1:]], source=source)


def gather(entries: Iterable[list[str] | Entry], reading: str = "") -> Iterator[Records]:
    """A stretch has ids for all of a side or for none, so a change starts the next one."""
    records, has_ids = Records(reading=reading), (False, False)
    for entry in entries:
        turns, post_id, comment_id, others = entry if isinstance(entry, Entry) else (entry, "", "", None)
        if len(records.posts) >= BATCH_PAIRS or has_ids != (post_id != "", comment_id != ""):
            yield records
            has_ids = post_id != "", comment_id != ""
            records = Records([], [], [] if post_id else None, [] if comment_id else None, reading=reading)
        if others and any(others):
            records.others[len(records.posts)] = others
        if records.post_ids is not None:
            records.post_ids.append(post_id)
        if records.comment_ids is not None:
            records.comment_ids.append(comment_id)
        records.add(turns)
    yield records


def without_segmenter_spaces(stretches: Iterable[Records]) -> Iterator[Records]:
    """Posts and comments are judged apart as well, since they may come from files that were treated differently."""
    posts = comments = None
    for records in stretches:
        if not records.posts:
            continue
        if posts is None or comments is None:
            earlier = list(chain.from_iterable(records.earlier.values()))
            posts, comments = Spacing.of_sides(records.posts + earlier, records.comments)
        records.posts, records.comments = posts.restore(records.posts), comments.restore(records.comments)
        records.earlier = dict(zip(records.earlier, posts.restore_groups(list(records.earlier.values())), strict=True))
        records.others = {entry: comments.restore_groups(groups) for entry, groups in records.others.items()}
        yield records
