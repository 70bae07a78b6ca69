"""The pair store on local disk, memory-mapped."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.hashing import Numbering, hashes
from indexer.strings import Strings
from stc_core.parts import map_array, save_arrays
from stc_core.protocols import MAX_PARTNERS, Side
from stc_core.ragged import Ragged

SIDES: tuple[Side, Side] = ("post", "comment")


def save_ragged(folder: Path, name: str, ragged: Ragged) -> None:
    save_arrays(folder, {f"{name}.values": ragged.values, f"{name}.offsets": ragged.offsets})


def map_ragged(folder: Path, name: str) -> Ragged:
    return Ragged(map_array(folder, f"{name}.values"), map_array(folder, f"{name}.offsets"))


class LocalStore:
    """Implements Store."""

    def __init__(self, folder: Path) -> None:
        self._texts = {side: Strings.open(folder, f"{side}.texts") for side in SIDES}
        self._ids = {side: Strings.open(folder, f"{side}.ids") for side in SIDES}
        self._rows_by_id = {side: Numbering.open(folder, f"{side}.ids") for side in SIDES}
        self._terms = {side: map_ragged(folder, f"{side}.terms") for side in SIDES}
        self._partners = {side: map_ragged(folder, f"{side}.partners") for side in SIDES}
        self._pairs = map_array(folder, "pairs")

    def texts(self, side: Side, rows: np.ndarray) -> list[str]:
        return self._texts[side].take(rows)

    def ids(self, side: Side, rows: np.ndarray) -> list[str]:
        return self._ids[side].take(rows)

    def terms(self, side: Side, rows: np.ndarray) -> Ragged:
        return self._terms[side].take(rows)

    def partners(self, side: Side, rows: np.ndarray) -> Ragged:
        return self._partners[side].take(rows, MAX_PARTNERS)

    def pairs(self, rows: np.ndarray) -> np.ndarray:
        return self._pairs[np.asarray(rows, np.int64)]

    def find(self, side: Side, ids: Sequence[str]) -> np.ndarray:
        return self._rows_by_id[side].find(hashes(Strings.of(ids)))
