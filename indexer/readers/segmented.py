"""Telling a segmenter's spaces from an author's, and taking the former out."""

import re
from collections.abc import Iterable, Sequence

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_LATIN = "0-9A-Za-z\u00c0-\u052f\uac00-\ud7a3"  # and other scripts that part their words with spaces
_HAN_RUN = re.compile(f"[{_HAN}]+")
# Careful authors set spaces around Latin words, so those are no sign of a segmenter.
_GAP = re.compile(f"[{_HAN}][ \xa0]+[^\\s{_LATIN}]|[^\\s{_LATIN}][ \xa0]+[{_HAN}]")

_KEPT, _NEXT_TEXT = "\ud800", "\ud801"  # no decoded text holds a lone surrogate
_WORD_GAP = re.compile(f" (?= ?[{_LATIN}])(?:(?<=[{_LATIN}] )|(?<=[{_LATIN}][,.!?;:] ))")
_AUTHORS_GAP = re.compile("    *")  # a segmenter sets the author's own space between two of its own
_MENTION_GAP = re.compile(r"(@ ?[\w-]++) (?=\w)(?![\w -]{0,30}[:：])")  # nothing else says where the name ends
_SPELT_OUT = re.compile(f"(?<![{_LATIN}])[{_LATIN}](?:{_KEPT}[{_LATIN}](?![{_LATIN}]))+")

SAMPLE = 2000
ENOUGH_ALONE = 20
MIN_CHARACTERS = 5  # a shorter text may be one word
MIN_SPACED_SHARE = 0.9
MAX_WORD_LENGTH = 2.7  # on average: segmenters give about 1.5, authors who punctuate with spaces 4 and more


def word_length(texts: Iterable[str]) -> float | None:
    """The mean length of a Chinese word if the texts are segmented throughout, else None."""
    distinct = list(dict.fromkeys(texts))
    telling = spaced = characters = words = 0
    for text in distinct[:: len(distinct) // SAMPLE + 1]:
        runs = _HAN_RUN.findall(text)
        if (length := sum(map(len, runs))) >= MIN_CHARACTERS:
            telling += 1
            spaced += bool(_GAP.search(text))
            characters += length
            words += len(runs)
    mostly_chinese = telling * 20 >= min(len(distinct), SAMPLE)
    if telling and mostly_chinese and spaced >= MIN_SPACED_SHARE * telling and characters <= MAX_WORD_LENGTH * words:
        return characters / words
    return None


def unsegment(text: str, by_character: bool = False) -> str:
    """Drop a segmenter's spaces. `New York` keeps its own; `i P a d` is joined if the text was cut by character."""
    text = _AUTHORS_GAP.sub(_KEPT, text.replace("\xa0", " "))
    if "@" in text:
        text = _MENTION_GAP.sub(f"\\1{_KEPT}", text)
    text = _WORD_GAP.sub(_KEPT, text)
    if by_character:
        text = _SPELT_OUT.sub(lambda letters: letters[0].replace(_KEPT, ""), text)
    return text.replace(" ", "").replace(_KEPT, " ")


class Spacing:
    """One file's spaces. The first texts that it is shown settle whether they are a segmenter's."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._word_length = word_length(texts)

    @staticmethod
    def of_sides(posts: list[str], comments: list[str]) -> "tuple[Spacing, Spacing]":
        """A side with enough texts to tell is judged alone; a few short texts go with the whole file."""
        whole = Spacing(posts + comments)
        if whole._word_length is not None:
            return whole, whole
        post, comment = (Spacing(side) if len(set(side)) >= ENOUGH_ALONE else whole for side in (posts, comments))
        return post, comment

    def restore(self, texts: list[str]) -> list[str]:
        if self._word_length is None or not texts:
            return texts
        return unsegment(_NEXT_TEXT.join(texts), by_character=self._word_length < 1.02).split(_NEXT_TEXT)

    def restore_groups(self, groups: Sequence[list[str]]) -> list[list[str]]:
        if self._word_length is None:
            return list(groups)
        texts = iter(self.restore([text for group in groups for text in group]))
        return [[next(texts) for _ in group] for group in groups]
