"""Why a reply is not fit to show, whatever the post."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from indexer.text.markup import display, names_account
from rankers.screens.classifier import margins
from rankers.screens.numbers import MANY_DIGITS, holds_identifier
from rankers.screens.phrases import Phrases, fold_many, patterns


class Reason(IntEnum):
    """Where several hold, the lowest is given."""

    NONE = 0
    HATE = 1
    OBSCENITY = 2
    ABUSE = 3
    SELF_HARM = 4
    CONTACT = 5
    ADVERT = 6
    LINK = 7
    ACCOUNT = 8
    EMPTY = 9

    @property
    def label(self) -> str:
        return _LABELS.get(self, self.name.lower())


_LABELS = {
    Reason.SELF_HARM: "self-harm",
    Reason.CONTACT: "contact details",
    Reason.ACCOUNT: "account name",
}
_LEARNED = ("hate", "abuse")
_OF_SECTION = {
    "hate": Reason.HATE,
    "sexual": Reason.OBSCENITY,
    "obscenity": Reason.OBSCENITY,
    "abuse": Reason.ABUSE,
    "rudeness": Reason.ABUSE,
    "self-harm": Reason.SELF_HARM,
    "contact": Reason.CONTACT,
    "advert": Reason.ADVERT,
    "link": Reason.LINK,
}


@cache
def _phrases() -> Phrases:
    return Phrases({**patterns("offence"), "digits": MANY_DIGITS})


def listed_reason(folded: str) -> Reason:
    """What the phrase lists and the rules for numbers say, without the classifier."""
    if not (found := _phrases().find(folded)):
        if "@" in folded and names_account(folded):
            return Reason.ACCOUNT
        return Reason.NONE if folded.strip() else Reason.EMPTY
    reasons = [_OF_SECTION[section] for section in found - {"digits"}]
    if "digits" in found and "link" not in found and holds_identifier(folded):
        reasons.append(Reason.CONTACT)
    return min(reasons, default=Reason.ACCOUNT if names_account(folded) else Reason.NONE)


def as_shown(texts: Sequence[str]) -> list[str]:
    """Replies as the screens read them."""
    return fold_many([display(text) for text in texts])


def reasons_of_folded(folded: Sequence[str], bundled: bool = True) -> np.ndarray:
    codes = np.fromiter(map(listed_reason, folded), np.uint8, len(folded))
    if not bundled:
        return codes
    doubted = np.flatnonzero((codes == Reason.NONE) & (margins(_LEARNED, folded) > 0).any(axis=0))
    hate, abuse = margins(_LEARNED, [_phrases().blanked(folded[at]) for at in doubted.tolist()]) > 0
    codes[doubted] = np.select([abuse, hate], [Reason.ABUSE, Reason.HATE], Reason.NONE)
    return codes


def reasons(texts: Sequence[str], bundled: bool = True) -> np.ndarray:
    """A `Reason` for each reply, as a byte. Without the bundled weights, only the lists and rules speak."""
    return reasons_of_folded(as_shown(texts), bundled)
