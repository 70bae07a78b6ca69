"""A language model as the assessor of the pool."""

from collections.abc import Sequence
from dataclasses import dataclass

from stc.judging.items import MAX_NAME, Item, shuffled
from stc.judging.store import Judgment, JudgmentStore
from stc.llm.client import Client, Failure
from stc.llm.rubric import ITEMS_PER_REQUEST, Rubric, pack


@dataclass(frozen=True)
class Outcome:
    assessor: str
    judged: int  # by this call
    left: int
    failures: dict[str, str]  # why, by request


def judge_by_model(
    store: JudgmentStore, client: Client, rubric: Rubric, assessor: str | None = None, size: int = ITEMS_PER_REQUEST
) -> Outcome:
    """Ask about every pooled item that this model has not judged. Each answer is recorded as it comes."""
    model = client.settings.model
    name = store.admit_model(assessor or model[-MAX_NAME:], model, rubric)
    waiting = shuffled(store.unjudged(store.items(rubric.mode), name))
    groups = _groups(waiting, store.requests(name), size)
    if client.settings.requests:
        store.note_requests(name, ([item.key for item in group] for group in groups))
    judged, failures = 0, {}
    for at, answer in client.ask([rubric.request(group) for group in groups]):
        if isinstance(answer, Failure):
            failures[answer.request] = answer.reason
            continue
        verdicts = zip(groups[at], answer, strict=True)
        store.record([Judgment(item.key, name, *verdict) for item, verdict in verdicts], by_model=True)
        judged += len(answer)
    return Outcome(name, judged, len(waiting) - judged, failures)


def _groups(items: Sequence[Item], written: Sequence[Sequence[str]], size: int) -> list[list[Item]]:
    """Requests that went into a file keep their items, so that their answers fit however the pool has grown."""
    free = {item.key: item for item in items}
    groups = []
    for keys in written:
        if all(key in free for key in keys):
            groups.append([free.pop(key) for key in keys])
    return groups + pack(list(free.values()), size)
