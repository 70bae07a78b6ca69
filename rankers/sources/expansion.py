"""R1's query expansion: the posts most like the new one are combined with it into a query on comments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.corpus import Corpus
from stc_core.protocols import Context, Index, Queries
from stc_core.ragged import Ragged, offsets_of


@dataclass(frozen=True)
class Expansion:
    corpus: Corpus
    posts: int = 10
    words: int = 10  # taken from those posts
    weight: float = 0.3  # of all of them together, against the post's own words
    index: Index | None = None  # the corpus's own by default

    def __call__(self, contexts: Sequence[Context]) -> Queries:
        corpus = self.corpus
        own = corpus.context_queries(contexts)
        similar = (self.index or corpus.index).search(own, "post", self.posts)
        # As in a relevance model: a word counts by its share of a post, and a post by its score.
        terms = corpus.store.terms("post", similar.rows.values)
        shares = np.repeat(similar.scores.values / terms.lengths, terms.lengths)
        added = corpus.queries(Ragged(terms.values, terms.offsets[similar.rows.offsets]), shares, self.words)
        scale = self.weight * _totals(own) / np.maximum(_totals(added), 1e-30)

        order = np.argsort(np.concatenate([own.terms.owners, added.terms.owners]), kind="stable")
        values = np.concatenate([own.terms.values, added.terms.values])[order]
        weights = np.concatenate([own.weights, added.weights * scale[added.terms.owners]])[order]
        return corpus.queries(Ragged(values, offsets_of(own.terms.lengths + added.terms.lengths)), weights)


def _totals(queries: Queries) -> np.ndarray:
    return np.bincount(queries.terms.owners, queries.weights, len(queries.terms))
