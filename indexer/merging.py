"""Merging corpora into one store of posts, comments and pairs, many to many."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from indexer.hashing import Numbering, combined, hashes
from indexer.pairs import PairBatch
from indexer.store import SIDES, save_ragged
from indexer.strings import Strings, StringsWriter
from stc_core.parts import save_arrays
from stc_core.progress import log
from stc_core.protocols import Side
from stc_core.ragged import Ragged, offsets_of


class _Column:
    """An array that grows by doubling."""

    def __init__(self, dtype: type) -> None:
        self._buffer: np.ndarray = np.empty(0, dtype)
        self.values = self._buffer

    def extend(self, values: np.ndarray) -> None:
        start, stop = len(self.values), len(self.values) + len(values)
        if stop > len(self._buffer):
            self._buffer = np.empty(2 * stop, self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:stop] = values
        self.values = self._buffer[:stop]


class _SideWriter:
    """The posts or the comments: a row to an id. Texts go straight to disk; only their hashes stay in memory."""

    def __init__(self, folder: Path, side: Side) -> None:
        self._folder, self._side = folder, side
        self._texts, self._ids = StringsWriter(folder, f"{side}.texts"), StringsWriter(folder, f"{side}.ids")
        self.rows_by_id = Numbering()
        self._distinct_texts = Numbering()
        self._first_row = _Column(np.int32)  # of each distinct text
        self._text_hash = _Column(np.uint64)  # of each row
        self.clashes = 0
        self._first_clash = ""

    def resume(self, id_hashes: np.ndarray, text_hashes: np.ndarray) -> None:
        """Go on from a store with these rows. Only the rows after them are written."""
        self.rows_by_id.add(id_hashes)
        self._first_row.extend(np.flatnonzero(self._distinct_texts.add(text_hashes)[1]))
        self._text_hash.extend(text_hashes)

    def add(self, texts: list[str], ids: list[str] | None, source: str) -> tuple[np.ndarray, np.ndarray]:
        """Each text's row, and its hash."""
        strings = Strings.of(texts)
        keys = hashes(strings)
        numbers, unseen = self._distinct_texts.add(keys)
        if ids is None:
            # An id made from the text stays the same when the corpus is reordered or extended.
            made = [f"{self._side[0]}{key:016x}" for key in keys[unseen].tolist()]
            self._first_row.extend(self._add_rows(list(compress(texts, unseen)), keys[unseen], made, source))
            return self._first_row.values[numbers], keys
        rows = self._add_rows(texts, keys, ids, source, strings)
        self._first_row.extend(rows[unseen])
        return rows, keys

    def _add_rows(
        self, texts: list[str], keys: np.ndarray, ids: Sequence[str], source: str, strings: Strings | None = None
    ) -> np.ndarray:
        id_strings = Strings.of(ids)
        rows, new = self.rows_by_id.add(hashes(id_strings))
        self._texts.append(strings or Strings.of(texts), new)
        self._ids.append(id_strings, new)
        self._text_hash.extend(keys[new])
        clashing = np.flatnonzero(self._text_hash.values[rows] != keys).tolist()
        if clashing:
            self._first_clash = self._first_clash or f"{ids[clashing[0]]} in {source}"
            before = len(self.rows_by_id)
            renamed = [f"{ids[at]}~{int(keys[at]) >> 32:08x}" for at in clashing]
            rows[clashing] = self._add_rows([texts[at] for at in clashing], keys[clashing], renamed, source)
            self.clashes += len(self.rows_by_id) - before
        return rows

    def finish(self) -> None:
        self._texts.finish()
        self._ids.finish()
        if self.clashes:
            log.warning(
                f"{self.clashes:,} {self._side} ids clash with an earlier text's (first: {self._first_clash}). "
                "The earlier text keeps the id; the later is kept as id~suffix."
            )


class StoreWriter:
    """Takes batches of pairs, and writes all of the store but its terms."""

    def __init__(self, folder: Path, dialogue_folder: Path) -> None:
        self._folder, self._dialogue_folder = folder, dialogue_folder
        self.sides = {side: _SideWriter(folder, side) for side in SIDES}
        self._distinct_pairs, self._distinct_dialogues = Numbering(), Numbering()
        self._pairs = [np.empty((0, 2), np.int32)]
        self._links = [np.empty((0, 2), np.int32)]  # pairs of ids: a repeated pair's comment still knows its post
        self._turns = StringsWriter(dialogue_folder, "turns")
        self._dialogue_lengths: list[int] = []
        self._read = self._empty = 0

    def add(self, batch: PairBatch) -> None:
        posts, comments = list(map(str.strip, batch.posts)), list(map(str.strip, batch.comments))
        post_ids, comment_ids = batch.post_ids, batch.comment_ids
        self._read += len(posts)
        if not (all(posts) and all(comments)):
            keep = [bool(post and comment) for post, comment in zip(posts, comments, strict=True)]
            self._empty += keep.count(False)
            posts, comments = list(compress(posts, keep)), list(compress(comments, keep))
            post_ids = post_ids and list(compress(post_ids, keep))
            comment_ids = comment_ids and list(compress(comment_ids, keep))
        post_rows, post_keys = self.sides["post"].add(posts, post_ids, batch.source)
        comment_rows, comment_keys = self.sides["comment"].add(comments, comment_ids, batch.source)
        pairs = np.stack([post_rows, comment_rows], axis=1)
        self._pairs.append(pairs[self._distinct_pairs.add(combined(post_keys, comment_keys))[1]])
        self._links.append(pairs)
        self._add_dialogues(batch.dialogues)

    def _add_dialogues(self, dialogues: list[list[str]]) -> None:
        dialogues = [[turn.strip() for turn in turns if turn.strip()] for turns in dialogues]
        dialogues = [turns for turns in dialogues if len(turns) > 1]
        _, new = self._distinct_dialogues.add(hashes(Strings.of(["\0".join(turns) for turns in dialogues])))
        dialogues = list(compress(dialogues, new))
        if dialogues:
            self._turns.append(Strings.of([turn for turns in dialogues for turn in turns]))
            self._dialogue_lengths += map(len, dialogues)

    def counts(self) -> dict[str, int]:
        rows = {side: len(writer.rows_by_id) for side, writer in self.sides.items()}
        return {**rows, "pair": len(self._distinct_pairs), "dialogue": len(self._dialogue_lengths)}  # type: ignore[dict-item]

    def dropped(self) -> dict[str, int]:
        return {
            "empty_pairs": self._empty,
            "repeated_pairs": self._read - self._empty - len(self._distinct_pairs),
            "clashing_ids": sum(writer.clashes for writer in self.sides.values()),
        }

    def links(self) -> np.ndarray:
        return np.concatenate(self._links)

    def finish_texts(self) -> None:
        for writer in self.sides.values():
            writer.finish()
        self._turns.finish()
        save_arrays(self._dialogue_folder, {"dialogues": offsets_of(self._dialogue_lengths)})

    def finish(self) -> None:
        self.finish_texts()
        for side, writer in self.sides.items():
            writer.rows_by_id.save(self._folder, f"{side}.ids")
        save_links(self._folder, np.concatenate(self._pairs), self.links(), self.counts())


def save_links(folder: Path, pairs: np.ndarray, links: np.ndarray, counts: Mapping[Any, int]) -> None:
    save_arrays(folder, {"pairs": pairs})
    for column, side in enumerate(SIDES):
        partners = _grouped(links[:, column].astype(np.int64), links[:, 1 - column], counts[side])
        save_ragged(folder, f"{side}.partners", partners)


def _grouped(owners: np.ndarray, values: np.ndarray, count: int) -> Ragged:
    """Each owner's distinct values, ascending."""
    links = np.sort(owners << 32 | values)
    links = links[np.diff(links, prepend=-1) != 0]
    return Ragged(links.astype(np.int32), offsets_of(np.bincount(links >> 32, minlength=count)))
