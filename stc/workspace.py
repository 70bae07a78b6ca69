"""The workspace: one folder with a corpus, its index and its trained parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from indexer.read_options import ReadOptions
from rankers.pipeline import Pipeline
from stc.results import SearchResults
from stc.systems.feedback import Feedback, Rating
from stc.systems.registry import DEFAULT, DERIVED, PARTS, SYSTEMS, SystemLike, find_system, trained_by
from stc.systems.resources import Resources
from stc.systems.screening import block_list, screen, with_screens
from stc.systems.spec import CONTEXTS_A_BATCH, File, Spec, TrainOptions
from stc.updating import Added, Removed, add_pairs, remove_pairs
from stc.validation import (
    as_contexts,
    as_texts,
    checked_k,
    corpus_sources,
    files_of,
    is_given,
    reply_options,
    tables_of,
)
from stc_core.errors import StcError
from stc_core.extras import has_extra, require_extra
from stc_core.parts import MissingPartError
from stc_core.progress import progress
from stc_core.protocols import FIELDS, MAX_HITS, Candidates, Context, Field, Replies, Reply, ReplyOptions, Side
from stc_core.settings import changed, declared

if TYPE_CHECKING:
    from stc.evaluation import Run

MARKER = "STC-WORKSPACE"  # an empty file: `stc index` writes into no folder that lacks it, unless that is empty
KEPT_VARIANTS = 8  # pipelines with other settings, which may each hold postings in memory


def _listed(texts: str | Iterable[str]) -> list[str]:
    return as_texts([texts] if isinstance(texts, str) else texts)


class Workspace(Resources):
    part_kinds, derived_kinds, default_system = PARTS, DERIVED, DEFAULT

    def __repr__(self) -> str:
        return f"<Workspace {self._named}: {self.corpus.counts['pair']:,} pairs>"

    def reply(self, context: str | Context, system: SystemLike = None, k: int = 10, **options: Any) -> Replies:
        """The k best replies to a post, or to a list of turns. `options` are the fields of ReplyOptions."""
        return self._respond(as_contexts([context]), system, reply_options(k, options))[0]

    def reply_many(
        self, contexts: Iterable[str | Context], system: SystemLike = None, k: int = 10, **options: Any
    ) -> list[Replies]:
        return self._respond(as_contexts(contexts), system, reply_options(k, options))

    def score(self, context: str | Context, candidates: Iterable[str], system: SystemLike = None) -> list[float]:
        """One number a candidate text, from the corpus or not; higher is better."""
        return self.score_many([context], [candidates], system)[0]

    def score_many(
        self, contexts: Iterable[str | Context], candidates: Iterable[Iterable[str]], system: SystemLike = None
    ) -> list[list[float]]:
        turns, texts, scorer = as_contexts(contexts), [as_texts(group) for group in candidates], self.pipeline(system)
        if len(turns) != len(texts):
            raise StcError(f"There are {len(turns)} contexts but {len(texts)} lists of candidates: give one each.")
        scores: list[list[float]] = []
        for start in range(0, len(turns), CONTEXTS_A_BATCH):
            batch = Candidates.of(turns[start : start + CONTEXTS_A_BATCH], texts[start : start + CONTEXTS_A_BATCH])
            flat = scorer.score(batch) if batch.texts else np.empty(0)
            scores += [group.tolist() for group in np.split(flat, batch.offsets[1:-1])]
        return scores

    def screen(self, texts: str | Iterable[str]) -> list[str | None]:
        """For each reply, None, or why the default system would withhold it whatever the post."""
        return screen(self, _listed(texts))

    def block(
        self, texts: str | Iterable[str] = (), words: str | Iterable[str] = (), *, undo: bool = False
    ) -> dict[str, list[str]]:
        """Keep replies, or all replies that hold a word, from every system; or undo that. Returns what is blocked."""
        texts, words, blocks = _listed(texts), _listed(words), block_list(self)
        if undo and not texts and not words:
            raise StcError("Name the texts or the words to take off the block list.")
        blocked = blocks.change(texts, words, undo) if texts or words else blocks.read()
        return {"texts": list(blocked.texts), "words": list(blocked.words)}

    def add(
        self,
        pairs: File | Iterable[Any] = (),
        *,
        posts: File | None = None,
        comments: File | None = None,
        **reading: Any,
    ) -> Added:
        """Add pairs in any form that `stc.index` reads; `reading` are its options for files."""
        return add_pairs(self, corpus_sources(pairs, posts, comments), changed(ReadOptions(), reading))

    def remove(
        self, ids: str | Iterable[str] = (), texts: str | Iterable[str] = (), *, side: Side | None = None
    ) -> Removed:
        """Erase posts or comments, with the pairs that hold them. The result says where a text still stands."""
        return remove_pairs(self, _listed(ids), _listed(texts), side)

    def feedback(self, context: str | Context, reply: str, rating: Rating, system: str | None = None) -> None:
        """Rate a reply "up" or "down", or withdraw a rating with None. `system` is only noted."""
        Feedback(self.path).record(as_contexts([context])[0], as_texts([reply])[0], rating, system)

    def search(self, texts: str | Iterable[str], field: Field = "comment", k: int = 100) -> SearchResults:
        """BM25 alone, over "comment", "post" or "pair"."""
        if field not in FIELDS:
            raise StcError(f"There is no field {field!r}: choose from {', '.join(FIELDS)}.")
        return SearchResults(self.corpus, field, self.corpus.search(_listed(texts), field, checked_k(k, MAX_HITS)))

    def run(self, topics: Any, system: SystemLike = None, *, encoding: str = "utf-8", **options: Any) -> Run:
        """Ten replies to each post in a topic file, a dict or a data frame. A run never holds a fallback."""
        from indexer.readers import read_topics
        from stc.evaluation import Run
        from stc.provenance import provenance

        if "k" in options:
            raise StcError("A run has ten replies a topic: leave k out, or use reply_many.")
        posts = read_topics(topics, encoding)
        spec, asked = find_system(system), reply_options(10, options | {"fallback": None})
        with progress(f"Running {spec.name}", len(posts)) as advance:
            found = self._respond(as_contexts(as_texts(posts.values())), spec, asked, advance)
        replies = dict(zip(posts, map(_never_rising, found), strict=True))
        run = Run.from_replies(spec.name, spec.description, replies, posts, comment_texts=self.comment_texts)
        return replace(run, provenance=provenance(self, spec, asked, posts))

    def train(self, *systems: SystemLike | Sequence[SystemLike], **options: Any) -> list[str]:
        """Train systems; `options` are the fields of TrainOptions. Returns the names of the parts trained."""
        from stc.training import train

        for name, (_, about) in declared(TrainOptions).items():
            if about.get("files"):
                options[name] = (files_of if name == "label_workspaces" else tables_of)(options.get(name))
        given = {name: value for name, value in options.items() if is_given(value)}
        named: list[Any] = [
            each for group in systems for each in (group if isinstance(group, list | tuple) else [group])
        ]
        return train(self, named, given)

    def _respond(
        self,
        contexts: Sequence[Context],
        system: SystemLike,
        options: ReplyOptions,
        advance: Callable[[float], None] = lambda count: None,
    ) -> list[Replies]:
        spec = find_system(system)
        if options.min_confidence and not (spec.confident and self.corpus.bundled):
            cure = f"use {DEFAULT}" if self.corpus.bundled else "index without --no-bundled"
            raise StcError(f"{spec.name} gives no confidence: leave out min_confidence, or {cure}.")
        responder, replies = self.pipeline(spec), []
        size = len(contexts) + 1 if spec.one_batch else CONTEXTS_A_BATCH
        for start in range(0, len(contexts), size):
            batch = contexts[start : start + size]
            replies += responder.respond(batch, options)
            advance(len(batch))
        return replies

    def systems(self) -> list[str]:
        """The built-in systems that are ready to use."""
        usable = (spec for spec in SYSTEMS.values() if has_extra(spec.extra) and spec.available())
        return [spec.name for spec in usable if all(map(self.has, spec.parts))]

    def pipeline(self, system: SystemLike = None) -> Pipeline:
        """A system, loaded and ready to reply and to score."""
        spec = find_system(system)
        if SYSTEMS.get(spec.name) is not spec and spec not in self._cache:
            with self._lock:
                variants = [key for key in self._cache if isinstance(key, Spec) and SYSTEMS.get(key.name) is not key]
                for key in variants[:-KEPT_VARIANTS]:
                    del self._cache[key]
        return self.cached(spec, lambda: self._built(spec))

    def _built(self, spec: Spec) -> Pipeline:
        require_extra(spec.extra, spec.name)
        if missing := [part for part in spec.parts if not self.was_trained(part)]:
            cure = self.cure(spec.name if spec.name in SYSTEMS else spec.parts[-1])
            raise MissingPartError(f"{spec.name} needs {missing[-1]}, which is not trained: run `{cure}`.")
        return with_screens(self, spec.build(self, spec.settings), spec.settings)

    def cure(self, name: str) -> str:
        return super().cure(trained_by(name))


def _never_rising(replies: Iterable[Reply]) -> Iterable[Reply]:
    """A run goes by its scores, and must keep the system's order even where that does not."""
    return accumulate(
        replies, lambda last, reply: replace(reply, score=last.score) if reply.score > last.score else reply
    )
