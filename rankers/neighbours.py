"""Finding the nearest of many unit vectors: exactly while that is fast, and through Faiss above that."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from indexer.corpus import ROWS_A_BATCH
from stc_core.parts import map_array, save_arrays
from stc_core.progress import progress
from stc_core.threads import map_threads

_QUERIES_A_TASK = 16
_PROBED_LISTS = 96
Embed = Callable[[np.ndarray], np.ndarray]  # ids -> unit vectors


def _scale(dimensions: int) -> float:
    """A byte spans five standard deviations of a random unit vector's component, either way."""
    return 127 * dimensions**0.5 / 5


def to_bytes(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * _scale(vectors.shape[1])).clip(-127, 127).astype(np.int8)


def from_bytes(codes: np.ndarray) -> np.ndarray:
    return codes * np.float32(1 / _scale(codes.shape[1]))


def save_vectors(path: Path, ids: np.ndarray, embed: Embed) -> None:
    """One byte a dimension, written a batch at a time."""
    codes = np.lib.format.open_memmap(path, "w+", np.int8, (len(ids), embed(ids[:0]).shape[1]))
    with progress("Embedding", len(ids)) as advance:
        for start in range(0, len(ids), ROWS_A_BATCH):
            batch = ids[start : start + ROWS_A_BATCH]
            codes[start : start + len(batch)] = to_bytes(embed(batch))
            advance(len(batch))
    codes.flush()


def build_neighbours(folder: Path, ids: np.ndarray, embed: Embed, exact_limit: int) -> str:
    """Return the kind of search that was built."""
    save_arrays(folder, {"neighbour_ids": ids})
    if len(ids) <= max(exact_limit, 1000):  # fewer could not train the lists
        save_vectors(folder / "neighbour_vectors.npy", ids, embed)
        return "exact"
    import faiss

    lists = int(len(ids) ** 0.5 / 2)
    sample = embed(ids[:: max(1, len(ids) // (50 * lists))])
    index = faiss.index_factory(sample.shape[1], f"IVF{lists},SQ4", faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    with progress("Embedding", len(ids)) as advance:
        for start in range(0, len(ids), ROWS_A_BATCH):
            index.add(batch := embed(ids[start : start + ROWS_A_BATCH]))
            advance(len(batch))
    faiss.write_index(index, str(folder / "neighbours.faiss"))
    return "faiss"


class Neighbours:
    def __init__(self, folder: Path, kind: str) -> None:
        self._ids = map_array(folder, "neighbour_ids")
        self._index: Any = None
        if kind == "exact":
            self._codes = map_array(folder, "neighbour_vectors")
        else:
            import faiss

            self._index = faiss.read_index(str(folder / "neighbours.faiss"))
            self._index.nprobe = _PROBED_LISTS

    def search(self, queries: np.ndarray, k: int) -> list[np.ndarray]:
        """Each query's ids, nearest first and ties by id, without those that are no nearer than chance."""
        k = min(k, len(self._ids))
        if not k:
            return [self._ids[:0] for _ in queries]
        tasks = [queries[start : start + _QUERIES_A_TASK] for start in range(0, len(queries), _QUERIES_A_TASK)]
        floor = 2.5 / queries.shape[1] ** 0.5
        found = []
        for batch in map_threads(lambda task: self._nearest(task, k), tasks):
            for places, cosines in batch:
                order = np.lexsort((places, -cosines))[:k]
                found.append(self._ids[places[order[cosines[order] > floor]]])
        return found

    def _nearest(self, queries: np.ndarray, k: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if self._index is not None:
            # One at a time: in a batch Faiss rounds differently.
            answers = (self._index.search(query[None], k) for query in queries)
            return [(places[0], cosines[0]) for cosines, places in answers]
        found = []
        for products in _products(to_bytes(queries), self._codes):
            places = np.flatnonzero(products >= max(np.partition(products, -k)[-k], 1))
            found.append((places, products[places] / _scale(queries.shape[1]) ** 2))
        return found


@numba.njit(cache=True, nogil=True)
def _products(queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
    products = np.empty((len(queries), len(codes)), np.int32)
    wide = queries.astype(np.int16)
    for row in range(len(codes)):
        code = codes[row]
        for q in range(len(wide)):
            query, total = wide[q], np.int32(0)
            for d in range(len(code)):
                total = np.int32(total + np.int32(query[d]) * np.int32(code[d]))
            products[q, row] = total
    return products
