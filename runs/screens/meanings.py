"""Word vectors from a sentence encoder, so that a classifier can weigh words that its few examples never use.

A text's vector is a sum over its words, so what a linear model learns about it folds back into one weight a word:
neither the encoder nor the vectors are needed afterwards.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

from rankers.neural.sentence_encoder import SentenceEncoder
from rankers.screens.classifier import BITS, features
from stc_core.devices import choose_device

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS_OF = "google-bert/bert-base-uncased"
DIMENSIONS = 160


def _words() -> list[str]:
    import jieba
    from transformers import AutoTokenizer

    jieba.initialize()
    chinese = [word for word, count in jieba.dt.FREQ.items() if count and len(word) <= 2 and not word.isascii()]
    chinese.sort(key=lambda word: (-jieba.dt.FREQ[word], word))
    pieces = AutoTokenizer.from_pretrained(ENGLISH_WORDS_OF).get_vocab()
    english = [word for word in sorted(pieces, key=pieces.get) if word.isascii() and word.isalpha() and len(word) > 2]
    return chinese[:22_000] + english[:16_000]


def word_vectors(cache: Path) -> tuple[sparse.csr_matrix, np.ndarray]:
    """(buckets, words), which marks each word's bucket, and (words, dimensions)."""
    if not cache.exists():
        words = _words()
        np.savez(cache, words=words, vectors=SentenceEncoder(ENCODER, choose_device()).embed(words))
    with np.load(cache) as saved:
        words, vectors = saved["words"].tolist(), saved["vectors"] - saved["vectors"].mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -DIMENSIONS:]
    grams = features(words)[0]
    own = grams.values[grams.offsets[1:] - 1]  # a word of two characters is its last gram, their pair
    marks = sparse.csr_matrix((np.ones(len(words)), (own, np.arange(len(words)))), (1 << BITS, len(words)))
    return marks, vectors / np.linalg.norm(vectors, axis=1).mean()
