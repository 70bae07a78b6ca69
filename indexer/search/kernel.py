"""Exact top-k BM25, a block of documents at a time (MaxScore over the runs in postings.py).

The threshold comes from a histogram of the scores so far, which costs far less than keeping a heap up to date; the
heap sees only the few that are left at the end. Inner loops avoid branches, and use unsigned indices, which spares
numba's check for negative ones.
"""

import numba
import numpy as np
from numpy import float32, uint32, uint64

from indexer.search.postings import BLOCK, BLOCK_BITS

SLACK = float32(1.0002)  # bounds are summed in another order than scores; rounding must not drop a hit
PROBE_COST = uint64(12)  # a binary search, in postings scanned
SKIPPED_SHARE = float32(0.3)  # of the threshold: skipping all that is allowed leaves too many candidates
TINY = float32(1e-37)
ONE, HALF, LOW_HALF = uint64(1), uint64(32), uint64(0xFFFFFFFF)
BIN_SHIFT = uint64(16)  # positive floats sort as their bits do: the top 16 give 128 bins an octave

_step = numba.njit(cache=True, nogil=True, inline="always")


@_step
def _gather(
    starts: np.ndarray,
    stops: np.ndarray,
    factors: np.ndarray,
    leading: int,
    needed: float32,
    places: np.ndarray,
    impacts: np.ndarray,
    sums: np.ndarray,
    candidates: np.ndarray,
    partials: np.ndarray,
) -> uint64:
    """Sum the leading runs, and list the documents that reach `needed`."""
    for term in range(leading - 1):
        factor = factors[term]
        for at in range(starts[term], stops[term]):
            sums[places[at]] += factor * impacts[at]
    count = uint64(0)
    for term in range(leading - 1, -1, -1):
        factor = factors[term] if term == leading - 1 else float32(0)  # the longest run is read only once
        for at in range(starts[term], stops[term]):
            place = places[at]
            partial = sums[place] + factor * impacts[at]
            sums[place] = 0
            candidates[count], partials[count] = place, partial
            count += uint64(partial >= needed)
    return count


@_step
def _refine(
    start: uint64,
    stop: uint64,
    factor: float32,
    needed: float32,
    places: np.ndarray,
    impacts: np.ndarray,
    sums: np.ndarray,
    candidates: np.ndarray,
    partials: np.ndarray,
    count: uint64,
) -> uint64:
    """Add one more run to the candidates alone, and keep those that reach `needed`."""
    if count * PROBE_COST < stop - start:
        for each in range(count):
            at, length, place = start, stop - start, candidates[each]
            while length > ONE:
                half = length >> ONE
                at += half * uint64(places[at + half] <= place)
                length -= half
            partials[each] += factor * impacts[at] * float32(places[at] == place)
    else:
        for posting in range(start, stop):
            sums[places[posting]] = impacts[posting]
        for each in range(count):
            partials[each] += factor * sums[candidates[each]]
        for posting in range(start, stop):
            sums[places[posting]] = 0
    kept = uint64(0)
    for each in range(count):
        candidates[kept], partials[kept] = candidates[each], partials[each]
        kept += uint64(partials[each] >= needed)
    return kept


@numba.njit(cache=True, nogil=True)
def _settle(pending: np.ndarray, level: uint64, rows: np.ndarray, heap: np.ndarray) -> None:
    """Move the pending documents that are still high enough into a min-heap of keys."""
    kept, size = uint64(0), uint64(len(heap))
    for key in pending:
        pending[kept] = key
        kept += uint64(key >> (HALF + BIN_SHIFT) >= level)
    for each in range(kept):
        pending[each] = (pending[each] | LOW_HALF) - uint64(rows[pending[each] & LOW_HALF])
    for key in pending[:kept]:
        if key > heap[0]:
            at, child = uint64(0), ONE
            while child < size:
                child += uint64(heap[min(child + ONE, size - ONE)] < heap[child])
                if heap[child] >= key:
                    break
                heap[at] = heap[child]
                at, child = child, child + child + ONE
            heap[at] = key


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
    sums, histogram = np.zeros(BLOCK, float32), np.zeros(1 << 15, uint32)  # all zero between uses
    candidates, partials = np.empty(BLOCK + 1, np.uint16), np.empty(BLOCK + 1, float32)
    pending = np.empty(2 * BLOCK + 1, uint64)
    cursors, starts, stops = np.empty(len(terms), uint64), np.empty(len(terms), uint64), np.empty(len(terms), uint64)
    factors, bounds = np.empty(len(terms), float32), np.empty(len(terms) + 1, float32)

    for query in range(len(found)):
        first, last = uint64(offsets[query]), uint64(offsets[query + 1])
        for term in range(first, last):
            cursors[term] = first_runs[terms[term]]
        threshold = TINY  # the lower edge of bin `level`; `above` documents have reached it
        level = above = waiting = highest = uint64(0)
        lowest = uint64(len(histogram))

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
            if bounds[0] < threshold:
                continue

            # A document with none of the leading terms cannot reach the threshold.
            leading = 1
            while leading < present and bounds[leading] >= threshold * SKIPPED_SHARE:
                leading += 1
            needed = max(threshold / SLACK - bounds[leading], TINY)
            count = _gather(starts, stops, factors, leading, needed, places, impacts, sums, candidates, partials)
            for term in range(leading, present):
                start, stop, needed = starts[term], stops[term], threshold / SLACK - bounds[term + 1]
                count = _refine(start, stop, factors[term], needed, places, impacts, sums, candidates, partials, count)

            for each in range(count):
                bits, counts = uint64(float32(partials[each]).view(uint32)), uint64(partials[each] >= threshold)
                pending[waiting] = bits << HALF | uint64((block << BLOCK_BITS) + candidates[each])
                histogram[bits >> BIN_SHIFT] += counts
                waiting, above = waiting + counts, above + counts
                lowest, highest = min(lowest, bits >> BIN_SHIFT), max(highest, bits >> BIN_SHIFT)
            if above >= uint64(k):
                level = max(level, lowest)
                while above - histogram[level] >= uint64(k):
                    above -= histogram[level]
                    level += ONE
                threshold = uint32(level << BIN_SHIFT).view(float32)
            if waiting > BLOCK:
                _settle(pending[:waiting], level, rows, found[query])
                waiting = uint64(0)

        _settle(pending[:waiting], level, rows, found[query])
        histogram[lowest : highest + ONE] = 0
    return found
