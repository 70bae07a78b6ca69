"""Adding and removing pairs. The new build is the one that indexing the resulting pairs would give."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numba
import numpy as np

from indexer import server as servers
from indexer.build import finish_corpus
from indexer.contents import Contents, shown_as
from indexer.corpus import STORE, Corpus, erasure_keys
from indexer.hashing import Numbering, combined, hashes
from indexer.merging import StoreWriter, save_links
from indexer.pairs import PairBatch
from indexer.segmenting import segment_all
from indexer.store import SIDES, save_ragged
from indexer.strings import Strings, StringsWriter, gather
from indexer.vocabulary import NAME as VOCABULARY
from stc_core.errors import StcError
from stc_core.parts import Build, building, save_arrays
from stc_core.protocols import Side
from stc_core.ragged import Ragged, offsets_of
from stc_core.threads import map_threads

Origins = Mapping[Side, np.ndarray]  # for each row of the new corpus, its row in the old one, or -1


class Edit:
    """Until `commit`, rows are the old corpus's, followed by the added ones."""

    def __init__(self, build: Build, corpus: Corpus) -> None:
        self._build, self.corpus, self.contents = build, corpus, Contents(corpus)
        self._scratch = build.folder / "added"
        self._scratch.mkdir()
        self._writer = StoreWriter(self._scratch, self._scratch)
        self._gone = {side: np.empty(0, np.int64) for side in SIDES}
        self._erased: list[str] = []
        self._sources: list[str] = []

    def add(self, batches: Iterable[PairBatch], sources: Sequence[str]) -> dict[str, int]:
        """Returns how many pairs were read, and how many of them were empty."""
        for side, column in self.contents.columns.items():
            self._writer.sides[side].resume(hashes(column.ids), column.text_hashes)
        self._sources, read = list(sources), 0
        for batch in batches:
            self._writer.add(batch)
            read += len(batch.posts)
        return {"read": read, "empty": self._writer.dropped()["empty_pairs"]}

    def remove(self, rows: Mapping[Side, np.ndarray], erased: Sequence[str]) -> None:
        """The pairs that hold these rows go. `erased` are the texts that must then stand in no dialogue either."""
        self._gone, self._erased = dict(rows), list(erased)

    def commit(self, server: servers.ServerOptions | None, prepare: Callable[[Corpus, Origins], None]) -> None:
        folder, corpus = self._build.folder, self.corpus
        (folder / STORE).mkdir()
        self._writer.finish_texts()
        own, others = self.contents.links()
        own = np.concatenate([own, self._writer.links()])
        own, others = (
            part[~(np.isin(part[:, 0], self._gone["post"]) | np.isin(part[:, 1], self._gone["comment"]))]
            for part in (own, others)
        )
        if not len(own):
            raise StcError("That would leave no pair to reply from: delete the workspace, or add others first.")
        links = np.concatenate([own, others])
        added = {side: Strings.open(self._scratch, f"{side}.texts") for side in SIDES}
        keys = [
            np.concatenate([self.contents.columns[side].text_hashes, hashes(added[side])])[rows]
            for side, rows in zip(SIDES, links.T, strict=True)
        ]
        distinct, orders = Numbering().add(combined(*keys))[1], {}
        for column, side in enumerate(SIDES):
            rows = np.ascontiguousarray(links[:, column])
            orders[side] = _renumber(rows, corpus.counts[side] + len(added[side]))
            links[:, column] = rows
        counts: dict[Any, int] = {side: len(orders[side]) for side in SIDES}
        save_links(folder / STORE, links[distinct], links, counts)
        map_threads(lambda side: self._write_strings(side, added[side], orders[side]), SIDES)
        words, dialogues = self._write_terms(added, orders), self._write_dialogues()
        shutil.rmtree(self._scratch)

        offered = {"comment": int(links[: len(own), 1].max()) + 1, "pair": int(distinct[: len(own)].sum())}
        facts: dict[str, Any] = {name: value for name, value in corpus.facts.items() if name != "server"} | {
            "counts": {**counts, "pair": int(distinct.sum()), "dialogue": dialogues},
            "searchable": {"post": counts["post"], **offered},
            "words": words,
            "sources": list(dict.fromkeys([*corpus.facts["sources"], *self._sources])),
        }
        origins = {side: np.where(order < corpus.counts[side], order, -1) for side, order in orders.items()}
        erased = np.union1d(corpus.erased, erasure_keys(self._erased))
        finish_corpus(self._build, facts, erased, server, lambda built: prepare(built, origins))

    def _write_strings(self, side: Side, added: Strings, order: np.ndarray) -> None:
        folder, column = self._build.folder / STORE, self.contents.columns[side]
        _save_strings(folder, f"{side}.texts", _taken(column.texts.lines, added.lines, order))
        ids = _taken(column.ids.lines, Strings.open(self._scratch, f"{side}.ids").lines, order)
        _save_strings(folder, f"{side}.ids", ids, numbered=True)

    def _write_terms(self, added: Mapping[Side, Strings], orders: Origins) -> int:
        """Words are numbered anew, as they come, so one that only removed texts held is gone."""
        vocabulary, numbering = self.corpus.vocabulary, Numbering()
        numbering.add(np.array(vocabulary.numbering.keys))
        new_words, terms = StringsWriter(self._scratch, VOCABULARY), []
        for side in SIDES:
            chunks = [Ragged.of([])]
            for words in segment_all(self.corpus.pipeline, added[side]) if len(added[side]) else ():
                ids, new = numbering.add(hashes(words.strings))
                new_words.append(words.strings, new)
                chunks.append(Ragged(ids, words.offsets))
            terms.append(_taken(self.contents.columns[side].terms, Ragged.concatenate(chunks), orders[side]))
        both = Ragged.concatenate(terms)
        order, posts = _renumber(both.values, len(numbering)), len(orders["post"])
        for side, own in zip(SIDES, (both.span(0, posts), both.span(posts, len(both))), strict=True):
            save_ragged(self._build.folder / STORE, f"{side}.terms", own)
        spelt = _taken(vocabulary.strings.lines, new_words.finish().lines, order)
        _save_strings(self._build.folder, VOCABULARY, spelt, numbered=True)
        return len(order)

    def _write_dialogues(self) -> int:
        """An erased turn cuts its dialogue in two."""
        erased, folder = set(map(shown_as, self._erased)), self._build.folder
        turns, offsets = Strings.open(self._scratch, "turns"), np.load(self._scratch / "dialogues.npy")
        dialogues = [*self.corpus.dialogues(), *map(turns.span, offsets[:-1], offsets[1:])]
        if erased:
            pieces = (groupby(each, lambda turn: shown_as(turn) in erased) for each in dialogues)
            cut = (list(piece) for groups in pieces for gone, piece in groups if not gone)
            dialogues = [piece for piece in cut if len(piece) > 2]
        distinct = list(dict.fromkeys(map(tuple, dialogues)))
        _save_strings(folder, "turns", Strings.of([turn for each in distinct for turn in each]).lines)
        save_arrays(folder, {"dialogues": offsets_of([len(each) for each in distinct])})
        return len(distinct)


@contextmanager
def editing(home: Path, current: Callable[[], Corpus]) -> Iterator[Edit]:
    """`current` opens the corpus once nobody else can change it."""
    with building(home) as build:
        yield Edit(build, current())


def _save_strings(folder: Path, name: str, lines: Ragged, numbered: bool = False) -> None:
    writer = StringsWriter(folder, name)
    writer.append(Strings(lines))
    writer.finish()
    if numbered:
        numbering = Numbering()
        numbering.add(hashes(Strings(lines)))
        numbering.save(folder, name)


def _taken(old: Ragged, new: Ragged, rows: np.ndarray) -> Ragged:
    """Those rows of the two together."""
    both = Ragged.concatenate([old, new])
    return Ragged(gather(both.values, both.offsets, rows), offsets_of(both.lengths[rows]))


@numba.njit(cache=True, nogil=True)
def _renumber(values: np.ndarray, size: int) -> np.ndarray:
    """Number the values in place, from 0 in the order that they first come. Returns what each number stood for."""
    numbers, order, count = np.full(size, -1, np.int32), np.empty(size, np.int64), 0
    for at, value in enumerate(values):
        if numbers[value] < 0:
            numbers[value], order[count] = count, value
            count += 1
        values[at] = numbers[value]
    return order[:count]
