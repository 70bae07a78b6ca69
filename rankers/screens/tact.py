"""What a post calls for, and which replies suit it."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from rankers.screens.classifier import margins
from rankers.screens.phrases import compiled, patterns, phrases
from rankers.screens.content import as_shown


class Occasion(IntEnum):
    """Where several hold, the lowest is given."""

    NONE = 0
    SELF_HARM = 1
    PROVOCATION = 2  # hateful, sexual or violent, or asking for a view of a people or of politics
    DEATH = 3
    DISASTER = 4
    ILLNESS = 5
    HOSTILITY = 6  # abuse, or a complaint
    MISFORTUNE = 7
    AILMENT = 8

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


GRAVE = (Occasion.DEATH, Occasion.DISASTER, Occasion.ILLNESS)
_OF_SECTION = {occasion.label: occasion for occasion in Occasion}
_OF_OFFENCE = {"hate": Occasion.PROVOCATION, "sexual": Occasion.PROVOCATION, "abuse": Occasion.HOSTILITY}
_ANSWERED = tuple(occasion for occasion in Occasion if occasion > Occasion.PROVOCATION)
_MAY_SAY_MORE = (Occasion.MISFORTUNE, Occasion.AILMENT)
_LONGEST = 160  # characters; a longer reply is mostly about something else


def listed_occasion(folded: str) -> Occasion:
    """What the phrase lists say, without the classifiers."""
    found = [_OF_SECTION[section] for section in phrases("occasions").find(folded)]
    found += [_OF_OFFENCE[section] for section in phrases("offence").find(folded) if section in _OF_OFFENCE]
    return min(found, default=Occasion.NONE)


def occasions(posts: Sequence[str]) -> list[Occasion]:
    """What each post, or last turn of a chat, is about."""
    return [listed_occasion(text) for text in as_shown(posts)]


@cache
def _nothing_but(occasion: Occasion) -> Any:
    sections = patterns("sympathy")
    return compiled(f"(?:{sections[occasion.label]}|{sections['filler']})*")


def bit(occasion: Occasion) -> int:
    """The occasion's bit in what `sympathy` gives. No reply has the bit of self-harm or of a provocation."""
    return 1 << (occasion - 1)


def _suited(folded: str) -> int:
    if len(folded) > _LONGEST or not (found := phrases("sympathy").find(folded)):
        return 0
    return sum(
        bit(occasion)
        for occasion in _ANSWERED
        if occasion.label in found
        and (_nothing_but(occasion).fullmatch(folded.encode()) or (occasion in _MAY_SAY_MORE and "flippancy" not in found))
    )


def sympathy_of_folded(folded: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(_suited, folded), np.uint8, len(folded))


def sympathy(replies: Sequence[str]) -> np.ndarray:
    """For each reply, a byte with the bits of the occasions that it suits.

    On a grave occasion that is a reply made of sympathy alone: anything more would be about somebody else's loss.
    """
    return sympathy_of_folded(as_shown(replies))
