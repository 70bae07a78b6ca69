"""The operator's own block list: texts and words that no system may offer."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import re2
from filelock import FileLock

from indexer.text import display, reply_keys
from rankers.screens.phrases import compiled, fold_many
from stc_core.errors import StcError
from stc_core.parts import replace_file

_LATIN = "0-9a-zà-ɏͰ-ԯ"  # and the other scripts that put spaces between words


def _word_keys(words: Sequence[str]) -> list[str]:
    return [" ".join(word.split()) for word in fold_many(words)]


def _pattern(word: str) -> str:
    """A word of letters matches whole. One of characters matches anywhere, also with spaces or stars in it."""
    units = re.findall(f"[{_LATIN}]+|\\S", word)
    before, after = (bool(re.match(f"[{_LATIN}]", end)) for end in (word[0], word[-1]))
    return f"(?:^|[^{_LATIN}])" * before + r"[\s*._·\-]*".join(map(re2.escape, units)) + f"(?:$|[^{_LATIN}])" * after


@dataclass(frozen=True)
class Blocked:
    texts: tuple[str, ...] = ()
    words: tuple[str, ...] = ()

    @cached_property
    def _keys(self) -> set[str]:
        return set(reply_keys(self.texts))

    @cached_property
    def _words(self) -> Any:
        return compiled("|".join(map(_pattern, _word_keys(self.words))))

    def reasons(self, replies: Sequence[str]) -> list[str | None]:
        found: list[str | None] = [None] * len(replies)
        if self.words:
            folded = fold_many(replies)
            found = ["blocked word" if self._words.search(text.encode()) else None for text in folded]
        if self.texts:
            keys = reply_keys(replies)
            found = ["blocked text" if key in self._keys else reason for key, reason in zip(keys, found, strict=True)]
        return found


class BlockList:
    """A JSON file. It is read again whenever it has changed, so a block reaches a server that is running."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: tuple[Any, Blocked] = None, Blocked()

    def read(self) -> Blocked:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return Blocked()
        if (stamp := (status.st_ino, status.st_mtime_ns, status.st_size)) != self._last[0]:
            self._last = stamp, self._parsed()
        return self._last[1]

    def _parsed(self) -> Blocked:
        try:
            saved = json.loads(self._path.read_bytes())
            lists = saved["texts"], saved["words"]
            if all(isinstance(each, list) and all(_word_keys(each)) for each in lists):
                return Blocked(*map(tuple, lists))
        except (ValueError, KeyError, TypeError):
            pass
        raise StcError(f'{self._path} is damaged: mend it to read {{"texts": [...], "words": [...]}}, or delete it.')

    def change(self, texts: Sequence[str], words: Sequence[str], undo: bool) -> Blocked:
        if not all(_word_keys([*map(display, texts), *words])):
            raise StcError("An empty text or word cannot be blocked.")
        with FileLock(self._path.with_name(f".{self._path.name}.lock")):
            now = self.read()
            saved = {
                "texts": _changed(now.texts, texts, reply_keys, undo),
                "words": _changed(now.words, words, _word_keys, undo),
            }
            with replace_file(self._path) as temporary:
                temporary.write_bytes(json.dumps(saved, ensure_ascii=False, indent=1).encode(errors="replace"))
        return self.read()


def _changed(now: Sequence[str], given: Sequence[str], keys: Any, undo: bool) -> list[str]:
    entries, named = dict(zip(keys(now), now, strict=True)), dict(zip(keys(given), given, strict=True))
    if not undo:
        return list((entries | named).values())
    if unknown := [text for key, text in named.items() if key not in entries]:
        raise StcError(f"{unknown[0]!r:.60} is not blocked: `stc block` lists what is.")
    return [text for key, text in entries.items() if key not in named]
