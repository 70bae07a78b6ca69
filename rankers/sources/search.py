"""Sources that search the index with BM25."""

from collections.abc import Callable, Sequence

import numpy as np

from indexer.corpus import Corpus
from rankers.bm25 import Bm25
from rankers.sources.union import Source
from stc_core.protocols import K1, B, Context, Contexts, Hits, Queries
from stc_core.ragged import Ragged

MakeQueries = Callable[[Sequence[Context]], Queries]


def comments(
    corpus: Corpus, depth: int = 0, k1: float = K1, b: float = B, queries: MakeQueries | None = None
) -> Source:
    """The comments that match the context, or the query that `queries` makes of it."""
    index, name = corpus.index_with(k1, b), "comments, by the expanded query" if queries else "comments"

    def propose(contexts: Contexts, depth: int) -> Hits:
        return index.search(contexts.once(queries or corpus.context_queries), "comment", depth)

    return Source(name, propose, depth, scorer=Bm25(corpus, k1, b), feature="BM25")


def similar_posts(corpus: Corpus, depth: int = 10, comments_a_post: int = 8, k1: float = K1, b: float = B) -> Source:
    """The comments on the posts that match the context, each with its post's score."""
    index = corpus.index_with(k1, b)

    def propose(contexts: Contexts, depth: int) -> Hits:
        return comments_on(corpus, index.search(contexts.once(corpus.context_queries), "post", depth), comments_a_post)

    return Source("similar posts", propose, depth)


def comments_on(corpus: Corpus, posts: Hits, most: int) -> Hits:
    """Each post's first `most` comments in its place, without those that are no replies (--reply-from)."""
    partners = corpus.store.partners("post", posts.rows.values)
    partners = partners.take(np.arange(len(partners)), most)
    partners = partners.where(partners.values < corpus.searchable["comment"])
    offsets = partners.offsets[posts.rows.offsets]
    return Hits(Ragged(partners.values, offsets), Ragged(np.repeat(posts.scores.values, partners.lengths), offsets))
