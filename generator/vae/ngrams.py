"""Which runs of four tokens people have written. A small model's slips are mostly runs that nobody has."""

from dataclasses import dataclass

import numpy as np

from generator.vae.batches import as_target, preceded
from generator.vocabulary import START
from stc_core.ragged import Ragged

LENGTH = 4
BITS_A_PHRASE = 16  # about one unseen phrase in twenty then passes for seen
MAX_BITS = 2**31
ROWS_A_BATCH = 100_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _hashes(texts: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Of each phrase, a text's start and end counting as tokens, and the text that it is in."""
    texts = preceded(as_target(texts), START)
    owners = texts.owners
    starts = (
        np.flatnonzero(owners[: len(owners) - LENGTH + 1] == owners[LENGTH - 1 :])
        if len(owners) >= LENGTH
        else owners[:0]
    )
    hashes = np.zeros(len(starts), np.uint64)
    for place in range(LENGTH):
        hashes = (hashes + texts.values[starts + place].astype(np.uint64)) * _MIXER
    return (hashes >> np.uint64(32)).astype(np.int64), owners[starts]


@dataclass(frozen=True, eq=False)
class NgramFilter:
    bits: np.ndarray  # uint8

    @classmethod
    def of(cls, texts: Ragged, rows: np.ndarray) -> "NgramFilter":
        bits = np.zeros(min(BITS_A_PHRASE * int(texts.lengths[rows].sum()), MAX_BITS) // 8 + 1, np.uint8)
        for start in range(0, len(rows), ROWS_A_BATCH):
            hashes, _ = _hashes(texts.take(rows[start : start + ROWS_A_BATCH]))
            np.bitwise_or.at(bits, (hashes >> 3) % len(bits), (1 << (hashes & 7)).astype(np.uint8))
        return cls(bits)

    def unseen(self, replies: Ragged, post: Ragged) -> np.ndarray:
        """How many of each reply's phrases stand neither in the training comments nor in the post."""
        hashes, owners = _hashes(replies)
        seen = (self.bits[(hashes >> 3) % len(self.bits)] >> (hashes & 7)) & 1
        return np.bincount(owners[(seen == 0) & ~np.isin(hashes, _hashes(post)[0])], minlength=len(replies))
