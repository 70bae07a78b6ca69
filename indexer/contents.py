"""All that a corpus holds, as arrays that can be cut and joined: mapped from disk, or fetched from a server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.corpus import STORE, Corpus
from indexer.hashing import hashes
from indexer.store import SIDES, map_ragged
from indexer.strings import Strings
from indexer.text import display
from stc_core.parts import map_array
from stc_core.protocols import Side
from stc_core.ragged import Ragged


@dataclass(frozen=True, eq=False)
class Column:
    """The posts, or the comments."""

    texts: Strings
    ids: Strings
    terms: Ragged
    partners: Ragged

    @classmethod
    def open(cls, folder: Path, side: Side) -> "Column":
        texts, ids = (Strings.open(folder, f"{side}.{name}") for name in ("texts", "ids"))
        return cls(texts, ids, map_ragged(folder, f"{side}.terms"), map_ragged(folder, f"{side}.partners"))

    @classmethod
    def fetch(cls, corpus: Corpus, side: Side) -> "Column":
        def whole(read: Callable[[np.ndarray], Ragged]) -> Ragged:
            return Ragged.concatenate([read(rows) for rows in corpus.row_batches(side)])

        store = corpus.store
        return cls(
            Strings(whole(lambda rows: Strings.of(store.texts(side, rows)).lines)),
            Strings(whole(lambda rows: Strings.of(store.ids(side, rows)).lines)),
            whole(lambda rows: store.terms(side, rows)),
            whole(lambda rows: store.partners(side, rows)),
        )

    @cached_property
    def text_hashes(self) -> np.ndarray:
        return hashes(self.texts)

    def showing(self, texts: Sequence[str], terms: Ragged) -> np.ndarray:
        """The rows that hold one of these texts, or are shown as one. Such rows have its terms, which narrows them."""
        alike = np.isin(_term_hashes(self.terms), _term_hashes(terms))
        rows = np.flatnonzero(alike | np.isin(self.text_hashes, hashes(Strings.of(texts))))
        shown = set(map(shown_as, texts))
        return rows[[shown_as(text) in shown for text in self.texts.take(rows)]]


def shown_as(text: str) -> str:
    return display(text) or text


def _term_hashes(terms: Ragged) -> np.ndarray:
    return hashes(Strings(Ragged(terms.values.astype(np.int32, copy=False).view(np.uint8), 4 * terms.offsets)))


class Contents:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        if corpus.facts.get("server"):
            self.columns = {side: Column.fetch(corpus, side) for side in SIDES}
            self.pairs = np.concatenate([corpus.store.pairs(rows) for rows in corpus.row_batches("pair")])
        else:
            self.columns = {side: Column.open(corpus.folder / STORE, side) for side in SIDES}
            self.pairs = map_array(corpus.folder / STORE, "pairs")

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Post and comment rows, in an order that gives this corpus again: those that give replies, and the others.

        They are the pairs, and the repeats of pairs under other ids, which only the lists of partners still hold.
        """
        pairs, own = self.pairs, self.corpus.searchable["pair"]
        posts, comments = (self.columns[side].partners for side in SIDES)
        if len(posts.values) == len(comments.values) == len(pairs) and not self.corpus.facts.get("server"):
            return pairs[:own], pairs[own:]
        keys = np.union1d(posts.owners << 32 | posts.values, comments.values.astype(np.int64) << 32 | comments.owners)
        keys = np.setdiff1d(keys, pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1], assume_unique=True)
        repeats = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)
        repeats = repeats[np.argsort(repeats[:, 1], kind="stable")]
        # Rows are numbered as they come, so a repeat stood before the first pair with a later row than its new one.
        offered = repeats[:, 1] < self.corpus.searchable["comment"]
        places = np.where(offered, own, len(pairs))
        for rows, paired in zip(repeats.T, pairs.T, strict=True):
            before = np.searchsorted(np.maximum.accumulate(paired), rows)
            places = np.where(np.isin(rows, paired), places, np.minimum(places, before))
        others = np.insert(pairs[own:], np.maximum(places[~offered] - own, 0), repeats[~offered], axis=0)
        return np.insert(pairs[:own], places[offered], repeats[offered], axis=0), others
