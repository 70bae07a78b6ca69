"""A batch of candidates, with everything that features read from it worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays, Texts
from indexer.text import plain_many
from rankers.dual_encoder import DualEncoder, context_grams
from rankers.features.bags import Bags
from rankers.grams import hash_grams
from rankers.source_posts import source_posts
from stc_core.protocols import Candidates, Context
from stc_core.ragged import Ragged

CANDIDATES_A_CHUNK = 4000


@dataclass(frozen=True)
class RankingResources:
    """What has been learned of a corpus without labels."""

    corpus: Corpus
    catalogue: Arrays
    encoder: DualEncoder
    copy_rates: np.ndarray  # of each term


class FeatureBatch:
    """A candidate's source is the post that it answers in the corpus, if the corpus holds its text."""

    def __init__(self, resources: RankingResources, candidates: Candidates) -> None:
        self.resources, self.corpus, self.encoder = resources, resources.corpus, resources.encoder
        self.candidates, self.owners = candidates, candidates.owners
        self.source_rows = source_posts(self.corpus, resources.catalogue, Texts(candidates.texts))
        self.known = self.source_rows >= 0

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def plain_replies(self) -> list[str]:
        return plain_many(self.candidates.texts)

    @cached_property
    def plain_posts(self) -> list[str]:
        return plain_many([context[-1] for context in self.candidates.contexts])

    @cached_property
    def post_words(self) -> Bags:
        return Bags.of(*self.corpus.context_terms(self.candidates.contexts))

    @cached_property
    def reply_words(self) -> Bags:
        return Bags.of(self.corpus.terms(self.candidates.texts))

    @cached_property
    def source_words(self) -> Bags:
        terms = self.corpus.store.terms("post", np.maximum(self.source_rows, 0))
        return Bags.of(terms.where(self.known[terms.owners]))

    @cached_property
    def post_hashes(self) -> tuple[Ragged, np.ndarray]:
        return context_grams(self.candidates.contexts)

    @cached_property
    def reply_hashes(self) -> Ragged:
        return hash_grams(self.plain_replies)

    @cached_property
    def words_shared(self) -> np.ndarray:
        """Aligned with `reply_words`: 1 if the last turn holds it, less if an earlier one does, else 0."""
        return np.minimum(self.reply_words.counts_in(self.post_words, self.owners), 1)

    @cached_property
    def post_vectors(self) -> np.ndarray:
        return self.encoder.embed_grams(*self.post_hashes)

    @cached_property
    def reply_vectors(self) -> np.ndarray:
        return self.encoder.embed_grams(self.reply_hashes)


def chunks(contexts: Sequence[Context], texts: Sequence[Sequence[str]]) -> list[Candidates]:
    """The same candidates in order, in batches of a bounded size."""
    batches: list[list[tuple[Context, Sequence[str]]]] = [[]]
    size = 0
    for context, group in zip(contexts, texts, strict=True):
        for start in range(0, len(group), CANDIDATES_A_CHUNK):
            if size >= CANDIDATES_A_CHUNK:
                batches.append([])
                size = 0
            batches[-1].append((context, piece := group[start : start + CANDIDATES_A_CHUNK]))
            size += len(piece)
    return [Candidates.of([c for c, _ in batch], [group for _, group in batch]) for batch in batches if batch]


def measured(
    resources: RankingResources, candidates: Candidates, measure: Callable[[FeatureBatch], np.ndarray]
) -> np.ndarray:
    """One value, or one row of them, a candidate."""
    parts = [measure(FeatureBatch(resources, chunk)) for chunk in chunks(candidates.contexts, candidates.groups())]
    return np.concatenate(parts) if parts else np.empty(0)
