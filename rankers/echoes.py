"""How words and grams pass from posts to their comments, counted over the corpus's pairs.

A word that comments take up from their post is a topic word. A word that comments use only when their post does
leaves a loose end under any other post.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indexer.corpus import Corpus
from indexer.text import plain_many
from rankers.bags import Bags
from rankers.grams import Grams, hash_grams
from stc_core.parts import map_array, save_arrays
from stc_core.progress import progress
from stc_core.protocols import Side
from stc_core.ragged import Ragged

MAX_PAIRS = 1_000_000
_PRIOR_PAIRS = 3  # an item is first believed to behave like the average of this many


@dataclass(frozen=True, eq=False)
class Echoes:
    """One value a term or gram, and a last one for those that the corpus lacks."""

    taken_up: np.ndarray  # P(in the comment | in the post)
    tied: np.ndarray  # P(in the post | in the comment), above its chance of being in any post
    post_like: np.ndarray  # log of its posts over its comments

    @classmethod
    def open(cls, folder: Path, name: str) -> "Echoes":
        return cls(*map_array(folder, name))


class _Tally:
    def __init__(self, size: int) -> None:
        self.pairs, self.counts = 0, np.zeros((3, size + 1))

    def add(self, posts: Ragged, comments: Ragged, owners: np.ndarray) -> None:
        post, comment, size = Bags.of(posts), Bags.of(comments), self.counts.shape[1]
        self.pairs += len(owners)
        self.counts[0] += np.bincount(post.items, np.bincount(owners)[post.owners], size)
        self.counts[1] += np.bincount(comment.items, minlength=size)
        self.counts[2] += np.bincount(comment.items, comment.counts_in(post, owners) > 0, size)

    def table(self) -> np.ndarray:
        posts, comments, both = self.counts

        def share_of(whole: np.ndarray) -> np.ndarray:
            return (both + _PRIOR_PAIRS * (both.sum() + 1) / (whole.sum() + 2)) / (whole + _PRIOR_PAIRS)

        tied = np.maximum(share_of(comments) - posts / self.pairs, 0)
        return np.array([share_of(posts), tied, np.log((posts + 2) / (comments + 2))], np.float32)


def count_echoes(corpus: Corpus, grams: Grams, folder: Path, seed: int) -> None:
    store, of_words, of_grams = corpus.store, _Tally(len(corpus.vocabulary)), _Tally(len(grams))

    def gram_ids(side: Side, rows: np.ndarray) -> Ragged:
        return grams.ids(hash_grams(plain_many(store.texts(side, rows))))

    with progress("Counting echoes", min(corpus.counts["pair"], MAX_PAIRS)) as advance:
        for rows in corpus.row_batches("pair", MAX_PAIRS, seed):
            pairs = store.pairs(rows)
            posts, owners = np.unique(pairs[:, 0], return_inverse=True)
            of_words.add(store.terms("post", posts), store.terms("comment", pairs[:, 1]), owners)
            of_grams.add(gram_ids("post", posts), gram_ids("comment", pairs[:, 1]), owners)
            advance(len(rows))
    save_arrays(folder, {"word_echoes": of_words.table(), "gram_echoes": of_grams.table()})
