"""The small interfaces that carry everything. All of them take batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from stc_core.ragged import Ragged, offsets_of

Context = Sequence[str]  # the turns so far, oldest first; a post is a context of one turn
Side = Literal["post", "comment"]
Field = Literal["post", "comment", "pair"]
FIELDS: tuple[Field, ...] = ("post", "comment", "pair")

K1, B = 1.2, 0.75  # Lucene's BM25, without the factor k1 + 1
MAX_QUERY_TERMS = 1000  # servers allow 1,024 clauses
MAX_HITS = 10_000  # a server's result window
MAX_PARTNERS = 100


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


@dataclass(frozen=True, eq=False)
class Candidates:
    """Replies to be scored: context i's are `texts[offsets[i]:offsets[i + 1]]`."""

    contexts: Sequence[Context]
    texts: Sequence[str]
    offsets: np.ndarray

    @staticmethod
    def of(contexts: Sequence[Context], texts: Sequence[Sequence[str]]) -> "Candidates":
        flat = [text for group in texts for text in group]
        return Candidates(contexts, flat, offsets_of([len(group) for group in texts]))

    @property
    def owners(self) -> np.ndarray:
        """The context that each candidate belongs to."""
        return np.repeat(np.arange(len(self.contexts)), np.diff(self.offsets))


class Scorer(Protocol):
    def score(self, candidates: Candidates) -> np.ndarray:
        """One finite float a candidate; higher is better."""


@dataclass(frozen=True, slots=True)
class Reply:
    """`details` says where the reply came from and what ranked it, when an explanation was asked for."""

    text: str
    score: float
    id: str | None
    source: Literal["retrieved", "generated"]
    details: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class ReplyOptions:
    """What a caller may ask of any system. Each ignores what does not apply; None is its own default."""

    k: int = 10
    seed: int = 0
    explain: bool = False
    noise: float | None = None  # standard deviation added to the latent variable
    noise_mean: float | None = None
    topic: int | None = None
    rerank: bool | None = None  # order generated replies by both likelihoods
    decoding: Literal["greedy", "beam", "sample"] | None = None
    generate: bool | None = None  # whether a hybrid asks the generator for candidates


class Responder(Protocol):
    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        """Up to k distinct replies a context, best first, whatever else is in the batch."""
