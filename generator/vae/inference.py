"""A trained generator: drafting replies to a post, and the likelihoods of given ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from generator.decoding import Decoding, Stepper, decode
from generator.likelihood import Likelihoods
from generator.tokens import NUMBER, join, model_tokens
from generator.vae.batches import FIRST_TOPIC, PLAIN, REVERSE, Batch, Sources, as_source, as_target, joined
from generator.vae.guidance import OwnWords, SingleMarks
from generator.vae.model import Vae
from generator.vae.ngrams import NgramFilter
from generator.vae.ranking import ReplyStatistics, has_clauses, overlaps, own_gains
from generator.vae.settings import VaeSettings
from generator.vae.stepper import VaeStepper
from generator.vocabulary import Vocabulary
from stc_core.devices import bound_kernel_caches, choose_device, fast_dtype
from stc_core.parts import Part
from stc_core.protocols import Candidates, Context
from stc_core.ragged import Ragged
from stc_core.seeds import seed_of
from stc_core.training import load_weights

TEXTS_A_BATCH = 256
MAX_SCORED_TOKENS = 200  # of a reply
SENTENCE_TOKENS = 20  # a reply may be this long, however short its post
MAX_NOISE = 1e3  # far past where every gate saturates; more would overflow
SAMPLING = Decoding("sample", temperature=0.7, min_share=0.05, min_length=5, no_repeat=3)


@dataclass(frozen=True)
class Steering:
    """z is the prior's mean plus N(mean, deviation) noise, in units of the prior's standard deviation."""

    topic: int = -1
    mean: float = 0.0
    deviation: float = 0.8
    boost: float = 0.0  # on the topic, beyond what training put on it
    with_z: bool = True
    own_words: bool = False  # for beams only


@dataclass(frozen=True)
class Draft:
    text: str
    log_probability: float  # under its own z and topic, a token
    cut: bool  # by the length limit


class StatisticsScorer:
    def __init__(self, vae: "VaeModel", measure: Callable[[ReplyStatistics], np.ndarray]) -> None:
        self.vae, self.measure = vae, measure

    def score(self, candidates: Candidates) -> np.ndarray:
        return self.measure(self.vae.statistics(candidates))


class VaeModel:
    """It reads a context's last turn. Each post has its own batches, so results never depend on the other posts."""

    def __init__(
        self, model: Vae, vocabulary: Vocabulary, phrases: NgramFilter, language: str, device: torch.device
    ) -> None:
        self.phrases = phrases
        bound_kernel_caches()
        # On a GPU the weights stay float32: cuDNN would copy bfloat16 ones at every token.
        self.model = (
            model.to(device, fast_dtype(device) if device.type == "cpu" else torch.float32).eval().requires_grad_(False)
        )
        self.settings, self.vocabulary, self.language, self.device = model.settings, vocabulary, language, device
        self.banned = (*Decoding.banned, *([vocabulary.ids[NUMBER]] if NUMBER in vocabulary.ids else []))
        self.marks = np.flatnonzero([not any(map(str.isalnum, token)) for token in vocabulary.tokens])
        self.reply_given_post = StatisticsScorer(self, lambda statistics: statistics.reply)
        self.post_given_reply = StatisticsScorer(self, lambda statistics: statistics.post)
        self.relevance = StatisticsScorer(self, ReplyStatistics.total)

    @classmethod
    def load(cls, part: Part, topics: int, language: str) -> "VaeModel":
        vocabulary = Vocabulary.load(part.folder / "vocabulary.json")
        model = Vae(VaeSettings(**part.facts["settings"]), len(vocabulary), topics)
        load_weights(model, part.folder / "weights.safetensors")
        return cls(model, vocabulary, NgramFilter(part.array("phrases")), language, choose_device())

    def encode(self, texts: Sequence[str], limit: int) -> Ragged:
        return self.vocabulary.encode([row[:limit] for row in model_tokens(texts)])

    def drafts(
        self, post: str, count: int, steering: Steering, decoding: Decoding = SAMPLING, seed: int = 0
    ) -> list[Draft]:
        """A reply (or a beam) for each of `count` draws of z, no longer than the post or else one sentence."""
        ids = self.encode([post], self.settings.post_length)
        seed = seed_of(seed, ids.values.tolist())
        stepper: Stepper = self._stepper(ids, count, steering, decoding, seed)
        if steering.own_words:
            alone = self._stepper(Ragged.of([[]]), count, Steering(with_z=False), decoding, seed)
            stepper = OwnWords(stepper, alone, torch.tensor(np.unique(ids.values), device=self.device).long())
        stepper = SingleMarks(stepper, torch.as_tensor(self.marks, device=self.device))
        limit = min(max(len(ids.values), SENTENCE_TOKENS), self.settings.reply_length)
        decoding = replace(decoding, banned=self.banned, min_length=min(decoding.min_length, (limit + 1) // 2))
        beams = decode(stepper, [limit] * count, decoding, range(seed, seed + count), self.device)
        return [
            Draft(self._text(found.tokens), found.log_probability / (len(found.tokens) + 1), found.cut)
            for beam in beams
            for found in beam
        ]

    def _stepper(self, post: Ragged, count: int, steering: Steering, decoding: Decoding, seed: int) -> VaeStepper:
        memory = self.model.encode(Sources.of(as_source(post, self.settings.post_length), self.device))
        signal = torch.tensor([PLAIN if steering.topic < 0 else FIRST_TOPIC + steering.topic], device=self.device)
        mean, log_std = self.model.prior_of(memory.summary, signal)
        shape = (count if steering.with_z else 0, self.settings.latent)
        noise = np.random.default_rng(seed).normal(steering.mean, steering.deviation, shape)
        z = mean + log_std.exp() * torch.as_tensor(noise.clip(-MAX_NOISE, MAX_NOISE)).to(mean)
        stepper = VaeStepper(self.model, memory, signal.new_zeros(count), signal.expand(count), z, decoding.negligible)
        if steering.topic >= 0:
            stepper.boost_topic(steering.topic, steering.boost)
        return stepper

    def _text(self, ids: list[int]) -> str:
        return join(self.vocabulary.decode(ids), self.language)

    def statistics(self, candidates: Candidates) -> ReplyStatistics:
        """Both likelihoods of each candidate, and what is needed to weigh them."""
        bounds = candidates.offsets.tolist()
        return ReplyStatistics.joined(
            [
                self._statistics(context[-1], candidates.texts[start : min(start + TEXTS_A_BATCH, end)])
                for context, first, end in zip(candidates.contexts, bounds, bounds[1:], strict=False)
                for start in range(first, end, TEXTS_A_BATCH)
            ]
        )

    def _statistics(self, post: str, texts: Sequence[str]) -> ReplyStatistics:
        settings, count = self.settings, len(texts)
        asked, replies = self.encode([post], settings.post_length), self.encode(texts, MAX_SCORED_TOKENS)
        sources = joined(
            as_source(joined(asked, Ragged.of([[]])), settings.post_length),
            as_source(replies, settings.reply_length, reverse=True),
        )
        forwards, backwards = as_target(replies), as_target(asked, settings.reply_length).take(np.zeros(count))
        source_of = np.concatenate([np.repeat([0, 1], count), 2 + np.arange(count)])
        signals = np.repeat([PLAIN, PLAIN, REVERSE], count)
        batch = Batch.of(sources, joined(forwards, forwards, backwards), source_of, self.device, signals)
        table = self.model.log_probability_table(batch, self.model.encode(batch.sources))
        given, alone, backward = table.cpu().numpy().reshape(3, count, -1)
        return ReplyStatistics(
            given.sum(1),
            own_gains(forwards, asked[0], given - alone),
            backward.sum(1),
            forwards.lengths,
            backwards.lengths,
            has_clauses(replies, self.marks),
            self.phrases.unseen(replies, asked),
            *overlaps(replies, asked[0]),
        )

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        """Exact: the decoder is given neither z nor a topic."""
        posts = self.encode([context[-1] for context in contexts], self.settings.post_length)
        sources, targets = (
            as_source(posts, self.settings.post_length),
            as_target(self.encode(replies, MAX_SCORED_TOKENS)),
        )
        totals = np.empty(len(replies))
        for start in range(0, len(replies), TEXTS_A_BATCH):
            rows = np.arange(start, min(start + TEXTS_A_BATCH, len(replies)))
            batch = Batch.of(sources.take(rows), targets.take(rows), rows - start, self.device)
            totals[rows] = self.model.log_probabilities(batch, self.model.encode(batch.sources)).cpu().numpy()
        return Likelihoods(totals, targets.lengths, self.vocabulary.fingerprint)
