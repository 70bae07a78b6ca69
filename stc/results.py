"""What `Workspace.search` returns."""

from functools import cached_property
from typing import Any

from indexer.corpus import Corpus
from stc_core.protocols import Field, Hits


class SearchResults:
    """One row a text, best first, holding only real matches.

    `scores` and `rows` are arrays. `ids` and `texts` are looked up when first asked for; a pair's is (post, comment).
    """

    def __init__(self, corpus: Corpus, field: Field, hits: Hits) -> None:
        self._store, self._field = corpus.store, field
        self.rows, self.scores = hits.rows, hits.scores

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def ids(self) -> list[list[Any]]:
        return self._look_up(self._store.ids)

    @cached_property
    def texts(self) -> list[list[Any]]:
        return self._look_up(self._store.texts)

    def _look_up(self, column: Any) -> list[list[Any]]:
        if self._field == "pair":
            pairs = self._store.pairs(self.rows.values)
            found = list(zip(column("post", pairs[:, 0]), column("comment", pairs[:, 1]), strict=True))
        else:
            found = column(self._field, self.rows.values)
        return self.rows.split(found)
