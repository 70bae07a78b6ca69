"""A batch of candidates, with everything that features read from it worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.corpus import Corpus
from indexer.text import plain_many
from rankers.bags import Bags
from rankers.catalogue import Catalogue
from rankers.dual_encoder import context_grams
from rankers.grams import hash_grams
from rankers.latent import Latent
from stc_core.protocols import Candidates, Context
from stc_core.ragged import Ragged

CANDIDATES_A_CHUNK = 4000


@dataclass(frozen=True)
class Knowledge:
    """What has been learned of a corpus without labels."""

    corpus: Corpus
    catalogue: Catalogue
    latent: Latent


class Matches:
    """A candidate's source is the post that it answers in the corpus, if the corpus holds its text."""

    def __init__(self, knowledge: Knowledge, candidates: Candidates, entries: np.ndarray | None = None) -> None:
        self.knowledge, self.corpus, self.encoder = knowledge, knowledge.corpus, knowledge.latent.encoder
        self.candidates, self.owners = candidates, candidates.owners
        self.entries = knowledge.catalogue.find(candidates.texts) if entries is None else entries
        self.known = self.entries >= 0
        self.source_rows = knowledge.catalogue.posts[np.maximum(self.entries, 0)]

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
    def reply_terms(self) -> Ragged:
        return self.corpus.terms(self.candidates.texts)

    @cached_property
    def reply_words(self) -> Bags:
        return Bags.of(self.reply_terms)

    @cached_property
    def source_words(self) -> Bags:
        terms = self.corpus.store.terms("post", self.source_rows)
        return Bags.of(terms.where(self.known[terms.owners]))

    @cached_property
    def post_hashes(self) -> tuple[Ragged, np.ndarray]:
        return context_grams(self.candidates.contexts)

    @cached_property
    def reply_hashes(self) -> Ragged:
        return hash_grams(self.plain_replies)

    @cached_property
    def post_grams(self) -> Bags:
        return Bags.of(*self.post_hashes)

    @cached_property
    def reply_grams(self) -> Bags:
        return Bags.of(self.reply_hashes)

    @cached_property
    def reply_gram_ids(self) -> np.ndarray:
        """Aligned with `reply_grams`; -1 for a gram that the encoder lacks."""
        return self.encoder.grams.find(self.reply_grams.items)

    @cached_property
    def grams_shared(self) -> np.ndarray:
        """Aligned with `reply_grams`: 1 if the last turn holds it, less if an earlier one does, else 0."""
        return np.minimum(self.reply_grams.counts_in(self.post_grams, self.owners), 1)

    @cached_property
    def words_shared(self) -> np.ndarray:
        """The same for `reply_words`."""
        return np.minimum(self.reply_words.counts_in(self.post_words, self.owners), 1)

    @cached_property
    def rest_vectors(self) -> np.ndarray:
        """Of what the reply says that the post does not."""
        grams = self.reply_grams
        rest = grams.ragged().where(self.grams_shared == 0)
        return self.encoder.embed_grams(rest)

    @cached_property
    def post_vectors(self) -> np.ndarray:
        return self.encoder.embed_grams(*self.post_hashes)

    @cached_property
    def reply_vectors(self) -> np.ndarray:
        return self.encoder.embed_grams(self.reply_hashes)

    @cached_property
    def source_vectors(self) -> np.ndarray:
        return self.knowledge.latent.post_vectors(self.source_rows) * self.known[:, None]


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


def groups(candidates: Candidates) -> list[Sequence[str]]:
    return [candidates.texts[start:end] for start, end in zip(candidates.offsets, candidates.offsets[1:], strict=False)]


def measured(knowledge: Knowledge, candidates: Candidates, measure: Callable[[Matches], np.ndarray]) -> np.ndarray:
    """One value, or one row of them, a candidate."""
    parts = [measure(Matches(knowledge, chunk)) for chunk in chunks(candidates.contexts, groups(candidates))]
    return np.concatenate(parts) if parts else np.empty(0)
