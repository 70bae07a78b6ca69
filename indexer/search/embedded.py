"""The Index protocol on local files."""

from collections.abc import Callable

import numpy as np

from indexer.search.kernel import top_k
from indexer.search.postings import Postings
from stc_core.protocols import Field, Hits, Queries
from stc_core.ragged import Ragged, offsets_of
from stc_core.threads import map_threads

QUERIES_A_TASK = 256


class EmbeddedIndex:
    def __init__(self, postings: Callable[[Field], Postings], idf: Callable[[Field, np.ndarray], np.ndarray]) -> None:
        self._postings, self._idf = postings, idf

    def search(self, queries: Queries, field: Field, k: int) -> Hits:
        postings, offsets = self._postings(field), queries.terms.offsets
        idf = self._idf(field, queries.terms.values)
        rarest_first = np.argsort(queries.terms.owners * 64.0 - idf, kind="stable")  # no IDF reaches 64
        terms = queries.terms.values[rarest_first].astype(np.int32)
        weights = (queries.weights * idf)[rarest_first].astype(np.float32)
        k = max(1, min(k, len(postings.rows)))

        def search_from(start: int) -> np.ndarray:
            keys = top_k(terms, weights, np.array(offsets[start : start + QUERIES_A_TASK + 1]), *postings, k)
            keys.sort(axis=1)
            return keys[:, ::-1]

        keys = np.concatenate(map_threads(search_from, range(0, max(len(queries.terms), 1), QUERIES_A_TASK)))
        found = keys != 0
        hit_offsets, keys = offsets_of(found.sum(axis=1)), keys[found]
        scores = (keys >> np.uint64(32)).astype(np.uint32).view(np.float32)
        return Hits(Ragged(~keys.astype(np.int32), hit_offsets), Ragged(scores, hit_offsets))
