"""Character-level normalisation. A batch is folded as one string, a text to a line."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_USUAL_MARKS = {mark: unicodedata.normalize("NFKC", mark) for mark in "，！？：；（）～…"}


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def fold(text: str) -> str:
    """NFKC, lower case and simplified characters, without invisible ones."""
    text = text.encode(errors="ignore").decode().replace("\0", " ")  # OpenCC takes neither surrogates nor NUL
    for character in _INVISIBLE:
        text = text.replace(character, "")
    # NFKC is slow on any string that it has to change, so it gets single lines, their usual marks already folded.
    for mark, folded in _USUAL_MARKS.items():
        text = text.replace(mark, folded)
    text = "\n".join([unicodedata.normalize("NFKC", line) for line in text.split("\n")]).lower()
    return text if text.isascii() else _simplifier().convert(text)


def as_lines(texts: Sequence[str]) -> str:
    """Join the texts so that splitting at line feeds gives as many back."""
    lines = "\n".join(texts)
    if lines.count("\n") >= len(texts):
        lines = "\n".join([text.replace("\n", " ") for text in texts])
    return lines


def blank_symbols(lines: str) -> str:
    """Put a space for everything but letters, digits and line feeds."""
    codes = np.frombuffer(lines.encode("utf-32-le"), np.uint32)
    kept = np.strings.isalnum(codes.view("<U1")) | (codes == ord("\n"))
    return np.where(kept, codes, np.uint32(ord(" "))).tobytes().decode("utf-32-le")
