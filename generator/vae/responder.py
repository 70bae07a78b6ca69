"""G1 to G5: draft many replies, keep the distinct ones, and rank them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from generator.decoding import Decoding
from generator.likelihood import Likelihoods
from generator.topics import TopicModel
from generator.vae.inference import SAMPLING, Draft, Steering, VaeModel
from indexer.text import reply_key, reply_keys
from stc_core.errors import StcError
from stc_core.protocols import Candidates, Context, Reply, ReplyOptions
from stc_core.seeds import seed_of

DRAFTS = 128  # to rank, for up to ten replies
MAX_DRAFTS = 256  # in one round
ROUNDS = 16
PATIENT_ROUNDS = 2  # after these, drafts cut short by the length limit fill the list
BEAM_WIDTH = 4
WIDE_SAMPLING = replace(SAMPLING, temperature=1.0, min_share=0.002)
ASKED_BOOST, OWN_BOOST = 0.8, 0.2  # on a topic that the user asks for, and on one that the system chooses
TOPIC_WEIGHT = 15.0  # in the ranking, of the topic's share of a draft, for each unit of boost


@dataclass(frozen=True)
class Generator:
    vae: VaeModel
    topics: TopicModel
    choose_topics: Callable[[Sequence[Context]], list[int]] | None  # -1 for none
    mean: float
    deviation: float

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
            list(self._replies(context[-1], Steering(topic, mean, deviation, boost), options))
            for context, topic in zip(contexts, topics, strict=True)
        ]

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        return self.vae.likelihoods(contexts, replies)

    def _replies(self, post: str, steering: Steering, options: ReplyOptions) -> Iterator[Reply]:
        drafts, rerank = self._distinct_drafts(post, steering, options), options.rerank is not False
        texts = [draft.text for draft in drafts]
        likelihood = {"likelihood": np.array([draft.log_probability for draft in drafts])}
        parts = self._contributions(post, texts, steering) if rerank else likelihood
        scores = np.sum(list(parts.values()), 0)
        origin: dict[str, Any] = {"from": ["generator"]}
        if steering.topic >= 0 and options.explain:
            origin |= {"topic": steering.topic, "topic_words": self.topics.words(steering.topic)}
        for at in np.argsort(-scores, kind="stable")[: options.k]:
            features = {name: float(part[at]) for name, part in parts.items()}
            details = origin | {"features": features} if options.explain else None
            yield Reply(texts[at], float(scores[at]), None, "generated", details)

    def _contributions(self, post: str, texts: list[str], steering: Steering) -> dict[str, np.ndarray]:
        parts = self.vae.statistics(Candidates.of([[post]], [texts])).contributions()
        if steering.topic >= 0:
            shares = self.topics.mixtures(self.topics.corpus.terms(texts))[:, steering.topic]
            parts["topic"] = TOPIC_WEIGHT * steering.boost * shares
        return parts

    def _distinct_drafts(self, post: str, steering: Steering, options: ReplyOptions) -> list[Draft]:
        """At least ten drafts, or k if that is more, so that a shorter list is the start of a longer one."""
        wanted, echo = max(options.k, 10), reply_key(post)
        count = min(max(0 if options.rerank is False else DRAFTS, 2 * wanted), MAX_DRAFTS)
        finished: dict[str, Draft] = {}
        cut: dict[str, Draft] = {}
        for attempt in range(ROUNDS):
            for number, (draws, decoding) in enumerate(_round(attempt, count, options)):
                drafts = self.vae.drafts(post, draws, steering, decoding, seed_of(options.seed, attempt, number))
                for key, draft in zip(reply_keys([draft.text for draft in drafts]), drafts, strict=True):
                    if key != echo and any(character.isalnum() for character in key):
                        (cut if draft.cut else finished).setdefault(key, draft)
            if len(finished) >= wanted or (attempt >= PATIENT_ROUNDS and len(finished | cut) >= wanted):
                break
        spares = [draft for key, draft in cut.items() if key not in finished]
        return [*finished.values(), *spares[: max(wanted - len(finished), 0)]]


def _round(attempt: int, count: int, options: ReplyOptions) -> list[tuple[int, Decoding]]:
    """Draws of z and how to decode them. Beams give the best reply and samples the variety; later rounds run hotter."""
    if attempt:
        heat = SAMPLING.temperature + 0.15 * (attempt - 1)
        return [(count, replace(SAMPLING, temperature=heat, min_share=SAMPLING.min_share / 2**attempt))]
    beams = replace(SAMPLING, method="beam", width=BEAM_WIDTH)
    if options.decoding == "beam":
        return [(-(-count // BEAM_WIDTH), beams)]
    if options.decoding or options.rerank is False:
        return [(count, replace(SAMPLING, method=options.decoding or "sample"))]
    return [(3 * count // 8 // BEAM_WIDTH, beams), (5 * count // 8, WIDE_SAMPLING)]
