"""G1 to G5: draft many replies, rank them, and list the best that repeat nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from generator.decoding import Decoding
from generator.likelihood import Likelihoods
from generator.topics import TopicModel
from generator.vae.inference import SAMPLING, Draft, Steering, VaeModel
from indexer.text import reply_keys
from stc_core.errors import StcError
from stc_core.protocols import Candidates, Context, Reply, ReplyOptions
from stc_core.seeds import seed_of

DRAFTS, UNRANKED_DRAFTS = 128, 20  # in the first round, if it has only one method
MAX_DRAFTS = 256  # in one round
ROUNDS = 16
PATIENT_ROUNDS = 3  # after these, drafts cut short by the length limit fill the list
NARROW_BEAMS = 12
NARROW_BEAM, WIDE_BEAM = (replace(SAMPLING, method="beam", width=width) for width in (4, 64))
ASKED_BOOST, OWN_BOOST = 0.8, 0.2  # on a topic that the user asks for, and on one that the system chooses
TOPIC_WEIGHT = 15.0  # in the ranking, of the topic's share of a draft, for each unit of boost

Search = tuple[int, Steering, Decoding]  # the first is the number of draws of z


@dataclass(frozen=True)
class Generator:
    vae: VaeModel
    topics: TopicModel
    choose_topics: Callable[[Sequence[Context]], list[int]] | None  # -1 for none
    mean: float
    deviation: float
    sieve: Callable[
        [Context], Callable[[str], bool]
    ]  # gives a test that admits no echo, nor a reply like an earlier one

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        if options.topic is not None and not 0 <= options.topic < len(self.topics):
            raise StcError(
                f"There is no topic {options.topic}: choose from 0 to {len(self.topics) - 1}; `stc topics` lists them."
            )
        if options.topic is None and self.choose_topics and contexts:
            topics = self.choose_topics(contexts)
        else:
            topics = [-1 if options.topic is None else options.topic] * len(contexts)
        mean = self.mean if options.noise_mean is None else options.noise_mean
        deviation = self.deviation if options.noise is None else options.noise
        boost = OWN_BOOST if options.topic is None else ASKED_BOOST
        return [
            list(islice(self._replies(context, Steering(topic, mean, deviation, boost), options), options.k))
            for context, topic in zip(contexts, topics, strict=True)
        ]

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        return self.vae.likelihoods(contexts, replies)

    def _replies(self, context: Context, steering: Steering, options: ReplyOptions) -> Iterator[Reply]:
        """Round after round, for as long as they are wanted. So a shorter list is the start of a longer one."""
        post, admits, lowest = context[-1], self.sieve(context), np.inf
        origin: dict[str, Any] = {"from": ["generator"]}
        if steering.topic >= 0 and options.explain:
            origin |= {"topic": steering.topic, "topic_words": self.topics.words(steering.topic)}
        for drafts in filter(None, self._rounds(post, steering, options)):
            texts = [draft.text for draft in drafts]
            likelihood = {"likelihood": np.array([draft.log_probability for draft in drafts])}
            parts = likelihood if options.rerank is False else self._contributions(post, texts, steering)
            scores = np.sum(list(parts.values()), 0)
            if scores.max() > lowest:  # run files are ordered by score
                parts["late draft"] = np.full(len(texts), lowest - scores.max())
                scores = np.minimum(scores + parts["late draft"], lowest)
            for at in np.argsort(-scores, kind="stable"):
                if admits(texts[at]):
                    lowest, features = float(scores[at]), {name: float(part[at]) for name, part in parts.items()}
                    details = origin | {"features": features} if options.explain else None
                    yield Reply(texts[at], lowest, None, "generated", details)

    def _contributions(self, post: str, texts: list[str], steering: Steering) -> dict[str, np.ndarray]:
        parts = self.vae.statistics(Candidates.of([[post]], [texts])).contributions()
        if steering.topic >= 0:
            shares = self.topics.mixtures(self.topics.corpus.terms(texts))[:, steering.topic]
            parts["topic"] = TOPIC_WEIGHT * steering.boost * shares
        return parts

    def _rounds(self, post: str, steering: Steering, options: ReplyOptions) -> Iterator[list[Draft]]:
        """Each round's new drafts. Those after the first only fill a list, with ever hotter samples."""
        seen: set[str] = set()
        for attempt in range(ROUNDS):
            searches = [_filler(steering, attempt)] if attempt else _first_searches(steering, options)
            drafts = [
                draft
                for number, search in enumerate(searches)
                for draft in self.vae.drafts(post, *search, seed_of(options.seed, attempt, number))
                if not draft.cut or attempt >= PATIENT_ROUNDS
            ]
            new: dict[str, Draft] = {}
            for key, draft in zip(reply_keys([draft.text for draft in drafts]), drafts, strict=True):
                if key not in seen and any(map(str.isalnum, key)):
                    new.setdefault(key, draft)
            seen.update(new)
            yield list(new.values())


def _first_searches(steering: Steering, options: ReplyOptions) -> list[Search]:
    if options.decoding or options.rerank is False:
        count = UNRANKED_DRAFTS if options.rerank is False else DRAFTS
        if options.decoding == "beam":
            return [(count // NARROW_BEAM.width, steering, NARROW_BEAM)]
        return [(count, steering, replace(SAMPLING, method=options.decoding or "sample"))]
    # The best drafts are written without z, but noise that the user asks for must reach them all.
    wide = replace(steering, with_z=options.noise is not None or options.noise_mean is not None)
    return [(1, wide, WIDE_BEAM), (1, replace(wide, own_words=True), WIDE_BEAM), (NARROW_BEAMS, steering, NARROW_BEAM)]


def _filler(steering: Steering, attempt: int) -> Search:
    heat = SAMPLING.temperature + 0.15 * (attempt - 1)
    decoding = replace(SAMPLING, temperature=heat, min_share=SAMPLING.min_share / 2**attempt)
    return min(32 * 2**attempt, MAX_DRAFTS), steering, decoding
