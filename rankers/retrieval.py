"""Retrieval as a Responder: a search proposes comments, a reranker may reorder them, the first k distinct are kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from indexer.corpus import Corpus
from indexer.text import display, reply_keys
from stc_core.protocols import MAX_HITS, Context, Hits, Queries, Reply, ReplyOptions
from stc_core.ragged import Ragged

MakeQueries = Callable[[Sequence[Context]], Queries]
Rerank = Callable[[Queries, Ragged], np.ndarray]  # queries and their candidates' rows -> a score a candidate


@dataclass(frozen=True)
class Retriever:
    corpus: Corpus
    make_queries: MakeQueries
    rerank: Rerank | None = None
    depth: int = 0  # how many hits the reranker sees
    origin: str = "comments"

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        queries = self.make_queries(contexts)
        replies: list[list[Reply]] = [[] for _ in contexts]
        waiting = np.arange(len(contexts))
        depth = max(self.depth, options.k + options.k // 2 + 1)
        while len(waiting):
            depth = min(depth, MAX_HITS)
            asked = queries.take(waiting)
            hits = self.corpus.index.search(asked, "comment", depth)
            ranked = hits if self.rerank is None else _reordered(hits.rows, self.rerank(asked, hits.rows))
            chosen = distinct_replies(self.corpus, [contexts[at] for at in waiting.tolist()], ranked, options.k)
            for at, found in zip(waiting.tolist(), chosen, strict=True):
                replies[at] = found
            # Repeats can crowd a list: look deeper wherever there are more hits to be had.
            short = np.array([len(found) < options.k for found in chosen])
            waiting = waiting[short & (hits.rows.lengths == depth) & (depth < MAX_HITS)]
            depth *= 4
        return [self._explained(found) for found in replies] if options.explain else replies

    def _explained(self, replies: list[Reply]) -> list[Reply]:
        store = self.corpus.store
        partners = store.partners("comment", store.find("comment", [reply.id or "" for reply in replies]))
        posts = store.texts("post", partners.values[partners.offsets[:-1]])
        feature = "word2vec cosine" if self.rerank else "BM25"
        return [
            replace(reply, details={"from": [self.origin], "post": display(post), "features": {feature: reply.score}})
            for reply, post in zip(replies, posts, strict=True)
        ]


def _reordered(rows: Ragged, scores: np.ndarray) -> Hits:
    order = np.lexsort((rows.values, -scores, rows.owners))
    return Hits(Ragged(rows.values[order], rows.offsets), Ragged(scores[order], rows.offsets))


def distinct_replies(corpus: Corpus, contexts: Sequence[Context], ranked: Hits, k: int) -> list[list[Reply]]:
    """Each context's first k comments that show something, and repeat neither each other nor a turn."""
    turn_keys = iter(reply_keys([turn for context in contexts for turn in context]))
    seen = [{"", *(next(turn_keys) for _ in context)} for context in contexts]
    kept: list[list[tuple[int, str]]] = [[] for _ in contexts]
    cursors, ends = ranked.rows.offsets[:-1].tolist(), ranked.rows.offsets[1:].tolist()
    spare = 1
    # Only as many texts are read as it takes, which is seldom more than k a context.
    while waiting := [at for at in range(len(contexts)) if len(kept[at]) < k and cursors[at] < ends[at]]:
        wanted: list[tuple[int, int]] = []
        for at in waiting:
            stop = min(ends[at], cursors[at] + k - len(kept[at]) + spare)
            wanted += [(at, place) for place in range(cursors[at], stop)]
            cursors[at] = stop
        texts = corpus.store.texts("comment", ranked.rows.values[[place for _, place in wanted]])
        for (at, place), text, key in zip(wanted, texts, reply_keys(texts), strict=True):
            if key not in seen[at] and len(kept[at]) < k:
                seen[at].add(key)
                kept[at].append((place, text))
        spare *= 8
    places = [place for found in kept for place, _ in found]
    ids = iter(corpus.store.ids("comment", ranked.rows.values[places]))
    scores = iter(ranked.scores.values[places].tolist())
    return [[Reply(display(text), next(scores), next(ids), "retrieved") for _, text in found] for found in kept]
