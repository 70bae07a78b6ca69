"""The hybrid: gather candidates, rank them all cheaply, then look harder at the best and at generated replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from indexer.text import display
from rankers.candidates import DEPTHS, Pool, fresh, gather
from rankers.catalogue import is_offerable
from rankers.linear import stacked, total
from rankers.matches import Knowledge, Matches, chunks, groups
from rankers.ranker import Contributions, Ranker
from rankers.signals import Signal
from stc_core.errors import StcError
from stc_core.protocols import MAX_HITS, Candidates, Context, Reply, ReplyOptions, Scorer

SHORTLIST = 30
_READER_SHARE = 0.75  # of hybrid-large's score
_CONTEXTS_A_BATCH = 32


class Generator(Protocol):
    def drafts(self, context: Context, seed: int) -> list[str]: ...

    def likelihoods(self, candidates: Candidates) -> list[Signal]:
        """Of the reply given the post, and of the post given the reply."""


@dataclass(frozen=True, eq=False)
class _List:
    """One context's candidates. A generated one has the entry -1, unless the corpus holds the same text."""

    texts: list[str]
    entries: np.ndarray
    parts: Contributions

    def take(self, places: Sequence[int]) -> "_List":
        at = np.array(places, int)
        return _List([self.texts[i] for i in places], self.entries[at], {k: v[at] for k, v in self.parts.items()})

    def order(self) -> list[int]:
        return np.argsort(-total(self.parts), kind="stable").tolist()


@dataclass(frozen=True)
class Hybrid:
    """A Responder and a Scorer. With a `reader`, a cross-encoder, it is hybrid-large."""

    knowledge: Knowledge
    ranker: Ranker
    generator: Generator | None = None
    reader: Scorer | None = None
    depths: Mapping[str, int] = field(default_factory=lambda: DEPTHS)

    def score(self, candidates: Candidates) -> np.ndarray:
        scores = [
            total(self._refined(chunk, self.ranker.contributions(Matches(self.knowledge, chunk))))
            for chunk in chunks(candidates.contexts, groups(candidates))
        ]
        return np.concatenate([np.empty(0), *scores])

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        if options.generate and self.generator is None:
            raise StcError("This hybrid has no generator: run `stc train G1 hybrid`, or leave out --generate.")
        system = replace(self, generator=None) if options.generate is False else self
        depths = {source: min(depth * (1 + options.k // 101), MAX_HITS) for source, depth in self.depths.items()}
        replies = []
        for start in range(0, len(contexts), _CONTEXTS_A_BATCH):
            batch = contexts[start : start + _CONTEXTS_A_BATCH]
            for context, pool in zip(batch, gather(self.knowledge, batch, depths), strict=True):
                replies.append(system.answer(context, pool, options))
        return replies

    def answer(self, context: Context, pool: Pool, options: ReplyOptions) -> list[Reply]:
        drafts = self._drafts(context, options.seed)
        texts = pool.texts + list(drafts)
        if not texts:
            return []
        entries = np.concatenate([pool.entries, np.fromiter(drafts.values(), int)])
        matches = Matches(self.knowledge, Candidates.of([context], [texts]), entries)
        parts = self.ranker.contributions(matches)
        if self.generator:
            parts["generated"] = np.repeat([0.0, -self.ranker.handicap], [len(pool.texts), len(drafts)])
        found = _List(texts, entries, parts)
        # Up to SHORTLIST replies, the same ones are looked at, so a shorter list is the start of a longer one.
        wanted = max(options.k, SHORTLIST) if self.generator or self.reader else options.k
        best = found.take(fresh(context, texts, found.order(), wanted))
        if not best.texts:
            return []
        best = replace(best, parts=self._refined(Candidates.of([context], [best.texts]), best.parts))
        return self._replies(best.take(best.order()[: options.k]), pool, options.explain)

    def _drafts(self, context: Context, seed: int) -> dict[str, int]:
        """Generated replies, each with the catalogue's entry for its text."""
        if self.generator is None:
            return {}
        texts = [text for text in self.generator.drafts(context, seed) if is_offerable(text)]
        return dict(zip(texts, self.knowledge.catalogue.find(texts).tolist(), strict=True))

    def _refined(self, candidates: Candidates, parts: Contributions) -> Contributions:
        """Add the signals that cost too much to measure on every candidate."""
        if self.generator and self.ranker.likelihoods:
            likelihoods = stacked(self.generator.likelihoods(candidates))
            parts = parts | self.ranker.likelihoods.contributions(likelihoods)
        if self.reader:
            parts = {name: part * (1 if name == "generated" else 1 - _READER_SHARE) for name, part in parts.items()}
            parts["cross-encoder"] = _READER_SHARE * self.reader.score(candidates).astype(float)
        return parts

    def _replies(self, best: _List, pool: Pool, explain: bool) -> list[Reply]:
        catalogue, store = self.knowledge.catalogue, self.knowledge.corpus.store
        retrieved = np.array([text in pool.texts for text in best.texts])
        entries = best.entries[retrieved]
        ids = iter(store.ids("comment", catalogue.rows[entries]))
        posts = iter(store.texts("post", catalogue.posts[entries]) if explain else ())
        replies = []
        for at, (text, score) in enumerate(zip(best.texts, total(best.parts).tolist(), strict=True)):
            details: dict[str, object] | None = None
            if explain:
                details = {"from": ["generator"]}
                if retrieved[at]:
                    details = {"from": pool.origins(best.entries[at]), "post": display(next(posts))}
                details["features"] = {name: float(values[at]) for name, values in best.parts.items()}
            if retrieved[at]:
                replies.append(Reply(display(text), score, next(ids), "retrieved", details))
            else:
                replies.append(Reply(text, score, None, "generated", details))
        return replies
