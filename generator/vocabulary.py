"""Token strings and their ids, most frequent first."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from stc_core.ragged import Ragged, offsets_of

PAD, UNKNOWN, START, END = range(4)
SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        """`tokens` begins with SPECIALS."""
        self.tokens = list(tokens)
        self.ids = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def build(cls, counts: Counter[str], size: int, min_count: int = 1) -> "Vocabulary":
        """At most `size` tokens, the special ones included. Ties break alphabetically."""
        kept = (token for token, count in counts.items() if count >= min_count and token not in SPECIALS)
        ranked = sorted(kept, key=lambda token: (-counts[token], token))
        return cls([*SPECIALS, *ranked[: max(size - len(SPECIALS), 0)]])

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        return cls(json.loads(path.read_text(encoding="utf-8")))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self.tokens, ensure_ascii=False), encoding="utf-8")

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for vocabularies under which perplexities compare."""
        return hashlib.sha256(json.dumps(sorted(self.tokens)).encode()).hexdigest()[:16]

    def encode(self, texts: Sequence[Sequence[str]]) -> Ragged:
        """The ids of tokenised texts, without START or END."""
        find = self.ids.get
        values = np.array([find(token, UNKNOWN) for text in texts for token in text], np.int32)
        return Ragged(values, offsets_of([len(text) for text in texts]))

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[number] for number in ids]
