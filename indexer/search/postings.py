"""The layout of one field's postings, and how it is built.

Documents are numbered from the shortest to the longest and cut into blocks. A term's postings within one block are a
run, which knows its best impact. Long documents hold most of the postings and have low impacts, so the kernel meets
the high scores first and can then skip most runs of common terms.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np

from stc_core.parts import map_array, save_arrays
from stc_core.protocols import K1, B
from stc_core.ragged import offsets_of

BLOCK_BITS = 15
BLOCK = 1 << BLOCK_BITS
RUN = np.dtype([("start", np.int64), ("block", np.int32), ("best", np.float32)])


class Postings(NamedTuple):
    first_runs: np.ndarray  # int64 a term, and one more
    runs: np.ndarray  # RUN, by term and then block, and one more
    places: np.ndarray  # uint16 a posting: its document's place in the block
    impacts: np.ndarray  # float32 a posting: tf / (tf + k1 (1 - b + b dl / avgdl))
    rows: np.ndarray  # int32 a document: its row in the store

    @classmethod
    def open(cls, folder: Path, field: str) -> "Postings":
        return cls(*(map_array(folder, f"{field}.{name}") for name in cls._fields))

    def save(self, folder: Path, field: str) -> None:
        save_arrays(folder, {f"{field}.{name}": array for name, array in self._asdict().items()})


@dataclass(frozen=True, eq=False)
class Documents:
    """Row i is made of `terms[starts[i, j]:stops[i, j]]` for each j, so that a pair needs no copy of its texts."""

    terms: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


@dataclass(frozen=True, eq=False)
class Statistics:
    """As in Lucene, a document without any term is not counted."""

    df: np.ndarray
    documents: int
    average_length: float


def idf(df: np.ndarray, documents: int) -> np.ndarray:
    return np.log1p((documents - df + 0.5) / (df + 0.5)).astype(np.float32)


def invert(documents: Documents, vocabulary_size: int, k1: float = K1, b: float = B) -> tuple[Postings, Statistics]:
    lengths = (documents.stops - documents.starts).sum(axis=1)
    # Sixteen bits make NumPy use a radix sort; the order only matters for speed.
    rows = np.argsort(np.minimum(lengths, 0xFFFF).astype(np.uint16), kind="stable").astype(np.int32)
    rows = rows[len(rows) - np.count_nonzero(lengths) :]
    average_length = float(lengths.sum() / max(len(rows), 1))
    norms = (k1 * (1 - b + b * lengths[rows] / average_length)).astype(np.float32)
    in_order = documents.terms, documents.starts.take(rows, axis=0), documents.stops.take(rows, axis=0)

    state = np.zeros((vocabulary_size, 4), np.int64)
    _count(*in_order, state)
    df = state[:, _POSTING].astype(np.int32)
    first_postings, first_runs = offsets_of(df), offsets_of(state[:, _RUN])
    state[:, _POSTING], state[:, _RUN], state[:, _LAST_DOCUMENT] = first_postings[:-1], first_runs[:-1], 0

    total = first_postings[-1]
    runs, places, impacts = np.zeros(first_runs[-1] + 1, RUN), np.empty(total, np.uint16), np.ones(total, np.float32)
    runs[-1]["start"] = total
    _fill(*in_order, state, runs, places, impacts)
    _weigh(runs, places, impacts, norms)
    return Postings(first_runs, runs, places, impacts, rows), Statistics(df, len(rows), average_length)


# A term's counters share a cache line. Documents are counted from BLOCK there, so that 0 is in no block.
_LAST_DOCUMENT, _POSTING, _RUN = range(3)


@numba.njit(cache=True, nogil=True)
def _count(terms: np.ndarray, starts: np.ndarray, stops: np.ndarray, state: np.ndarray) -> None:
    for document in range(len(starts)):
        mark = document + BLOCK
        for piece in range(starts.shape[1]):
            for at in range(np.uint64(starts[document, piece]), np.uint64(stops[document, piece])):
                term = np.uint32(terms[at])
                last = state[term, _LAST_DOCUMENT]
                state[term, _POSTING] += last != mark
                state[term, _RUN] += last >> BLOCK_BITS != mark >> BLOCK_BITS
                state[term, _LAST_DOCUMENT] = mark


@numba.njit(cache=True, nogil=True)
def _fill(
    terms: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    state: np.ndarray,
    runs: np.ndarray,
    places: np.ndarray,
    frequencies: np.ndarray,
) -> None:
    """`frequencies` start at 1, which spares most postings a second cache miss."""
    for document in range(len(starts)):
        mark = document + BLOCK
        for piece in range(starts.shape[1]):
            for at in range(np.uint64(starts[document, piece]), np.uint64(stops[document, piece])):
                term = np.uint32(terms[at])
                last, posting = state[term, _LAST_DOCUMENT], state[term, _POSTING]
                if last == mark:
                    frequencies[posting - 1] += 1
                    continue
                if last >> BLOCK_BITS != mark >> BLOCK_BITS:
                    run = runs[state[term, _RUN]]
                    run["start"], run["block"] = posting, document >> BLOCK_BITS
                    state[term, _RUN] += 1
                places[np.uint64(posting)] = document & (BLOCK - 1)
                state[term, _LAST_DOCUMENT], state[term, _POSTING] = mark, posting + 1


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _weigh(runs: np.ndarray, places: np.ndarray, impacts: np.ndarray, norms: np.ndarray) -> None:
    """Turn term frequencies into impacts, in place."""
    for run in range(len(runs) - 1):
        base, best = runs[run]["block"] << BLOCK_BITS, np.float32(0)
        for at in range(runs[run]["start"], runs[run + 1]["start"]):
            impacts[at] /= impacts[at] + norms[base + places[at]]
            best = max(best, impacts[at])
        runs[run]["best"] = best
