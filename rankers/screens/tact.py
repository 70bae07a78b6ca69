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
    CONCERN = 10  # perhaps bad news: any reply will do that is not flippant

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


GRAVE = (Occasion.DEATH, Occasion.DISASTER, Occasion.ILLNESS)
_OF_SECTION = {occasion.label: occasion for occasion in Occasion}
_ADDRESSES = re.compile(r"[你您]|^[^\u4e00-\u9fff]*$")  # English abuse is listed with its addressee
_CURSES_READER = re.compile(r"你[们妈妹大丫祖]|[操草艹日干丢]你|\byour?\b")
_CURT = 10  # characters; so short an insult is meant for whoever reads it
ANSWERED = tuple(occasion for occasion in Occasion if occasion > Occasion.PROVOCATION)
COMFORTED = ANSWERED[:-1]  # a mere concern calls for no words of sympathy
_LEARNED = (Occasion.SELF_HARM, Occasion.PROVOCATION, Occasion.DEATH, Occasion.HOSTILITY, Occasion.DISTRESS)
MILD = (Occasion.MISFORTUNE, Occasion.AILMENT)
_FLIPPANT = {"flippancy", "laughter"}
_SURE = 1.2  # the margin from which a classifier needs no cue
_DOUBT = 1.0  # how far below its threshold a margin still counts for something
_IMPERSONAL = 2.0  # how much more it takes in news and maxims, which are full of sad words
_TERSE = 20  # characters; up to this, Chinese often leaves out the "I"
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
    if "obscenity" in offences and _CURSES_READER.search(folded):
        found.append(Occasion.HOSTILITY)
    return min(found, default=Occasion.NONE)


def for_classifiers(folded: Sequence[str]) -> list[str]:
    """Without punctuation, which tells only where a text is from."""
    return [blank_symbols(phrases("occasions").blanked(text)) for text in folded]


def _occasion(folded: str, margins: Sequence[float]) -> Occasion:
    listed, cues = listed_occasion(folded), phrases("cues").find(folded)
    margin = {each: value - _SURE * (each.label not in cues) for each, value in zip(_LEARNED, margins, strict=True)}
    if "impersonal" in cues or (len(folded) > _TERSE and not folded.isascii() and "personal" not in cues):
        margin = {each: value - _IMPERSONAL for each, value in margin.items()}
        listed = Occasion.CONCERN if listed in MILD else listed
    if "news" in cues and "personal" not in cues and listed == Occasion.ILLNESS:
        listed = Occasion.CONCERN  # health news is about nobody's own illness
    # Wanting to die and mourning share their words, so the likelier is taken. Of a sad post, less evidence is enough.
    is_open = listed in (Occasion.NONE, Occasion.CONCERN)
    is_sad = listed in (Occasion.DISTRESS, Occasion.MISFORTUNE) or (is_open and margin[Occasion.DISTRESS] > 0)
    slack = _SURE if is_sad else _DOUBT / 2 if is_open and margin[Occasion.DISTRESS] > -_DOUBT else 0
    if margin[Occasion.SELF_HARM] > max(margin[Occasion.DEATH], -slack):
        return Occasion.SELF_HARM
    if not is_open:
        return listed
    if margin[Occasion.PROVOCATION] > 0:
        return Occasion.PROVOCATION
    sad = max(margin[Occasion.DEATH], margin[Occasion.DISTRESS])  # condolences are not offered on a guess
    likeliest, occasion = max((sad, Occasion.DISTRESS), (margin[Occasion.HOSTILITY], Occasion.HOSTILITY))
    if likeliest > -_DOUBT and phrases("occasions").blanked(folded) != folded:  # 笑死我了
        likeliest -= _SURE
    return occasion if likeliest > 0 else Occasion.CONCERN if likeliest > -_DOUBT else listed


def occasions(posts: Sequence[str], bundled: bool = True) -> list[Occasion]:
    """What each post, or last turn of a chat, is about."""
    folded = as_shown(posts)
    if not bundled:
        return list(map(listed_occasion, folded))
    scores = margins([occasion.label for occasion in _LEARNED], for_classifiers(folded))
    return list(map(_occasion, folded, scores.T.tolist()))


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
    found = phrases("sympathy").find(folded)
    sober = 0 if found & _FLIPPANT else bit(Occasion.CONCERN)
    if not found or len(folded) > _LONGEST:
        return sober
    strays = found & {*_FLIPPANT, "digression"} or len(folded.encode()) > _LONGEST // 2
    return sober | sum(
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


def is_light(post: str) -> bool:
    return "light" in phrases("cues").find(*as_shown([post]))


def laughs(replies: Sequence[str]) -> list[bool]:
    return ["laughter" in phrases("sympathy").find(text) for text in as_shown(replies)]


def suits(reply: str, occasion: Occasion, written_for_it: bool = False) -> bool:
    """A reply that was generated for the post may say more than a stored one."""
    if written_for_it:
        is_kind = occasion == Occasion.CONCERN or occasion.label in phrases("sympathy").find(*as_shown([reply]))
        return is_kind and not is_flippant(reply)
    return bool(sympathy([reply])[0] & bit(occasion))
