"""Where the hybrid's candidates come from, and which of them it will not offer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from indexer.text import reply_keys
from rankers.matches import Knowledge
from stc_core.protocols import MAX_HITS, Context, Field, Queries
from stc_core.ragged import Ragged

DEPTHS = {"comments": 100, "similar posts": 10, "pairs": 100, "dual encoder": 200}  # hits asked of each search
_COMMENTS_A_POST = 8
_NEAR_COPY = 0.8  # twice the characters in common, over both lengths


@dataclass(frozen=True, eq=False)
class Pool:
    """One context's distinct comments that are fit to offer, in the corpus's order."""

    entries: np.ndarray
    texts: list[str]
    found_by: Mapping[str, np.ndarray]

    def origins(self, entry: int) -> list[str]:
        return [source for source, entries in self.found_by.items() if entry in entries]


def gather(knowledge: Knowledge, contexts: Sequence[Context], depths: Mapping[str, int] = DEPTHS) -> list[Pool]:
    catalogue, queries = knowledge.catalogue, knowledge.corpus.context_queries(contexts)
    found = {
        source: _search(knowledge, contexts, queries, source, min(depth, MAX_HITS)) for source, depth in depths.items()
    }
    pools = []
    for at in range(len(contexts)):
        found_by = {source: entries[at] for source, entries in found.items()}
        entries = np.unique(np.concatenate(list(found_by.values())))
        entries = entries[catalogue.offerable[entries]]
        pools.append(Pool(entries, knowledge.corpus.store.texts("comment", catalogue.rows[entries]), found_by))
    return pools


def _search(
    knowledge: Knowledge, contexts: Sequence[Context], queries: Queries, source: str, depth: int
) -> list[np.ndarray]:
    """Each context's catalogue entries."""
    corpus, latent = knowledge.corpus, knowledge.latent
    if source == "dual encoder":
        return latent.neighbours.search(latent.encoder.embed_contexts(contexts), depth)
    fields: dict[str, Field] = {"comments": "comment", "similar posts": "post", "pairs": "pair"}
    rows = corpus.index.search(queries, fields[source], depth).rows
    if source == "pairs":
        rows = Ragged(corpus.store.pairs(rows.values)[:, 1], rows.offsets)
    elif source == "similar posts":
        comments = corpus.store.partners("post", rows.values).take(np.arange(len(rows.values)), _COMMENTS_A_POST)
        rows = Ragged(comments.values, comments.offsets[rows.offsets])
    return list(Ragged(knowledge.catalogue.entries[rows.values], rows.offsets))


def _near_copy(first: str, second: str) -> bool:
    if 2 * min(len(first), len(second)) < _NEAR_COPY * (len(first) + len(second)):
        return False
    matcher = SequenceMatcher(None, first[:1000], second[:1000], autojunk=False)
    return matcher.quick_ratio() >= _NEAR_COPY and matcher.ratio() >= _NEAR_COPY


def fresh(context: Context, texts: Sequence[str], order: Iterable[int], k: int) -> list[int]:
    """The first k places in `order` whose texts neither echo a turn nor nearly repeat an earlier one."""
    turns, keys = reply_keys(context), reply_keys(texts)
    kept: list[int] = []
    for at in order:
        if len(kept) == k:
            break
        key = keys[at]
        if not key or key in turns[-1] or any(_near_copy(key, turn) for turn in turns):
            continue
        if not any(_near_copy(key, keys[other]) for other in kept):
            kept.append(at)
    return kept
