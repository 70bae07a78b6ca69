"""BM25 as a Scorer: the index's score for any text, in the corpus or not."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from indexer.corpus import CONTEXT_TURNS, EARLIER_TURN_WEIGHT, Corpus
from indexer.search.postings import idf
from indexer.segmenting import Words
from stc_core.protocols import K1, B, Candidates


@dataclass(frozen=True)
class Bm25:
    corpus: Corpus
    k1: float = K1
    b: float = B

    def score(self, candidates: Candidates) -> np.ndarray:
        """Words are compared as strings, so one that the corpus lacks still matches."""
        words = self.corpus.pipeline.words
        replies, scores = words(candidates.texts), np.zeros(len(candidates.texts), np.float32)
        average_length = self.corpus.average_length("comment") or 1.0
        for at, context in enumerate(candidates.contexts):
            weights = self._weights(words(context[-CONTEXT_TURNS:]))
            for place in range(candidates.offsets[at], candidates.offsets[at + 1]):
                norm = self.k1 * (1 - self.b + self.b * len(replies[place]) / average_length)
                shared = Counter(word for word in replies[place] if word in weights)
                scores[place] = sum(weights[word] * tf / (tf + norm) for word, tf in sorted(shared.items()))
        return scores

    def _weights(self, turns: list[list[str]]) -> dict[str, float]:
        counts: dict[str, float] = {}
        for age, turn in enumerate(reversed(turns)):
            for word in turn:
                counts[word] = counts.get(word, 0.0) + EARLIER_TURN_WEIGHT**age
        known = self.corpus.vocabulary.terms(Words.of([[word] for word in counts]))
        df = np.zeros(len(counts))
        df[known.owners] = self.corpus.df("comment")[known.values]
        rarity = idf(df, self.corpus.facts["fields"]["comment"]["documents"]).tolist()
        return {word: count * factor for (word, count), factor in zip(counts.items(), rarity, strict=True)}
