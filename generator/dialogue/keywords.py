"""Keywords: a text's content words, ranked by TF-IDF with a dialogue as the document."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from stc_core.ragged import Ragged


def inverse_frequencies(documents: Ragged, size: int) -> np.ndarray:
    """Positive for every word that some document holds, and zero for the rest."""
    frequency = np.bincount(np.unique(documents.owners * size + documents.values) % size, minlength=size)
    return np.where(frequency > 0, np.log((1 + len(documents)) / np.maximum(frequency, 1)), 0).astype(np.float32)


class Keywords:
    """All words are ids. The keyword vocabulary, from which the wide channel predicts, is the commonest of them."""

    def __init__(self, idf: np.ndarray, size: int) -> None:
        known = np.flatnonzero(idf)
        self.vocabulary = known[np.argsort(idf[known], kind="stable")[:size]]
        self.predictable = set(self.vocabulary.tolist())
        self.idf = idf.tolist()

    def top(self, content_words: Iterable[int], limit: int) -> list[int]:
        """Best first. Of two equals, the word that came first."""
        scores = {word: count * self.idf[word] for word, count in Counter(content_words).items() if self.idf[word]}
        return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
