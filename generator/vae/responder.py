"""G1 to G5: draft many replies, keep the distinct ones, and rank them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from generator.likelihood import Likelihoods
from generator.seeds import seed_of
from generator.topics import TopicModel
from generator.vae.writer import SAMPLING, Draft, Steering, Writer
from indexer.errors import StcError
from indexer.protocols import Candidates, Context, Reply, ReplyOptions
from indexer.text import reply_key, reply_keys

DRAFTS = 96  # to rank, for up to ten replies
MAX_DRAFTS = 256  # in one round
ROUNDS = 16
PATIENT_ROUNDS = 2  # after these, drafts cut short by the length limit fill the list
BEAM_WIDTH = 8
ASKED_STRESS, OWN_STRESS = 0.8, 0.2  # on a topic that the user asks for, and on one that the system chooses
TOPIC_WEIGHT = 2.0  # in the ranking, of the topic's share of a draft, for each unit of stress


@dataclass(frozen=True)
class Generator:
    writer: Writer
    topics: TopicModel
    choose_topics: Callable[[Sequence[Context]], list[int]] | None  # -1 for none
    mean: float
    deviation: float
    drafts: int = DRAFTS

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
        stress = OWN_STRESS if options.topic is None else ASKED_STRESS
        return [
            self._replies(context[-1], Steering(topic, mean, deviation, stress), options)
            for context, topic in zip(contexts, topics, strict=True)
        ]

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        return self.writer.likelihoods(contexts, replies)

    def _replies(self, post: str, steering: Steering, options: ReplyOptions) -> list[Reply]:
        drafts = self._distinct_drafts(post, steering, options)
        if not drafts:
            return []
        parts = self._contributions(post, drafts, steering, options.rerank is not False)
        scores = np.sum(list(parts.values()), 0)
        details: dict[str, Any] = {"from": ["generator"]}
        if steering.topic >= 0 and options.explain:
            details |= {"topic": steering.topic, "topic_words": self.topics.words(steering.topic)}
        return [
            Reply(
                drafts[at].text,
                float(scores[at]),
                None,
                "generated",
                details | {"features": {name: float(part[at]) for name, part in parts.items()}}
                if options.explain
                else None,
            )
            for at in np.argsort(-scores, kind="stable")[: options.k]
        ]

    def _contributions(self, post: str, drafts: list[Draft], steering: Steering, rerank: bool) -> dict[str, np.ndarray]:
        if not rerank:
            return {"likelihood": np.array([draft.log_probability for draft in drafts])}
        texts = [draft.text for draft in drafts]
        parts = self.writer.evidence(Candidates.of([[post]], [texts])).contributions()
        if steering.topic >= 0:
            shares = self.topics.mixtures(self.topics.corpus.terms(texts))[:, steering.topic]
            parts["topic"] = TOPIC_WEIGHT * steering.stress * shares
        return parts

    def _distinct_drafts(self, post: str, steering: Steering, options: ReplyOptions) -> list[Draft]:
        """At least ten drafts, or k if that is more, so that a shorter list is the start of a longer one."""
        wanted = max(options.k, 10)
        count = min(max(0 if options.rerank is False else self.drafts, 2 * wanted), MAX_DRAFTS)
        decoding = replace(SAMPLING, method=options.decoding or SAMPLING.method, width=BEAM_WIDTH)
        finished: dict[str, Draft] = {}
        cut: dict[str, Draft] = {}
        echo = reply_key(post)
        for attempt in range(ROUNDS):
            rows = -(-count // BEAM_WIDTH) if decoding.method == "beam" else count
            drafts = self.writer.drafts(post, rows, steering, decoding, seed_of(options.seed, attempt))
            for key, draft in zip(reply_keys([draft.text for draft in drafts]), drafts, strict=True):
                if key != echo and any(character.isalnum() for character in key):
                    (cut if draft.cut else finished).setdefault(key, draft)
            if len(finished) >= wanted or (attempt >= PATIENT_ROUNDS and len(finished | cut) >= wanted):
                break
            heat = SAMPLING.temperature + 0.15 * attempt
            decoding = replace(SAMPLING, temperature=heat, min_share=SAMPLING.min_share / 2**attempt)
        spares = [draft for key, draft in cut.items() if key not in finished]
        return [*finished.values(), *spares[: max(wanted - len(finished), 0)]]
