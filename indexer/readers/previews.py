"""What was taken for post and comment, for the user to check."""

from dataclasses import dataclass
from itertools import islice

from indexer.pairs import PairBatch

PAIRS_SHOWN = 3
_WIDTH = 60


@dataclass(frozen=True)
class Preview:
    source: str
    reading: str
    pairs: list[tuple[str, str]]

    @classmethod
    def of(cls, batch: PairBatch) -> "Preview":
        whole = filter(all, zip(batch.posts, batch.comments, strict=True))
        return cls(batch.source, batch.reading, list(islice(whole, PAIRS_SHOWN)))

    def __str__(self) -> str:
        pairs = [f"  {_short(post)} → {_short(comment)}" for post, comment in self.pairs]
        return "\n".join([f"{self.source}: {self.reading}", *pairs])


def _short(text: str) -> str:
    shown = "".join(character if character.isprintable() else " " for character in text[:_WIDTH])
    return f"{shown}…" if text[_WIDTH:] else shown
