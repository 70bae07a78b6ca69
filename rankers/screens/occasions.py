"""What a post calls for, by the phrase lists and the network together."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rankers.screens.content import as_shown
from rankers.screens.network import occasion_chances
from rankers.screens.phrases import phrases


class Occasion(IntEnum):
    """Where the lists find several, the lowest is given."""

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
    SAD_NEWS = 10  # of strangers
    CONCERN = 11  # perhaps bad news

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Reading(NamedTuple):
    occasion: Occasion
    trouble: float  # the chance that the post calls for any tact
    listed: Occasion  # what the phrase lists alone say


GRAVE = (Occasion.DEATH, Occasion.DISASTER, Occasion.ILLNESS)
MILD = (Occasion.MISFORTUNE, Occasion.AILMENT)
OF_LABEL = {occasion.label: occasion for occasion in Occasion}
_ADDRESSES = re.compile(r"[你您]|^[^\u4e00-\u9fff]*$")  # English abuse is listed with its addressee
_CURSES_READER = re.compile(r"你[们妈妹大丫祖]|[操草艹日干丢]你|\byour?\b")
_CELEBRATION = re.compile(
    r"生日|结婚|订婚|领证|毕业|考上|升职|[👍🎉😂😄😁]|\b(?:birthday|married|engaged|graduat\w+|promoted)\b"
)
_DENIAL = re.compile(r"[不没]|一个人|n't\b|\b(?:no|not|never|nobody|alone)\b")
_TERSE = 36  # bytes
_CURT = 10  # characters; so short an insult is meant for whoever reads it

# The chances from which an occasion is acted on. Silence or comfort where none was due costs less than a missed one.
_SELF_HARM, _SELF_HARM_DESPITE_LIST = 0.13, 0.4
_TROUBLE, _LISTED_TROUBLE, _LISTED_GRAVE_TROUBLE = 0.2, 0.12, 0.05
_LIKELY_TROUBLE = 0.5  # below it, a guess allows words of comfort but does not insist on them
_GRAVITY = 0.15  # from it, what looks like a small trouble is not taken for one
_CONDOLENCE = 0.6  # below it, a grave occasion gets words of comfort that suit any


def listed_occasion(folded: str) -> Occasion:
    """What the phrase lists say, without the network."""
    found = [OF_LABEL[section] for section in phrases("occasions").find(folded)]
    offences = phrases("offence").find(folded)
    if "hate" in offences or ("sexual" in offences and Occasion.DISTRESS not in found):
        found.append(Occasion.PROVOCATION)
    if offences & {"abuse", "rudeness"} and (
        _ADDRESSES.search(folded) or ("abuse" in offences and len(folded) < _CURT)
    ):
        found.append(Occasion.HOSTILITY)
    if "obscenity" in offences and _CURSES_READER.search(folded):
        found.append(Occasion.HOSTILITY)
    return min(found, default=Occasion.NONE)


def _judged(listed: Occasion, chances: np.ndarray) -> Occasion:
    trouble, is_named = 1 - chances[Occasion.NONE], listed not in (Occasion.NONE, Occasion.CONCERN)
    # Wanting to die and mourning share their words, so a post that names its grief needs more evidence.
    if chances[Occasion.SELF_HARM] > (_SELF_HARM_DESPITE_LIST if listed in GRAVE else _SELF_HARM):
        return Occasion.SELF_HARM
    if trouble < (_LISTED_GRAVE_TROUBLE if listed in GRAVE else _LISTED_TROUBLE if is_named else _TROUBLE):
        return Occasion.NONE
    if not is_named and trouble < _LIKELY_TROUBLE:
        return Occasion.CONCERN
    likeliest = Occasion(Occasion.PROVOCATION + int(chances[Occasion.PROVOCATION :].argmax()))
    if likeliest == Occasion.SAD_NEWS:  # health news and statistics call for no more than a sober reply
        return likeliest if listed in (Occasion.DEATH, Occasion.DISASTER) else Occasion.CONCERN
    if is_named and (listed not in MILD or likeliest == Occasion.PROVOCATION):
        return listed
    is_guess = likeliest in GRAVE and chances[likeliest] < _CONDOLENCE
    may_be_grave = likeliest in MILD and not is_named and chances[list(GRAVE)].sum() > _GRAVITY
    return Occasion.DISTRESS if is_guess or may_be_grave else likeliest


def _reading(folded: str, bundled: bool) -> Reading:
    listed = listed_occasion(folded)
    if listed == Occasion.SELF_HARM or not bundled or not folded.strip():
        return Reading(listed, float(listed != Occasion.NONE), listed)
    chances = occasion_chances(folded, listed)
    occasion, trouble = _judged(listed, chances), 1 - float(chances[Occasion.NONE])
    # Birthdays and weddings often stand in posts of grief, but a few words that announce one are to be cheered.
    is_announced = len(folded.encode()) <= _TERSE and _CELEBRATION.search(folded) and not _DENIAL.search(folded)
    return Reading(occasion, 0.0 if occasion == Occasion.NONE and is_announced else trouble, listed)


def readings(posts: Sequence[str], bundled: bool = True) -> list[Reading]:
    """Of each post, or last turn of a chat. Without the bundled weights, only the lists speak."""
    return [_reading(folded, bundled) for folded in as_shown(posts)]


def occasions(posts: Sequence[str], bundled: bool = True) -> list[Occasion]:
    return [reading.occasion for reading in readings(posts, bundled)]
