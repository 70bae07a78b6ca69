"""The one rule that drops repeats and echoes, in an exact form and in one that also knows near duplicates."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from indexer.corpus import Corpus
from indexer.text import plain_many, reply_key, reply_keys
from stc_core.protocols import Context

NEAR = 0.75  # Dice's coefficient over units and pairs of units
MOST = 0.7  # of a post's pairs of units: a reply that holds more parrots it
PHRASE = 5  # a Chinese character counts 1 and a word 2; less than this is no quotation
_UNIT = re.compile(r"[^\W_\u2000-\U0010ffff]+(?:['’][a-z]+)?|[^\W_]")
_GREETING = re.compile(
    r"(?:(?:大家|各位|你们|[你您]|早上|上午|中午|下午|晚上|新年|过年)好|[早午晚]安|早|嗨|哈[喽啰罗]|再见|拜拜|明天见|好久不见"
    r"|(?:新年|春节|元旦|中秋|端午|国庆|圣诞|元宵|节日|周末)节?(?:快乐|愉快)|恭喜发财|很高兴(?:认识|见到)[你您]"
    r"|hi|hello|hey|howdy|good(?:morning|afternoon|evening|night|day|bye)|morning|bye|seeyou(?:later|soon|tomorrow)?"
    r"|how(?:areyou(?:doing|today)?|doyoudo)|(?:nice|glad|good|pleased)to(?:meet|see)you|longtimenosee|takecare"
    r"|haveanice(?:day|weekend)|merrychristmas|happy(?:newyear|holidays|easter|thanksgiving)"
    r"|大家|各位|everyone|there|too|[啊呀哦啦哟呢])+"
)


class Repeats(Protocol):
    """Remembers what each context of a batch has been offered."""

    def __init__(self, corpus: Corpus, contexts: Sequence[Context]) -> None: ...

    def keys(self, texts: Sequence[str]) -> Sequence[Any]: ...

    def admits(self, context: int, key: Any, row: int) -> bool:
        """Whether the reply shows something and repeats neither a turn nor an earlier reply. If so, it is noted."""


class ExactRepeats:
    """Texts are the same if they differ only in case, script, spaces, punctuation or markup."""

    def __init__(self, corpus: Corpus, contexts: Sequence[Context]) -> None:
        turns = iter(self.keys([turn for context in contexts for turn in context]))
        self._seen = [{"", *(next(turns) for _ in context)} for context in contexts]

    def keys(self, texts: Sequence[str]) -> Sequence[Any]:
        return reply_keys(texts)

    def admits(self, context: int, key: Any, row: int) -> bool:
        if key in self._seen[context]:
            return False
        self._seen[context].add(key)
        return True


class _Shingles(NamedTuple):
    letters: str
    pairs: set[Any]
    both: set[Any]
    size: int

    def near(self, other: "_Shingles") -> bool:
        shared = len(self.both & other.both)
        return 2 * shared >= NEAR * (len(self.both) + len(other.both)) or self.letters == other.letters

    def within(self, other: "_Shingles", share: float) -> bool:
        return self.size >= PHRASE and len(self.pairs & other.pairs) >= share * len(self.pairs)

    @property
    def greets(self) -> bool:
        return len(self.letters) < 40 and _GREETING.fullmatch(self.letters) is not None


class NearRepeats:
    """Compares whole words and Chinese characters. A greeting may be returned, and a stored post gets its own reply."""

    def __init__(self, corpus: Corpus, contexts: Sequence[Context]) -> None:
        turns = iter(self.keys([turn for context in contexts for turn in context]))
        self._store, self._turns = corpus.store, [[next(turns) for _ in context] for context in contexts]
        self._offered: list[list[_Shingles]] = [[] for _ in contexts]

    def keys(self, texts: Sequence[str]) -> Sequence[Any]:
        keys = []
        for text, plain in zip(texts, plain_many(texts), strict=True):
            units = _UNIT.findall(plain) or list(reply_key(text))
            pairs, size = set(pairwise(units)), sum(2 if unit < "\u2000" else 1 for unit in units)
            keys.append(_Shingles("".join(units), pairs, pairs.union(units), size))
        return keys

    def admits(self, context: int, key: Any, row: int) -> bool:
        *earlier, post = self._turns[context]
        if not key.letters or any(map(key.near, self._offered[context])):
            return False
        parrots = key.near(post) or post.within(key, MOST) or key.within(post, 1.0)
        echoes = (parrots and not (post.greets or key.greets)) or any(map(key.near, earlier))
        if echoes and not self._is_stored_answer(post, key, row):
            return False
        self._offered[context].append(key)
        return True

    def _is_stored_answer(self, post: _Shingles, reply: _Shingles, row: int) -> bool:
        """A mere copy of the post counts only if the post has no other comment."""
        if row < 0:
            return False
        rows = self._store.partners("comment", np.array([row])).values
        same = rows[[stored.letters == post.letters for stored in self.keys(self._store.texts("post", rows))]]
        return len(same) > 0 and (reply.letters != post.letters or len(self._store.partners("post", same).values) == 1)
