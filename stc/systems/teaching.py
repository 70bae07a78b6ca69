"""`stc train --llm`: a language model labels candidates for the corpus's own posts."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from indexer.text import display
from stc.llm.client import Client, Failure
from stc.llm.rubric import Rubric, pack
from stc.llm.settings import LlmSettings
from stc.systems.labels import Judged, count_labels
from stc.systems.resources import Resources
from stc.systems.retriever import retriever
from stc_core.errors import StcError
from stc_core.progress import log, progress
from stc_core.protocols import Replies, ReplyOptions

TOP, DEEPER, DEPTH = 6, 4, 30  # a post's candidates: the best few, and some drawn from the rest of the best 30
POSTS_A_BATCH = 50
LEAST_ANSWERED = 0.8


class _Question(NamedTuple):
    context: tuple[str, ...]
    replies: tuple[str, ...]


def label_corpus(resources: Resources, settings: LlmSettings, budget: int, seed: int, known: Judged) -> Judged:
    """`known` is what this model has labelled before. It counts against the budget, and is returned with the rest."""
    client, rubric = Client(settings, resources.path), Rubric.load("graded")
    judged = {context: dict(labels) for context, labels in known.items()}
    had = count_labels(known)
    questions = _questions(resources, max(budget - had, 0), seed, known)
    groups, got, problem = pack(questions), 0, "their answers are missing"
    for at, answer in client.ask([rubric.request(group) for group in groups]):
        if isinstance(answer, Failure):
            problem = answer.reason
            continue
        for question, (label, marks) in zip(groups[at], answer, strict=True):
            # A rude or tactless reply is not to be ranked high, however apt.
            judged.setdefault(question.context, {})[question.replies[0]] = 0.0 if marks else int(label) / 2
        got += len(answer)
    if client.written:
        raise StcError(f"Nothing is trained yet: have {settings.requests} answered, then give --llm-answers FILE.")
    if got < len(questions):
        said = f"{settings.model} labelled {got:,} of {len(questions):,} candidates; for the rest, {problem}"
        if had + got < LEAST_ANSWERED * (had + len(questions)):
            raise StcError(f"{said}. Nothing is trained; its answers are cached, so asking again costs only the rest.")
        log.warning(said)
    if not judged:
        raise StcError("No post of this corpus has a candidate to label, beside its own comments: add more pairs.")
    order = dict.fromkeys([*known, *(question.context for question in questions)])  # not that of the answers' arrival
    return {context: judged[context] for context in order if context in judged}


def _questions(resources: Resources, count: int, seed: int, known: Judged) -> list[_Question]:
    questions = []
    with progress("Finding candidates", count) as advance:
        for question in islice(chain.from_iterable(_by_post(resources, seed, known)), count):
            questions.append(question)
            advance(1)
    return questions


def _by_post(resources: Resources, seed: int, known: Judged) -> Iterator[list[_Question]]:
    rng, store, seen = np.random.default_rng(seed), resources.corpus.store, set(known)
    rows = rng.permutation(resources.corpus.counts["post"]).astype(np.int32)
    for start in range(0, len(rows), POSTS_A_BATCH):
        batch = rows[start : start + POSTS_A_BATCH]
        fresh = {(display(text),): row for row, text in zip(batch, store.texts("post", batch), strict=True)}
        fresh = {context: row for context, row in fresh.items() if context not in seen and context[0].strip()}
        seen.update(fresh)
        found = retriever(resources).respond(list(fresh), ReplyOptions(k=DEPTH))
        for (context, row), replies in zip(fresh.items(), found, strict=True):
            texts = _from_other_posts(resources, row, replies)
            chosen = [*texts[:TOP], *(texts[TOP + at] for at in rng.permutation(len(texts[TOP:]))[:DEEPER])]
            yield [_Question(context, (chosen[at],)) for at in rng.permutation(len(chosen))]


def _from_other_posts(resources: Resources, post: int, replies: Replies) -> list[str]:
    """A new post has no comments of its own in the corpus, so those that answer only this one would teach nothing."""
    store = resources.corpus.store
    posts = store.partners("comment", store.find("comment", [reply.id or "" for reply in replies]))
    return [reply.text for at, reply in enumerate(replies) if (posts[at] != post).any()]
