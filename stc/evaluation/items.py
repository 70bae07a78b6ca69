"""How a file names a reply: by comment id, by its text, or by a hash of its text."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from os import PathLike

File = str | PathLike[str]
TextLookup = Callable[[Sequence[str]], Mapping[str, str]]  # comment ids -> the texts of those that it holds

TEXT_PREFIX = "text:"
HASH_PREFIX = "sha256:"
_ID = re.compile(r"[\w.:/#@+=-]+", re.ASCII)


def looks_like_id(item: str) -> bool:
    return _ID.fullmatch(item) is not None


def one_line(text: str) -> str:
    return " ".join(text.split())


@lru_cache(maxsize=1 << 16)
def text_hash(text: str) -> str:
    """Equal for replies that count as the same, and so share a judgment."""
    return text_hashes([text])[0]


def text_hashes(texts: Sequence[str]) -> list[str]:
    if not texts:
        return []
    from indexer.text import reply_keys  # scoring by id alone should not wait for its dictionaries

    keys = (key or one_line(text) for text, key in zip(texts, reply_keys(texts), strict=True))
    return [HASH_PREFIX + hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys]


def text_item(text: str) -> str:
    """A reply's text as a qrels item, marked where it could be taken for an id."""
    text = one_line(text)
    return TEXT_PREFIX + text if looks_like_id(text) or text.startswith((TEXT_PREFIX, HASH_PREFIX)) else text


def item_text(item: str) -> str | None:
    """The text that a qrels item spells out, if it does."""
    if item.startswith(TEXT_PREFIX):
        return item.removeprefix(TEXT_PREFIX)
    return None if looks_like_id(item) else item


def some(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
