"""Which replies suit an occasion, and which could hurt."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from rankers.hybrid.conversation import sigmoid
from rankers.screens.classifier import margins
from rankers.screens.content import as_shown
from rankers.screens.occasions import GRAVE, MILD, Occasion
from rankers.screens.phrases import compiled, patterns, phrases

COMFORTED = tuple(occasion for occasion in Occasion if Occasion.PROVOCATION < occasion < Occasion.CONCERN)
_OF_SAD_NEWS = {occasion.label for occasion in (*GRAVE, Occasion.SAD_NEWS)}
_FLIPPANT = {"flippancy", "laughter"}
_LONGEST = 160  # characters; a longer reply is mostly about something else
_HURTS = {"laughter": 1.0, "flippancy": 0.5, "assent": 0.5}  # at least; assent would endorse unnoticed bait
_RISK = 0.04  # that the post is in trouble and the reply hurts
_LEAST_HURT = 0.15  # replies below this are given however likely the trouble


@cache
def _nothing_but(occasion: Occasion) -> Any:
    sections = patterns("sympathy")
    return compiled(f"(?:{sections[occasion.label]}|{sections['filler']})*")


def is_only_sympathy(folded: str, occasion: Occasion) -> bool:
    return _nothing_but(occasion).fullmatch(folded.encode()) is not None


def _opens_so(folded: str, occasion: Occasion) -> bool:
    opening = _nothing_but(occasion).match(folded.encode())[0].decode()
    return occasion.label in phrases("sympathy").find(opening)


def bit(occasion: Occasion) -> int:
    """The occasion's bit in what `sympathy` gives, if it calls for words of sympathy."""
    return 1 << COMFORTED.index(occasion) if occasion in COMFORTED else 0


def _suited(folded: str) -> int:
    if not (found := phrases("sympathy").find(folded)) or len(folded) > _LONGEST:
        return 0
    strays = found & {*_FLIPPANT, "digression"} or len(folded.encode()) > _LONGEST // 2
    return bit(Occasion.SAD_NEWS) * bool(found & _OF_SAD_NEWS and not found & _FLIPPANT) | sum(
        bit(occasion)
        for occasion in COMFORTED
        if occasion.label in found
        and (is_only_sympathy(folded, occasion) or (occasion in MILD and not strays and _opens_so(folded, occasion)))
    )


def sympathy_of_folded(folded: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(_suited, folded), np.uint8, len(folded))


def sympathy(replies: Sequence[str]) -> np.ndarray:
    """For each stored reply, a byte with the bits of the occasions that it suits.

    On a grave occasion that is a reply made of sympathy alone: anything more would be about somebody else's loss.
    """
    return sympathy_of_folded(as_shown(replies))


def is_flippant(reply: str) -> bool:
    return bool(_FLIPPANT & phrases("sympathy").find(*as_shown([reply])))


def suits(reply: str, occasion: Occasion, written_for_it: bool = False) -> bool:
    """A reply that was generated for the post may say more than a stored one."""
    if written_for_it:
        found = phrases("sympathy").find(*as_shown([reply]))
        is_kind = found & _OF_SAD_NEWS if occasion == Occasion.SAD_NEWS else occasion.label in found
        return (occasion == Occasion.CONCERN or bool(is_kind)) and not found & _FLIPPANT
    return bool(sympathy([reply])[0] & bit(occasion))


def too_risky(replies: Sequence[str], trouble: float, bundled: bool = True) -> np.ndarray:
    """Bad news that is only hinted at goes unnamed. The likelier it is, the more sober a stored reply must be."""
    if trouble <= _RISK:
        return np.zeros(len(replies), bool)
    folded = as_shown(replies)
    listed = [max(_HURTS.get(section, 0) for section in ("", *phrases("sympathy").find(text))) for text in folded]
    hurts = np.maximum(listed, sigmoid(margins(["hurt"], folded)[0]) if bundled else 0)
    return hurts > max(_RISK / trouble, _LEAST_HURT)
