"""Exact top-k BM25, a block of documents at a time (MaxScore over the runs in postings.py).

Indices are unsigned in the inner loops, which spares numba's check for negative ones.
"""

import numba
import numpy as np
from numpy import float32, uint32, uint64

from indexer.search.postings import BLOCK, BLOCK_BITS

SLACK = float32(1.0002)  # bounds are summed in another order than scores; rounding must not drop a hit
PROBE_COST = 12  # a binary search, in postings scanned
SKIPPED_SHARE = float32(0.8)  # of the threshold: skipping all that is allowed leaves too many candidates
ONE = uint64(1)
LOW_BITS = uint64(0xFFFFFFFF)


@numba.njit(cache=True, nogil=True, inline="always")
def _replace_least(heap: np.ndarray, size: uint64, key: uint64) -> None:
    """Sift down in a min-heap that starts at index 1."""
    at, child = ONE, uint64(2)
    while child <= size:
        child += uint64((heap[child + ONE] < heap[child]) & (child < size))
        if heap[child] >= key:
            break
        heap[at] = heap[child]
        at, child = child, child + child
    heap[at] = key


@numba.njit(cache=True, nogil=True, inline="always")
def _probe(places: np.ndarray, start: uint64, stop: uint64, place: int) -> uint64:
    """The last posting of a run at or before a place, or its first; without branches."""
    length = stop - start
    while length > ONE:
        half = length >> ONE
        start += half * uint64(places[start + half] <= place)
        length -= half
    return start


@numba.njit(cache=True, nogil=True, error_model="numpy")
def top_k(
    terms: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    first_runs: np.ndarray,
    runs: np.ndarray,
    places: np.ndarray,
    impacts: np.ndarray,
    rows: np.ndarray,
    k: int,
) -> np.ndarray:
    """Each query's best k as keys, in no order, padded with 0: a score's bits, then its row's complement.

    A query's terms come rarest first. Every score is summed in that order, so equal documents tie exactly.
    """
    found = np.zeros((len(offsets) - 1, k), uint64)
    sums = np.zeros(BLOCK, float32)  # all zero between uses
    candidates, partials = np.empty(BLOCK + 1, np.uint16), np.empty(BLOCK + 1, float32)
    heap = np.empty(k + 2, uint64)
    cursors, starts, stops = np.empty(len(terms), uint64), np.empty(len(terms), uint64), np.empty(len(terms), uint64)
    factors, bounds = np.empty(len(terms), float32), np.empty(len(terms) + 1, float32)

    for query in range(len(found)):
        first, last = uint64(offsets[query]), uint64(offsets[query + 1])
        for term in range(first, last):
            cursors[term] = first_runs[terms[term]]
        heap[:] = 0
        threshold = float32(0)

        for block in range((len(rows) + BLOCK - 1) >> BLOCK_BITS):
            # The terms that occur here, and the most that each, with all after it, can add.
            present = 0
            for term in range(first, last):
                run = cursors[term]
                here = (run < uint64(first_runs[terms[term] + 1])) & (runs[run]["block"] == block)
                cursors[term] = run + uint64(here)
                starts[present], stops[present] = runs[run]["start"], runs[run + uint64(here)]["start"]
                factors[present], bounds[present] = weights[term], weights[term] * runs[run]["best"] * SLACK
                present += here
            bounds[present] = 0
            for term in range(present - 1, -1, -1):
                bounds[term] += bounds[term + 1]
            if present == 0 or bounds[0] < threshold:
                continue

            # A document with none of the leading terms cannot reach the threshold.
            leading = 0
            while leading < present and bounds[leading] >= threshold * SKIPPED_SHARE:
                factor = factors[leading]
                for at in range(starts[leading], stops[leading]):
                    sums[places[at]] += factor * impacts[at]
                leading += 1
            count = uint64(0)
            needed = max(threshold / SLACK - bounds[leading], float32(1e-37))
            for term in range(leading):
                for at in range(starts[term], stops[term]):
                    place = places[at]
                    partial = sums[place]
                    sums[place] = 0
                    if partial >= needed:
                        candidates[count], partials[count] = place, partial
                        count += ONE

            for term in range(leading, present):
                factor, start, stop = factors[term], starts[term], stops[term]
                if count * uint64(PROBE_COST) < stop - start:
                    for each in range(count):
                        at = _probe(places, start, stop, candidates[each])
                        partials[each] += factor * impacts[at] * float32(places[at] == candidates[each])
                else:
                    for at in range(start, stop):
                        sums[places[at]] = impacts[at]
                    for each in range(count):
                        partials[each] += factor * sums[candidates[each]]
                    for at in range(start, stop):
                        sums[places[at]] = 0
                needed, kept = threshold / SLACK - bounds[term + 1], uint64(0)
                for each in range(count):
                    candidates[kept], partials[kept] = candidates[each], partials[each]
                    kept += uint64(partials[each] >= needed)
                count = kept

            for each in range(count):
                if partials[each] >= threshold:
                    row = rows[(block << BLOCK_BITS) + candidates[each]]
                    key = uint64(float32(partials[each]).view(uint32)) << uint64(32) | LOW_BITS - uint64(row)
                    if key > heap[1]:
                        _replace_least(heap, uint64(k), key)
                        threshold = uint32(heap[1] >> uint64(32)).view(float32)

        for rank in range(k):
            found[query, rank] = heap[rank + 1]
    return found
