"""How often comments take up each word of their post. A word that they often take up is a topic word."""

import numpy as np

from indexer.corpus import Corpus
from rankers.features.bags import Bags
from stc_core.progress import progress

MAX_PAIRS = 1_000_000
_PRIOR_PAIRS = 3  # a word is first believed to behave like the average of this many


def copy_rates(corpus: Corpus, seed: int) -> np.ndarray:
    """P(in the comment | in the post) of each term, and a last one for the words that the corpus lacks."""
    store, size = corpus.store, len(corpus.vocabulary) + 1
    posts, both = np.zeros(size), np.zeros(size)
    with progress("Counting copied words", min(corpus.counts["pair"], MAX_PAIRS)) as advance:
        for rows in corpus.row_batches("pair", MAX_PAIRS, seed):
            pairs = store.pairs(rows)
            post_rows, owners = np.unique(pairs[:, 0], return_inverse=True)
            post, comment = Bags.of(store.terms("post", post_rows)), Bags.of(store.terms("comment", pairs[:, 1]))
            posts += np.bincount(post.items, np.bincount(owners)[post.owners], size)
            both += np.bincount(comment.items, comment.counts_in(post, owners) > 0, size)
            advance(len(rows))
    return ((both + _PRIOR_PAIRS * (both.sum() + 1) / (posts.sum() + 2)) / (posts + _PRIOR_PAIRS)).astype(np.float32)
