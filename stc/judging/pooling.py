"""Turning runs into items to judge."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stc.evaluation.items import TextLookup, one_line, some, text_hash, text_item
from stc.evaluation.matching import UNJUDGED, Judgments
from stc.evaluation.qrels import Qrels
from stc.evaluation.runs import DEPTH, Entry, Run
from stc.judging.items import Item, item_key
from stc.judging.store import JudgmentStore
from stc_core.errors import StcError


def graded_key(topic: str, text: str) -> str:
    return item_key(topic, text_hash(text))


def pool_replies(
    store: JudgmentStore,
    runs: Sequence[Run],
    posts: Mapping[str, str],
    depth: int = DEPTH,
    judged: Qrels | None = None,
    comment_texts: TextLookup | None = None,
) -> list[Item]:
    """Add each distinct reply in the runs' top `depth`, unless `judged` has it, and return those items."""
    known = Judgments(judged or Qrels({}), comment_texts)
    items: dict[str, Item] = {}
    top_replies: dict[str, dict[str, str | int]] = {}
    for run in runs:
        as_text = run.kind == "generation"
        tops = top_replies[run.name] = {}
        for topic, ranked in _on_topics(run.with_texts(comment_texts), posts).items():
            for entry in ranked[:depth]:
                if (level := known.level(topic, entry)) != UNJUDGED:
                    tops.setdefault(topic, level)
                    continue
                text = _text(run, entry)
                key = graded_key(topic, text)
                tops.setdefault(topic, key)
                item = items.get(key) or Item(key, topic, (posts[topic],), (text,))
                name = text_item(text) if as_text or entry.id is None else entry.id
                items[key] = replace(item, names=(*item.names, name))
        tops.update((topic, 0) for topic in posts if topic not in tops)  # no reply gains nothing
    store.add_pool("graded", list(items.values()), top_replies, judged)
    return list(items.values())


def pool_pairs(
    store: JudgmentStore, runs: Sequence[Run], contexts: Mapping[str, str | Sequence[str]], seed: int = 0
) -> list[Item]:
    """Set the first run's top reply against each other run's. Each is shown first for half of the topics."""
    if len(runs) < 2:
        raise StcError("pairwise judging needs a system and at least one baseline; give two or more")
    system, *baselines = runs
    ours = _top_replies(system, contexts)
    rng = random.Random(seed)
    items = []
    for baseline in baselines:
        theirs, systems = _top_replies(baseline, contexts), (system.name, baseline.name)
        topics = [topic for topic in ours if topic in theirs]
        swapped = set(rng.sample(topics, (len(topics) + rng.getrandbits(1)) // 2))
        for topic in topics:
            turns = contexts[topic]
            context, pair = (turns,) if isinstance(turns, str) else tuple(turns), (ours[topic], theirs[topic])
            key, swap = item_key(topic, context, systems, pair), topic in swapped
            items.append(Item(key, topic, context, pair[::-1] if swap else pair, systems=systems, swapped=swap))
    store.add_pool("pairwise", items, {run.name: {} for run in runs})
    keys = {item.key for item in items}
    return [item for item in store.items("pairwise") if item.key in keys]  # with the sides first drawn for them


def _top_replies(run: Run, contexts: Mapping[str, object]) -> dict[str, str]:
    return {topic: _text(run, ranked[0]) for topic, ranked in _on_topics(run, contexts).items() if ranked}


def _on_topics(run: Run, topics: Mapping[str, object]) -> dict[str, Sequence[Entry]]:
    """The topic file chooses the topics, so that a part of a run can be judged."""
    entries = {topic: ranked for topic, ranked in run.entries.items() if topic in topics}
    if not entries:
        raise StcError(f"{run.name} answers {some(list(run.entries), 2)}, which the topics lack; give its topic file")
    return entries


def _text(run: Run, entry: Entry) -> str:
    if entry.text is None:
        raise StcError(f"{run.name}: the text of {entry.id} is unknown; give -w the workspace that holds it")
    return one_line(entry.text)
