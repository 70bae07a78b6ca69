"""What a source is, and how the proposals of several become one set of candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from indexer.corpus import Corpus
from stc_core.options import MAX_REPLIES
from stc_core.protocols import MAX_HITS, Candidates, Contexts, Hits, Reply, Responder, Scorer, objects
from stc_core.ragged import offsets_of

_FUSION_RANK = 60  # the usual constant of reciprocal rank fusion


@dataclass(frozen=True)
class Source:
    """`propose(contexts, depth)` gives comment rows, or generated replies; either way each context's best first."""

    name: str
    propose: Callable[[Contexts, int], Hits | Sequence[Sequence[Reply]]]
    depth: int = 0
    depth_for: Callable[[int], int] = lambda k: k + k // 2 + 1  # if that is more than `depth`
    scorer: Scorer | None = None  # gives any text the score that this source would
    feature: str | None = None  # what explanations call its score
    on_request: bool = False  # only with the option `generate`
    load: Callable[[], Responder] | None = None  # its generator, if it has one


def generated(load: Callable[[], Responder], scorer: Scorer | None = None, on_request: bool = False) -> Source:
    """A generator as a source. It is loaded when it is first asked."""

    def propose(contexts: Contexts, depth: int) -> Sequence[Sequence[Reply]]:
        return load().respond(contexts, replace(contexts.options, k=min(depth, MAX_REPLIES)))

    return Source("generator", propose, 0, lambda k: k, scorer, on_request=on_request, load=load)


def gather(
    corpus: Corpus, sources: Sequence[Source], contexts: Contexts, k: int, reach: int
) -> tuple[Candidates, np.ndarray]:
    """The candidates, and for each context whether a deeper search might find more."""
    found, more = [], np.zeros(len(contexts), bool)
    for source in sources:
        if contexts.options.generate or not source.on_request:
            depth = min(reach * max(source.depth, source.depth_for(k)), MAX_HITS)
            found.append(_candidates(corpus, source, contexts, source.propose(contexts, depth)))
            more |= (found[-1].offsets[1:] - found[-1].offsets[:-1] >= depth) & (depth < MAX_HITS)
    return found[0] if len(sources) == 1 else _united(found), more


def _candidates(
    corpus: Corpus, source: Source, contexts: Contexts, found: Hits | Sequence[Sequence[Reply]]
) -> Candidates:
    if isinstance(found, Hits):
        rows, scores = found.rows.values, found.scores.values
        known, features = np.empty(len(rows), object), {source.feature or source.name: scores}
        return Candidates(
            contexts, found.rows.offsets, rows, known, scores, corpus.store, {source.name: scores}, features
        )
    drafts = [reply for replies in found for reply in replies]
    scores = np.array([reply.score for reply in drafts], float)
    given = Candidates.of(contexts, [[reply.text for reply in replies] for replies in found])
    details = objects([reply.details for reply in drafts])
    return replace(given, scores=scores, store=corpus.store, found_by={source.name: scores}, details=details)


def _united(found: Sequence[Candidates]) -> Candidates:
    """Each comment once, by row, and then the generated replies. Scores are fused by reciprocal rank."""
    owners, rows = np.concatenate([each.owners for each in found]), np.concatenate([each.rows for each in found])
    keys = owners << 32 | np.where(rows >= 0, rows, (1 << 31) + np.arange(len(rows)))
    keys, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    ranks = np.concatenate([np.arange(len(each)) - each.offsets[each.owners] for each in found])
    found_by, bounds = {}, offsets_of([len(each) for each in found])
    for each, start, stop in zip(found, bounds, bounds[1:], strict=False):
        (name,) = each.found_by
        found_by[name] = np.full(len(keys), np.nan)
        np.fmax.at(found_by[name], places[start:stop], each.scores.astype(float))
    details = None
    if any(each.details is not None for each in found):
        details = np.concatenate([np.empty(len(c), object) if c.details is None else c.details for c in found])[firsts]
    contexts, known = found[0].contexts, np.concatenate([each.known for each in found])[firsts]
    offsets = np.searchsorted(keys >> 32, np.arange(len(contexts) + 1))
    fused = np.bincount(places, 1 / (_FUSION_RANK + 1 + ranks), len(keys))
    return Candidates(contexts, offsets, rows[firsts], known, fused, found[0].store, found_by, details=details)
