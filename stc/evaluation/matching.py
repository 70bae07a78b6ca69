"""Finding a reply's judgment, by its id or by its text."""

from collections.abc import Iterable, Sequence

import numpy as np

from stc.evaluation.items import HASH_PREFIX, TextLookup, text_hash, text_hashes
from stc.evaluation.qrels import Qrels
from stc.evaluation.runs import DEPTH, Entry, Run

UNJUDGED, ABSENT = -1, -2  # beside the levels 0, 1, ...


class _Hashes(dict[str, str]):
    """Each text's hash. Working out many at once is several times as fast."""

    def __missing__(self, text: str) -> str:
        return text_hash(text)

    def add(self, texts: Iterable[str | None]) -> None:
        new = [text for text in set(texts).difference(self) if text is not None]
        self.update(zip(new, text_hashes(new), strict=True))


class Judgments:
    """Qrels made ready for look-ups. Items with the same text are one judgment, at the highest of their levels."""

    def __init__(self, qrels: Qrels, comment_texts: TextLookup | None = None) -> None:
        texts, self._hashes = qrels.texts(comment_texts), _Hashes()
        self._hashes.add(texts.values())
        hashes = {item: self._hashes[text] for item, text in texts.items()}
        self._by_item = qrels.levels
        self._textless: dict[str, dict[str, int]] = {}
        self._by_text: dict[str, dict[str, int]] = {}
        for topic, judged in qrels.levels.items():
            textless, by_text = self._textless.setdefault(topic, {}), self._by_text.setdefault(topic, {})
            for item, level in judged.items():
                if key := item if item.startswith(HASH_PREFIX) else hashes.get(item):
                    by_text[key] = max(level, by_text.get(key, 0))
                else:
                    textless[item] = max(level, 0)

    def documents(self, topic: str) -> dict[str, int]:
        """The judgments as other tools need them: one name without spaces for each, a hash if its text is known."""
        return self._textless[topic] | self._by_text[topic]

    def ranking(self, topic: str, ranked: Sequence[Entry]) -> list[str]:
        """The replies under the names that `documents` uses. A repeated text gets a name that has no judgment."""
        textless, by_text = self._textless.get(topic, {}), self._by_text.get(topic, {})
        names: dict[str, None] = {}
        for id_, text, _ in ranked:
            name = id_ or "" if text is None or id_ in textless else self._hashes[text]
            if id_ is None and text in textless and name not in by_text:
                name = text
            names[f"{name}#{len(names) + 1}" if name in names else name] = None
        return list(names)

    def ideal(self, topic: str) -> list[int]:
        """The levels of the best possible list, padded with zeros."""
        levels = sorted([*self._textless[topic].values(), *self._by_text[topic].values()], reverse=True)
        return (levels + [0] * DEPTH)[:DEPTH]

    def level(self, topic: str, entry: Entry) -> int:
        if topic not in self._by_item:
            return UNJUDGED
        if entry.id is not None and entry.id in self._by_item[topic]:
            return self._by_item[topic][entry.id]
        if entry.text is None:
            return UNJUDGED
        # A reply such as "ok" may stand in the qrels unmarked, where it looks like an id.
        unmarked = self._textless[topic].get(entry.text, UNJUDGED) if entry.id is None else UNJUDGED
        return self._by_text[topic].get(self._hashes[entry.text], unmarked)

    def levels(self, run: Run, topics: Sequence[str]) -> np.ndarray:
        """(topics, DEPTH): the level at each rank."""
        flat: list[int] = []
        self._hashes.add([entry.text for ranked in run.entries.values() for entry in ranked])
        for topic in topics:
            ranked = run.entries.get(topic, ())[:DEPTH]
            find = self._by_item[topic].get
            by_id = [find(id_, UNJUDGED) for id_, text, _ in ranked if text is None and id_]
            flat += by_id if len(by_id) == len(ranked) else self._levels_by_text(topic, ranked)
            if len(ranked) < DEPTH:
                flat += [ABSENT] * (DEPTH - len(ranked))
        return np.fromiter(flat, np.int16, len(flat)).reshape(len(topics), DEPTH)

    def _levels_by_text(self, topic: str, ranked: Sequence[Entry]) -> list[int]:
        """Saying the same thing again earns nothing, or a run could beat the ideal list."""
        levels, seen = [], set()
        for entry in ranked:
            key = self._hashes[entry.text] if entry.text else entry.id
            level = self.level(topic, entry)
            levels.append(min(level, 0) if key in seen else level)
            seen.add(key)
        return levels
