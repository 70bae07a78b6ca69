"""The small interfaces that carry everything. All of them take batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from stc_core.options import K1 as K1
from stc_core.options import B as B
from stc_core.options import ReplyOptions as ReplyOptions
from stc_core.ragged import Ragged, offsets_of

Context = Sequence[str]  # the turns so far, oldest first; a post is a context of one turn
Side = Literal["post", "comment"]
Field = Literal["post", "comment", "pair"]
FIELDS: tuple[Field, ...] = ("post", "comment", "pair")

MAX_QUERY_TERMS = 1000  # servers allow 1,024 clauses
MAX_HITS = 10_000  # a server's result window
MAX_PARTNERS = 100

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Queries:
    """Weighted bags of term ids. Within a query the terms are distinct and the weights positive."""

    terms: Ragged
    weights: np.ndarray  # float32, aligned with terms.values

    def take(self, rows: np.ndarray) -> "Queries":
        return Queries(self.terms.take(rows), Ragged(self.weights, self.terms.offsets).take(rows).values)


@dataclass(frozen=True, eq=False)
class Hits:
    """The matches of each query, best first, ties by row. A query may have fewer than k, or none."""

    rows: Ragged  # int32
    scores: Ragged  # float32, with the same offsets


class Index(Protocol):
    def search(self, queries: Queries, field: Field, k: int) -> Hits:
        """Sum weight x BM25 over each query's terms. A pair's terms are its post's and its comment's."""


class Store(Protocol):
    """Posts, comments and pairs, each numbered by row from 0."""

    def texts(self, side: Side, rows: np.ndarray) -> list[str]:
        """As their authors wrote them, markup included."""

    def ids(self, side: Side, rows: np.ndarray) -> list[str]: ...

    def terms(self, side: Side, rows: np.ndarray) -> Ragged:
        """The indexed term ids, in the text's order."""

    def partners(self, side: Side, rows: np.ndarray) -> Ragged:
        """The rows of a post's comments, or of a comment's posts: the first MAX_PARTNERS."""

    def pairs(self, rows: np.ndarray) -> np.ndarray:
        """(n, 2) int32: each pair's post row and comment row."""

    def find(self, side: Side, ids: Sequence[str]) -> np.ndarray:
        """The row of each id, or -1."""


class Shared(list[Item]):
    """A batch that several stages read."""

    def __init__(self, items: Iterable[Item]) -> None:
        super().__init__(items)
        self._results: dict[Any, Any] = {}

    def once(self, function: Callable[[Any], Result]) -> Result:
        """`function(self)`, worked out only for the first that asks."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]


class Contexts(Shared[Context]):
    """A batch of contexts, with what the caller asked for."""

    def __init__(self, contexts: Iterable[Context], options: ReplyOptions | None = None) -> None:
        super().__init__(contexts)
        self.options = options or ReplyOptions()


def objects(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Replies to be screened or scored. Each array has a value a candidate; context i's start at `offsets[i]`."""

    contexts: Contexts
    offsets: np.ndarray
    rows: np.ndarray  # of the comments; -1 for a generated or foreign text
    known: np.ndarray  # the texts that are at hand, and None for those still in the store
    scores: np.ndarray  # the previous scorer's, or the sources'
    store: Store | None = None
    found_by: Mapping[str, np.ndarray] = field(default_factory=dict)  # each source's score; NaN if it did not find it
    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # these three as in Scores
    confidence: np.ndarray | None = None
    posts: np.ndarray | None = None
    details: np.ndarray | None = None  # a generator's own explanations

    @staticmethod
    def of(contexts: Sequence[Context], texts: Sequence[Sequence[str]]) -> "Candidates":
        flat, offsets = [text for group in texts for text in group], offsets_of([len(group) for group in texts])
        batch = contexts if isinstance(contexts, Contexts) else Contexts(contexts)
        return Candidates(batch, offsets, np.full(len(flat), -1, np.int32), objects(flat), np.zeros(len(flat)))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def texts(self) -> list[str]:
        """As written. They are read from the store only if a stage asks."""
        if self.store is not None and len(unread := np.equal(self.known, None).nonzero()[0]):  # type: ignore[call-overload]
            self.known[unread] = objects(self.store.texts("comment", self.rows[unread]))
        return self.known.tolist()

    @cached_property
    def owners(self) -> np.ndarray:
        """The context that each candidate belongs to."""
        return Ragged(self.rows, self.offsets).owners

    def groups(self) -> list[list[str]]:
        """Each context's texts."""
        return Ragged(self.rows, self.offsets).split(self.texts)

    def take(self, places: np.ndarray) -> "Candidates":
        """`places` keeps the contexts in their order."""
        offsets = self.owners[places].searchsorted(np.arange(len(self.contexts) + 1))
        columns = self.rows[places], self.known[places], self.scores[places]
        named = ({name: values[places] for name, values in each.items()} for each in (self.found_by, self.features))
        optional = (
            None if values is None else values[places] for values in (self.confidence, self.posts, self.details)
        )
        return Candidates(self.contexts, offsets, *columns, self.store, *named, *optional)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Scores:
    """What a scorer may give in place of bare scores. Each array has a value a candidate."""

    values: np.ndarray
    confidence: np.ndarray | None = None  # the chance that the reply is acceptable
    features: Mapping[str, np.ndarray] | None = None  # contributions to the score, for explanations
    posts: np.ndarray | None = None  # the row of the post to show as its origin; -1 for the comment's first


class Scorer(Protocol):
    def score(self, candidates: Candidates) -> np.ndarray | Scores:
        """One finite float a candidate; higher is better."""


@dataclass(frozen=True)
class Withheld:
    reason: str
    final: bool = False  # if this is the best candidate, no other takes its place


class Screen(Protocol):
    def refuse(self, contexts: Contexts) -> Sequence[str | None]:
        """For each context, None, or why it gets no reply at all."""

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        """For each candidate, None, or why it is not to be offered."""


@dataclass(frozen=True, slots=True)
class Reply:
    """`details` says where the reply came from and what ranked it, when an explanation was asked for."""

    text: str
    score: float
    id: str | None
    source: Literal["retrieved", "generated", "fallback"]
    details: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    confidence: float | None = None  # the chance that it is acceptable, if the system can say


class Replies(list[Reply]):
    """One context's replies, best first."""

    def __init__(self, replies: Iterable[Reply] = (), reason: str | None = None) -> None:
        super().__init__(replies)
        self.reason = reason  # why there is no reply, or why the best one was withheld
        self.withheld: list[dict[str, str | None]] = []  # with an explanation: each withheld reply's id and reason


class Responder(Protocol):
    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> Sequence[Sequence[Reply]]:
        """Up to k distinct replies a context, best first, whatever else is in the batch."""
