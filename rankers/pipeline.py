"""Every system: sources propose candidates, screens withhold some, scorers reorder the best, and repeats go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, cast

import numpy as np

from indexer.corpus import Corpus
from indexer.text import display
from rankers.repeats import ExactRepeats, Repeats
from rankers.sources.union import Source, gather
from stc_core.errors import StcError
from stc_core.protocols import (
    Candidates,
    Context,
    Contexts,
    Replies,
    Reply,
    ReplyOptions,
    Responder,
    Scorer,
    Scores,
    Screen,
    Withheld,
)

NO_MATCH = "Nothing in the corpus matches this."


@dataclass(frozen=True)
class Stage:
    """A scorer, and how many candidates it sees: all, or the best `depth` that may be offered (at least k)."""

    name: str
    scorer: Scorer
    depth: int | None = None
    strict: bool = False  # whether it sees only `depth` even then, so that a list can be shorter than k

    def scored(self, candidates: Candidates) -> Candidates:
        if not len(candidates):
            return candidates
        result = self.scorer.score(candidates)
        scores = result if isinstance(result, Scores) else Scores(result)
        return replace(
            candidates,
            scores=scores.values,
            features={self.name: scores.values} if scores.features is None else scores.features,
            confidence=candidates.confidence if scores.confidence is None else scores.confidence,
            posts=candidates.posts if scores.posts is None else scores.posts,
        )


@dataclass
class _Notes:
    """What the screens did to one context's candidates."""

    withheld: list[tuple[int, str]] = field(default_factory=list)  # rows and reasons
    reason: str | None = None  # if the best candidate was among them


@dataclass(frozen=True)
class Pipeline:
    """A Responder and a Scorer. Texts are read, screened and compared only as far down a ranking as needed."""

    corpus: Corpus
    sources: Sequence[Source]
    stages: Sequence[Stage] = ()
    repeats: type[Repeats] = ExactRepeats
    screens: Sequence[Screen] = ()
    show: Callable[[str], str] = display
    rounds: int = 8  # while a list is short and a source has more, it is searched again, four times as deep

    @property
    def generator(self) -> Responder | None:
        """The model, if the system is nothing but a generator."""
        load = self.sources[0].load
        return load() if load and len(self.sources) == 1 and not self.stages else None

    def score(self, candidates: Candidates) -> np.ndarray:
        """Of any texts, by every stage in turn; with no stage, as the first source would have scored them."""
        first = self.sources[0]
        if not self.stages and not first.scorer:
            raise StcError("This system only writes replies: to score given ones, it needs a score function.")
        for stage in self.stages or ([Stage(first.name, first.scorer)] if first.scorer else []):
            candidates = stage.scored(candidates)
        return candidates.scores

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[Replies]:
        """Given the same `Contexts` again, stages find what they worked out about it before."""
        reused = isinstance(contexts, Contexts) and contexts.options == options
        batch = cast(Contexts, contexts) if reused else Contexts(contexts, options)
        answers = [Replies() for _ in contexts]
        for screen in self.screens:
            for answer, reason in zip(answers, screen.refuse(batch), strict=True):
                answer.reason = answer.reason or reason
        waiting = [at for at, answer in enumerate(answers) if answer.reason is None]
        # A user's ranker is owed all the candidates that it asked for.
        owed = max([0, *(stage.depth or 0 for stage in self.stages if stage.strict)])
        for deeper in range(self.rounds):
            if not waiting:
                break
            if len(waiting) < len(batch):
                batch = Contexts([contexts[at] for at in waiting], options)
            candidates, more = gather(self.corpus, self.sources, batch, max(owed, options.k), 4**deeper)
            notes = [_Notes() for _ in waiting]
            best = self._ranked(candidates, notes, more)
            for at, answer in zip(waiting, self._replies(best, notes), strict=True):
                answers[at] = answer
            waiting = list(compress(waiting, more.tolist()))
        return [_settled(answer, options) for answer in answers]

    def _ranked(self, candidates: Candidates, notes: list[_Notes], more: np.ndarray) -> Candidates:
        k, offerable = candidates.contexts.options.k, False
        order = np.arange(len(candidates)) if len(self.sources) == 1 else None  # a lone source's own order stands

        def best(count: int) -> Candidates:
            places = order
            if places is None:  # ties go to the first row, or to the earlier stage's choice
                ties = () if offerable else (candidates.rows,)
                places = np.lexsort((*ties, -candidates.scores, candidates.owners))
            if offerable:
                return candidates.take(places[np.arange(len(places)) - candidates.offsets[candidates.owners] < count])
            return candidates.take(self._offerable(candidates, places, count, notes, more))

        for stage in self.stages:
            if stage.depth is not None:
                candidates, offerable = best(stage.depth if stage.strict else max(stage.depth, k)), True
            candidates, order = stage.scored(candidates), None
        return best(k)

    def _offerable(
        self, candidates: Candidates, order: np.ndarray, count: int, notes: list[_Notes], more: np.ndarray
    ) -> np.ndarray:
        """The places of each context's first `count` candidates that pass the screens and repeat nothing.

        `more` stays true for the contexts that are short of them.
        """
        repeats = self.repeats(self.corpus, candidates.contexts)
        kept: list[list[int]] = [[] for _ in notes]
        cursors, ends, spare = candidates.offsets[:-1].tolist(), candidates.offsets[1:].tolist(), 1 + count // 8
        while waiting := [at for at in range(len(kept)) if len(kept[at]) < count and cursors[at] < ends[at]]:
            wanted: list[int] = []
            for at in waiting:
                start, cursors[at] = cursors[at], min(ends[at], cursors[at] + count - len(kept[at]) + spare)
                wanted += range(start, cursors[at])
            places = order[wanted]
            some = candidates.take(places)
            keys, verdicts = repeats.keys(some.texts), self._verdicts(some)
            candidates.known[places] = some.known
            columns = places.tolist(), some.owners.tolist(), some.rows.tolist(), keys, verdicts
            for place, at, row, key, verdict in zip(*columns, strict=True):
                if len(kept[at]) == count or not ends[at]:
                    continue
                if verdict is None:
                    if repeats.admits(at, key, row):
                        kept[at].append(place)
                    continue
                notes[at].withheld.append((row, verdict.reason))
                if not kept[at] and (verdict.final or not notes[at].reason):
                    notes[at].reason = f"The best reply was withheld: {verdict.reason}"
                    if verdict.final:
                        ends[at], more[at] = 0, False
            spare *= 8
        more &= [len(places) < count for places in kept]
        return np.array([place for places in kept for place in places], np.int64)

    def _verdicts(self, candidates: Candidates) -> Sequence[Withheld | None]:
        verdicts: Sequence[Withheld | None] = [None] * len(candidates)
        for screen in self.screens:
            if any(found := screen.withhold(candidates)):
                verdicts = [first or own for first, own in zip(verdicts, found, strict=True)]
        return verdicts

    def _replies(self, best: Candidates, notes: list[_Notes]) -> list[Replies]:
        explain, store, nothing = best.contexts.options.explain, self.corpus.store, [None] * len(best)
        ids = iter(store.ids("comment", best.rows[best.rows >= 0]))
        confidences = nothing if best.confidence is None else best.confidence.tolist()
        columns = best.texts, best.scores.tolist(), best.rows.tolist(), self._details(best) if explain else nothing
        replies = [
            Reply(self.show(text), score, next(ids), "retrieved", details, confidence)
            if row >= 0
            else Reply(text, score, None, "generated", details, confidence)
            for text, score, row, details, confidence in zip(*columns, confidences, strict=True)
        ]
        bounds = best.offsets.tolist()
        answers = [Replies(replies[bounds[at] : bounds[at + 1]], note.reason) for at, note in enumerate(notes)]
        for answer, note in zip(answers, notes, strict=True) if explain else ():
            ids = iter(store.ids("comment", np.array([row for row, _ in note.withheld if row >= 0], np.int64)))
            answer.withheld = [{"id": next(ids) if row >= 0 else None, "reason": why} for row, why in note.withheld]
        return answers

    def _details(self, best: Candidates) -> list[dict[str, Any]]:
        store, stored = self.corpus.store, best.rows >= 0
        partners = store.partners("comment", best.rows[stored])
        rows = partners.values[partners.offsets[:-1]]
        if best.posts is not None:
            rows = np.where(best.posts[stored] >= 0, best.posts[stored], rows)
        posts, details = iter(store.texts("post", rows)), []
        for at in range(len(best)):
            own: dict[str, Any] = {"from": [name for name, found in best.found_by.items() if not np.isnan(found[at])]}
            if stored[at]:
                own["post"] = display(next(posts))
            elif best.details is not None:
                own |= best.details[at] or {}
            if best.features:
                own["features"] = {name: float(values[at]) for name, values in best.features.items()}
            details.append(own)
        return details


def _settled(answer: Replies, options: ReplyOptions) -> Replies:
    """Without the replies that are too unsure, and with a reason and the fallback if none is left."""
    if options.min_confidence and answer:
        surest = max(reply.confidence or 0.0 for reply in answer)
        answer[:] = [reply for reply in answer if (reply.confidence or 0.0) >= options.min_confidence]
        if not answer:
            unsure = (
                f"No reply is sure enough: the best has a confidence of {surest:.2f}, below {options.min_confidence:g}."
            )
            answer.reason = f"{answer.reason} {unsure}" if answer.reason else unsure
    if not answer:
        answer.reason = answer.reason or NO_MATCH
        if options.fallback:
            answer.append(Reply(options.fallback, 0.0, None, "fallback"))
    return answer
