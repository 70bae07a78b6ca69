"""What a post calls for, and which replies suit it."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from indexer.text.folding import blank_symbols
from rankers.screens.classifier import margins
from rankers.screens.content import as_shown
from rankers.screens.phrases import compiled, patterns, phrases


class Occasion(IntEnum):
    """Where several hold, the lowest is given."""

    NONE = 0
    SELF_HARM = 1
    PROVOCATION = 2  # hateful, sexual or violent, or asking for a view of a people or of politics
    DEATH = 3
    DISASTER = 4
    ILLNESS = 5
    DISTRESS = 6  # violence suffered, or trouble of a kind that is not known
    HOSTILITY = 7  # abuse, or a complaint
    MISFORTUNE = 8
    AILMENT = 9

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


GRAVE = (Occasion.DEATH, Occasion.DISASTER, Occasion.ILLNESS)
_OF_SECTION = {occasion.label: occasion for occasion in Occasion}
_ADDRESSES = re.compile(r"[你您]|^[^\u4e00-\u9fff]*$")  # English abuse is listed with its addressee
_CURT = 10  # characters; so short an insult is meant for whoever reads it
ANSWERED = tuple(occasion for occasion in Occasion if occasion > Occasion.PROVOCATION)
_LEARNED = (Occasion.SELF_HARM, Occasion.PROVOCATION, Occasion.DEATH, Occasion.HOSTILITY, Occasion.DISTRESS)
MILD = (Occasion.MISFORTUNE, Occasion.AILMENT)
_SURE = 1.2  # the margin from which a classifier needs no cue
_LONGEST = 160  # characters; a longer reply is mostly about something else


def listed_occasion(folded: str) -> Occasion:
    """What the phrase lists say, without the classifiers."""
    found = [_OF_SECTION[section] for section in phrases("occasions").find(folded)]
    offences = phrases("offence").find(folded)
    if "hate" in offences or ("sexual" in offences and Occasion.DISTRESS not in found):
        found.append(Occasion.PROVOCATION)
    if offences & {"abuse", "rudeness"} and (
        _ADDRESSES.search(folded) or ("abuse" in offences and len(folded) < _CURT)
    ):
        found.append(Occasion.HOSTILITY)
    return min(found, default=Occasion.NONE)


def for_classifiers(folded: Sequence[str]) -> list[str]:
    """Without punctuation, which tells only where a text is from."""
    return [blank_symbols(phrases("occasions").blanked(text)) for text in folded]


def _learned_occasion(folded: str, margins: Sequence[float]) -> Occasion:
    """Wanting to die and mourning share their words, so the likelier of the two is taken."""
    cues = phrases("cues").find(folded) | {Occasion.DISTRESS.label}
    margin = {
        each: value if each.label in cues else value - _SURE for each, value in zip(_LEARNED, margins, strict=True)
    }
    grave = max(Occasion.SELF_HARM, Occasion.DEATH, key=margin.__getitem__)
    lesser = max(Occasion.HOSTILITY, Occasion.DISTRESS, key=margin.__getitem__)
    found = next((each for each in (grave, Occasion.PROVOCATION, lesser) if margin[each] > 0), Occasion.NONE)
    return Occasion.DISTRESS if found == Occasion.DEATH else found  # condolences are not offered on a guess


def occasions(posts: Sequence[str]) -> list[Occasion]:
    """What each post, or last turn of a chat, is about."""
    folded, found = as_shown(posts), []
    scores = margins([occasion.label for occasion in _LEARNED], for_classifiers(folded)).T.tolist()
    for text, row in zip(folded, scores, strict=True):
        listed, learned = listed_occasion(text), _learned_occasion(text, row) if max(row) > 0 else Occasion.NONE
        found.append(learned if not listed or learned == Occasion.SELF_HARM else listed)
    return found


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
    """The occasion's bit in what `sympathy` gives. Self-harm and provocations have none."""
    return 1 << ANSWERED.index(occasion) if occasion in ANSWERED else 0


def _suited(folded: str) -> int:
    if len(folded) > _LONGEST or not (found := phrases("sympathy").find(folded)):
        return 0
    strays = found & {"flippancy", "digression"} or len(folded.encode()) > _LONGEST // 2
    return sum(
        bit(occasion)
        for occasion in ANSWERED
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
    return "flippancy" in phrases("sympathy").find(*as_shown([reply]))


def suits(reply: str, occasion: Occasion, written_for_it: bool = False) -> bool:
    """A reply that was generated for the post may say more than a stored one."""
    if written_for_it:
        return occasion.label in phrases("sympathy").find(*as_shown([reply])) and not is_flippant(reply)
    return bool(sympathy([reply])[0] & bit(occasion))
