"""`/search`: the corpus's pairs, for programs that write their own replies from them."""

from typing import Any

import numpy as np

from indexer.text import display
from stc.workspace import Workspace
from stc_core.protocols import MAX_HITS, Field


def search_pairs(workspace: Workspace, query: str, field: Field, k: int) -> list[dict[str, Any]]:
    """BM25's best pairs, without those that the default system's screens or the block list withhold."""
    hits: list[dict[str, Any]] = []
    depth, read = 2 * k, 0
    while True:
        found = workspace.search(query, field, depth)
        rows, scores = found.rows.values, found.scores.values
        while len(hits) < k and read < len(rows):  # screening costs far more than searching
            some = slice(read, read := min(read + k - len(hits) + 1, len(rows)))
            hits += _pairs(workspace, field, rows[some], scores[some])
        if len(hits) >= k or len(rows) < depth or depth >= MAX_HITS:
            return hits[:k]
        depth *= 4


def _pairs(workspace: Workspace, field: Field, rows: np.ndarray, scores: np.ndarray) -> list[dict[str, Any]]:
    """A post comes with its first comment, and a comment with its first post."""
    corpus, store = workspace.corpus, workspace.corpus.store
    if field == "pair":
        post_rows, comment_rows = store.pairs(rows).T
    else:
        partners = store.partners(field, rows)
        firsts = partners.values[partners.offsets[:-1]]
        post_rows, comment_rows = (rows, firsts) if field == "post" else (firsts, rows)
    posts, comments = store.texts("post", post_rows), store.texts("comment", comment_rows)
    fit = comment_rows < corpus.searchable["comment"]
    for texts in [comments] if corpus.trusted else [posts, comments]:
        fit &= np.array([reason is None for reason in workspace.screen(texts)], bool)
    show = str if corpus.trusted else display
    columns = store.ids("post", post_rows), map(show, posts), store.ids("comment", comment_rows), map(show, comments)
    names = ("post_id", "post", "comment_id", "comment", "score")
    return [
        dict(zip(names, hit, strict=True)) for *hit, keep in zip(*columns, scores.tolist(), fit, strict=True) if keep
    ]
