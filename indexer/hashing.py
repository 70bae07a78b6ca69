"""Numbering strings by their 64-bit hashes, in arrays that can be mapped from disk.

A dict of ten million strings takes gigabytes and seconds to load. Two of ten million strings share a hash with a
chance of three in a million.
"""

from pathlib import Path

import numba
import numpy as np

from indexer.strings import INNER_BREAK, Strings
from stc_core.parts import map_array, save_arrays

MIXER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")


def hashes(strings: Strings) -> np.ndarray:
    """A line break counts as a space, so wrapping a text anew changes neither its id nor its judgments."""
    return _hash_rows(strings.lines.values, strings.lines.offsets)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first ^ (first >> np.uint64(29))) * MIXER + second


class Numbering:
    """Numbers keys from 0 in the order that they first come. An open-addressing table, at most half full."""

    def __init__(self, keys: np.ndarray | None = None, slots: np.ndarray | None = None) -> None:
        self._keys = np.empty(0, np.uint64) if keys is None else keys
        self._slots = np.full(1, -1, np.int32) if slots is None else slots
        self._count = len(self._keys)

    @classmethod
    def open(cls, folder: Path, name: str) -> "Numbering":
        return cls(map_array(folder, f"{name}.keys"), map_array(folder, f"{name}.slots"))

    def save(self, folder: Path, name: str) -> None:
        save_arrays(folder, {f"{name}.keys": self._keys[: self._count], f"{name}.slots": self._slots})

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self._count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or -1."""
        return _find(keys, self._keys, self._slots)

    def add(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's number, and whether this is the first time that it comes."""
        numbers, new = np.empty(len(keys), np.int32), np.zeros(len(keys), np.bool_)
        done = 0
        while done < len(keys):
            if self._count == len(self._keys):
                self._grow()
            added, self._count = _add(keys[done:], self._keys, self._slots, self._count, numbers[done:], new[done:])
            done += added
        return numbers, new

    def _grow(self) -> None:
        known, capacity = self._keys, max(1024, 2 * self._count)
        self._keys, self._slots = np.empty(capacity, np.uint64), np.full(2 * capacity, -1, np.int32)
        self._count = 0
        self.add(known)


@numba.njit(cache=True, nogil=True)
def _hash_rows(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    result = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(result)):
        state = MIXER
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            state = (state ^ np.uint64(_SPACE if values[at] == INNER_BREAK else values[at])) * MIXER
            state ^= state >> np.uint64(32)
        result[row] = state
    return result


@numba.njit(cache=True, nogil=True, inline="always")
def _slot(key: np.uint64, keys: np.ndarray, slots: np.ndarray) -> int:
    """The slot that holds the key, or the free one where it belongs."""
    mask = len(slots) - 1
    slot = np.int64(key >> np.uint64(1)) & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True)
def _find(wanted: np.ndarray, keys: np.ndarray, slots: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(wanted), np.int32)
    for at in range(len(wanted)):
        numbers[at] = slots[_slot(wanted[at], keys, slots)]
    return numbers


@numba.njit(cache=True, nogil=True)
def _add(
    wanted: np.ndarray, keys: np.ndarray, slots: np.ndarray, count: int, numbers: np.ndarray, new: np.ndarray
) -> tuple[int, int]:
    for at in range(len(wanted)):
        slot = _slot(wanted[at], keys, slots)
        if slots[slot] < 0:
            if count == len(keys):
                return at, count
            keys[count], slots[slot], new[at] = wanted[at], count, True
            count += 1
        numbers[at] = slots[slot]
    return len(wanted), count
