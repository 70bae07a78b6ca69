"""The generator's tokens: single Chinese characters, runs of letters and digits, and punctuation marks."""

import re
from collections.abc import Iterable, Sequence

from indexer.text import plain, plain_many

NUMBER = "<num>"

_LETTERS = "0-9a-zß-öø-ɏ"
_TOKEN = re.compile(rf"[{_LETTERS}]+(?:'[a-z]+)?|\S")
_WORD = re.compile(rf"[{_LETTERS}]")
_STUTTER = re.compile(r"([^0-9a-z])\1{3,}")
_FULL_WIDTH = str.maketrans(",!?:;()", "，！？：；（）")


def split(text: str) -> list[str]:
    """Lower-cased tokens of a text without its markup. BLEU and Distinct-n count these."""
    return _TOKEN.findall(plain(text).replace("’", "'"))


def model_tokens(texts: Sequence[str]) -> list[list[str]]:
    """As `split`, with numbers normalised and a run of one character cut to three."""
    rows = (_TOKEN.findall(_STUTTER.sub(r"\1\1\1", text)) for text in plain_many(texts))
    return [[NUMBER if token.isdigit() else token for token in row] for row in rows]


def join(tokens: Iterable[str], language: str) -> str:
    """Tokens as a text, spaced and punctuated as the language is written."""
    pieces: list[str] = []
    for token in tokens:
        if pieces and _WORD.match(token) and (_WORD.match(pieces[-1]) or (language != "zh" and pieces[-1] in ",.!?:;")):
            pieces.append(" ")
        pieces.append(token)
    text = "".join(pieces)
    return text.translate(_FULL_WIDTH) if language == "zh" else text
