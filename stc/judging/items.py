"""What an assessor is asked, and what they may answer."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from stc.evaluation.items import one_line
from stc.llm.rubric import Mode
from stc_core.errors import StcError

MAX_NAME = 64


def item_key(*identity: object) -> str:
    """Gives nothing away, and opens with a letter so that no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Item:
    """One question for an assessor: a reply to grade, or two to choose between."""

    key: str
    topic: str
    context: tuple[str, ...]
    replies: tuple[str, ...]  # in the order shown
    names: tuple[str, ...] = ()  # graded: what run files call this reply, and so what qrels must
    systems: tuple[str, ...] = ()  # pairwise: the system and its baseline
    swapped: bool = False  # pairwise: the baseline's reply is shown first

    @property
    def mode(self) -> Mode:
        return "graded" if len(self.replies) == 1 else "pairwise"

    @property
    def needs_judging(self) -> bool:
        """Nobody is asked to choose between two equal replies."""
        return len(set(self.replies)) == len(self.replies)


def shuffled(items: Iterable[Item]) -> list[Item]:
    """In the order of their hashes. A post's graded replies stay together, so that it is read once."""
    return sorted(items, key=lambda item: (item_key(item.topic) if item.mode == "graded" else "", item.key))


def assessor_name(name: str) -> str:
    name = one_line(unicodedata.normalize("NFKC", name))
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise StcError(f"an assessor's name has 1 to {MAX_NAME} printable characters; give another")
    return name
