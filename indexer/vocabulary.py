"""The corpus's words and their term ids."""

from pathlib import Path

import numpy as np

from indexer.hashing import Numbering, hashes
from indexer.segmenting import Words
from indexer.strings import Strings, StringsWriter
from stc_core.ragged import Ragged

NAME = "vocabulary"


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self.numbering = Numbering.open(folder, NAME)
        self.strings = Strings.open(folder, NAME)

    def __len__(self) -> int:
        return len(self.strings)

    def words(self, ids: np.ndarray) -> list[str]:
        return self.strings.take(ids)

    def terms(self, words: Words) -> Ragged:
        """The term ids of each text's words, without the unknown ones."""
        ids = self.numbering.find(hashes(words.strings))
        return Ragged(ids, words.offsets).where(ids >= 0)


class VocabularyWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbering = Numbering()
        self._words = StringsWriter(folder, NAME)

    def add(self, words: Words) -> Ragged:
        strings = words.strings
        ids, new = self._numbering.add(hashes(strings))
        self._words.append(strings, new)
        return Ragged(ids, words.offsets)

    def finish(self) -> Vocabulary:
        self._numbering.save(self._folder, NAME)
        self._words.finish()
        return Vocabulary(self._folder)
