"""An indexed corpus: its text pipeline, vocabulary, store and index, on either back end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from indexer.hashing import hashes
from indexer.search.embedded import QUERIES_A_TASK, EmbeddedIndex
from indexer.search.postings import Documents, Postings, idf, invert
from indexer.segmenting import Words
from indexer.store import LocalStore
from indexer.strings import Strings
from indexer.text import Pipeline, display, reply_keys
from indexer.vocabulary import Vocabulary
from stc_core.parts import Part
from stc_core.protocols import FIELDS, K1, MAX_QUERY_TERMS, B, Context, Field, Hits, Index, Queries, Store
from stc_core.ragged import Ragged, offsets_of
from stc_core.threads import map_threads

STORE, POSTINGS = "store", "postings"  # the subfolders that a server makes needless
ERASED = "erased"
EARLIER_TURN_WEIGHT = 0.5  # of the turn after it
CONTEXT_TURNS = 10
ROWS_A_BATCH = 10_000


def weighted_turns(contexts: Sequence[Context], encode: Callable[[list[str]], Ragged]) -> tuple[Ragged, np.ndarray]:
    """What `encode` makes of each context's turns, and its weights: 1 in the last turn, less the earlier the turn."""
    recent = [context[-CONTEXT_TURNS:] for context in contexts]
    turns = encode([turn for context in recent for turn in context])
    ages = np.array([age for context in recent for age in range(len(context) - 1, -1, -1)])
    weights = (EARLIER_TURN_WEIGHT**ages).repeat(turns.lengths).astype(np.float32)
    return Ragged(turns.values, turns.offsets[offsets_of([len(context) for context in recent])]), weights


def erasure_keys(texts: Sequence[str]) -> np.ndarray:
    """All that is kept of a removed text, so that no generator writes it again."""
    return hashes(Strings.of(reply_keys(texts)))


def _idf_of(
    df: Mapping[Field, np.ndarray], fields: Mapping[str, Any], field: Field, terms: Any = slice(None)
) -> np.ndarray:
    return idf(df[field][terms], fields[field]["documents"])


class Corpus:
    def __init__(self, part: Part, connect: Callable[[Any], Any] = lambda location: None) -> None:
        """`connect` gives the back end of a corpus that is on a server, when it is first needed."""
        self.folder, self.facts, self.fingerprint = part.folder, part.facts, part.fingerprint
        self.counts: dict[str, int] = part.facts["counts"]
        self.searchable: dict[str, int] = part.facts["searchable"]
        self.trusted: bool = part.facts.get("trusted", False)  # its replies are the owner's own answers
        self.bundled: bool = part.facts.get("bundled", True)  # the bundled weights may be used on it
        self.pipeline = Pipeline.from_settings(part.facts["pipeline"])
        # Everything is mapped now, so that a rebuild cannot take a file from under us.
        self.vocabulary = Vocabulary(part.folder)
        self._df = {field: part.array(f"{field}.df") for field in FIELDS}
        # Of the given terms, or of all. As a method, the index would keep a replaced corpus alive in a cycle.
        self.idf = partial(_idf_of, self._df, self.facts["fields"])
        self.erased = part.array(ERASED) if (part.folder / f"{ERASED}.npy").exists() else np.empty(0, np.uint64)
        self._turns, self._dialogue_offsets = Strings.open(part.folder, "turns"), part.array("dialogues")
        self._connect = connect
        if not self.facts.get("server"):
            postings = {field: Postings.open(part.folder / POSTINGS, field) for field in FIELDS}
            self._back_end = LocalStore(part.folder / STORE), EmbeddedIndex(postings.__getitem__, self.idf)

    @cached_property
    def _back_end(self) -> tuple[Store, Index]:
        server = self._connect(self.facts["server"])
        return server, server

    @property
    def store(self) -> Store:
        return self._back_end[0]

    @property
    def index(self) -> Index:
        return self._back_end[1]

    def index_with(self, k1: float, b: float) -> Index:
        """Both back ends fix k1 and b when they index, so other values get postings of their own, in memory."""

        @cache
        def postings(field: Field) -> Postings:
            assert field != "pair"
            batches = [self.store.terms(field, rows) for rows in self.row_batches(field)]
            texts = Ragged.concatenate(batches).span(0, self.searchable[field])
            documents = Documents(np.asarray(texts.values), texts.offsets[:-1, None], texts.offsets[1:, None])
            return invert(documents, len(self.vocabulary), k1, b)[0]

        return self.index if (k1, b) == (K1, B) else EmbeddedIndex(postings, self.idf)

    def comment_texts(self, ids: Iterable[str]) -> dict[str, str]:
        """The text shown for each of these ids that the corpus holds."""
        ids = list(ids)
        rows = self.store.find("comment", ids)
        texts = self.store.texts("comment", rows[rows >= 0])
        return {ids[at]: display(text) for at, text in zip(np.flatnonzero(rows >= 0), texts, strict=True)}

    def df(self, field: Field) -> np.ndarray:
        return self._df[field]

    def average_length(self, field: Field) -> float:
        return self.facts["fields"][field]["average_length"]

    def terms(self, texts: Sequence[str]) -> Ragged:
        """Each text's term ids in order, without the words that the corpus lacks."""
        return self.vocabulary.terms(Words.of(self.pipeline.words(texts)))

    def context_terms(self, contexts: Sequence[Context]) -> tuple[Ragged, np.ndarray]:
        return weighted_turns(contexts, self.terms)

    def queries(self, terms: Ragged, weights: np.ndarray | None = None, limit: int = MAX_QUERY_TERMS) -> Queries:
        """Sum the weights of repeated terms. A query keeps the `limit` terms with the most weight x IDF."""
        keys = terms.owners << 32 | terms.values  # np.unique does the same, at thrice the cost for one post
        order, firsts = keys.argsort(kind="stable"), np.ones(len(keys), bool)
        keys = keys[order]
        firsts[1:] = keys[1:] != keys[:-1]
        summed = np.bincount(firsts.cumsum() - 1, None if weights is None else weights[order]).astype(np.float32)
        keys = keys[firsts]
        owners = keys >> 32
        distinct = Ragged(keys.astype(np.int32), offsets_of(np.bincount(owners, minlength=len(terms))))
        keep = summed > 0
        if distinct.lengths.max(initial=0) > limit:
            order = np.lexsort((-summed * self.idf("pair", distinct.values), owners))
            keep[order[np.arange(len(order)) - distinct.offsets[owners] >= limit]] = False
        return Queries(distinct.where(keep), summed[keep])

    def context_queries(self, contexts: Sequence[Context]) -> Queries:
        return self.queries(*self.context_terms(contexts))

    def search(self, texts: Sequence[str], field: Field, k: int) -> Hits:
        """BM25. One thread segments its texts, which needs the GIL, while the others search."""

        def search_from(start: int) -> Hits:
            return self.index.search(self.queries(self.terms(texts[start : start + QUERIES_A_TASK])), field, k)

        hits = map_threads(search_from, range(0, max(len(texts), 1), QUERIES_A_TASK))
        return Hits(Ragged.concatenate([h.rows for h in hits]), Ragged.concatenate([h.scores for h in hits]))

    def row_batches(self, table: str, limit: int | None = None, seed: int = 0) -> Iterator[np.ndarray]:
        """The rows of "post", "comment" or "pair" in order; a seeded sample if there are more than `limit`."""
        count = self.counts[table]
        if limit is None or count <= limit:
            return (np.arange(start, min(start + ROWS_A_BATCH, count)) for start in range(0, count, ROWS_A_BATCH))
        rows = np.sort(np.random.default_rng(seed).choice(count, limit, replace=False))
        return (rows[start : start + ROWS_A_BATCH] for start in range(0, limit, ROWS_A_BATCH))

    def text_pairs(self, limit: int | None = None, seed: int = 0) -> Iterator[tuple[list[str], list[str]]]:
        """Batches of posts and their comments, as written."""
        for rows in self.row_batches("pair", limit, seed):
            pairs = self.store.pairs(rows)
            yield self.store.texts("post", pairs[:, 0]), self.store.texts("comment", pairs[:, 1])

    def dialogues(self) -> Iterator[list[str]]:
        """The dialogues of three or more turns."""
        offsets = self._dialogue_offsets
        return (self._turns.span(offsets[at], offsets[at + 1]) for at in range(len(offsets) - 1))
