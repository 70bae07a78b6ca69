"""The hybrid's searches: for the stored posts nearest to a turn, and for the comments that would suit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays, Texts
from rankers.hybrid.dense_index import DenseIndex
from rankers.hybrid.encoder import Encoder
from rankers.hybrid.query import Neighbours, Query
from rankers.source_posts import source_posts
from rankers.vectors import unit_rows
from stc_core.protocols import Contexts, Hits, Side
from stc_core.ragged import Ragged

_COMMENTS_A_POST, _COMMENTS_OF_THE_NEAREST = 3, 20
_FEEDBACK_SHARE = 0.5  # of the search for comments, against the context's 1


def dense_index(arrays: Mapping[str, np.ndarray], side: Side, rows: int) -> DenseIndex:
    return DenseIndex(*(arrays[f"{side}.{name}"][:rows] for name in ("codes", "signs", "bonuses")))


@dataclass(frozen=True, eq=False)
class Found:
    """A context's neighbours, and their rows in the store."""

    near: Neighbours
    posts: np.ndarray
    comments: np.ndarray


@dataclass(frozen=True, eq=False)
class PostSearch:
    """By meaning, and for a quarter as many by BM25, which knows the corpus's own rare words."""

    corpus: Corpus
    encoder: Encoder
    index: DenseIndex
    catalogue: Arrays
    depth: int

    def __call__(self, contexts: Contexts) -> list[Found]:
        by_words = self.corpus.search([context[-1] for context in contexts], "post", max(self.depth // 4, 1)).rows
        queries = [Query(self.encoder, context) for context in contexts]
        return [self._found(query, rows) for query, rows in zip(queries, by_words, strict=True)]

    def _found(self, query: Query, by_words: np.ndarray) -> Found:
        store = self.corpus.store
        by_meaning = self.index.search(query.meaning, self.depth) if query.meaning.any() else by_words[:0]
        posts = np.array(list(dict.fromkeys([*by_meaning.tolist(), *by_words.tolist()])), np.int64)
        partners = store.partners("post", posts)
        partners = partners.where(partners.values < self.corpus.searchable["comment"])
        places = np.arange(len(partners.values)) - partners.offsets[partners.owners]
        partners = partners.where(places < np.where(partners.owners, _COMMENTS_A_POST, _COMMENTS_OF_THE_NEAREST))
        texts = store.texts("post", posts), store.texts("comment", partners.values)
        return Found(Neighbours(query, *texts, partners.owners, self._origins), posts, partners.values)

    def _origins(self, texts: Texts) -> np.ndarray:
        rows = source_posts(self.corpus, self.catalogue, texts)
        return np.where(rows[:, None] >= 0, unit_rows(self.index.codes[rows].astype(np.float32)), np.float32("nan"))

    def comments(self, contexts: Contexts, depth: int) -> Hits:
        """As a source: the neighbours' comments, each with its post's likeness."""
        found = contexts.once(self)
        likeness = [each.near.likeness[each.near.owners] for each in found]
        orders = [np.argsort(-own, kind="stable") for own in likeness]
        rows = [each.comments[order] for each, order in zip(found, orders, strict=True)]
        return _hits(rows, [own[order] for own, order in zip(likeness, orders, strict=True)])


@dataclass(frozen=True, eq=False)
class CommentSearch:
    """A source: comments near the context in the response space, with a bonus for wording that stands on its own."""

    posts: PostSearch
    index: DenseIndex

    def __call__(self, contexts: Contexts, depth: int) -> Hits:
        rows, scores = [], []
        for near in (found.near for found in contexts.once(self.posts)):
            vector = unit_rows((near.query.response_with_history + _FEEDBACK_SHARE * near.consensus)[None])[0]
            rows.append(self.index.search(vector, depth, distinct=True) if vector.any() else np.empty(0, np.int64))
            scores.append(self.index.scores(vector, rows[-1]))
        return _hits(rows, scores)


def _hits(rows: Sequence[np.ndarray], scores: Sequence[np.ndarray]) -> Hits:
    return Hits(Ragged.of(rows), Ragged.of(scores, np.float32))
