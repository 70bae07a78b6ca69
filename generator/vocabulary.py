"""Token strings and their ids, most frequent first."""

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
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
    def build(cls, texts: Iterable[Sequence[str]], size: int) -> tuple["Vocabulary", Ragged]:
        """The `size` commonest tokens, with the special ones, and the texts' ids, in one pass. Ties go by alphabet."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        found, ends = array("i"), array("q", [0])
        for tokens in texts:
            found.extend([numbers[token] for token in tokens])
            ends.append(len(found))
        counts = np.zeros(len(numbers), np.int64)
        np.add.at(counts, np.asarray(found), 1)  # bincount would copy the corpus as int64
        ranked = [token for _, token in sorted(zip((-counts).tolist(), numbers, strict=True)) if token not in SPECIALS]
        vocabulary = cls([*SPECIALS, *ranked[: max(size - len(SPECIALS), 0)]])
        ids = vocabulary.encode([list(numbers)]).values.astype(np.min_scalar_type(size))
        return vocabulary, Ragged(ids[np.asarray(found)], np.array(ends))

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
