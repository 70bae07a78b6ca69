"""A trained dialogue model as a Responder, a Scorer and a LanguageModel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from generator.decoding import Decoding, Hypothesis, decode
from generator.dialogue.batch import Batch
from generator.dialogue.dawnet import Channels
from generator.dialogue.keywords import Keywords
from generator.dialogue.learning import likelihoods, new_network
from generator.dialogue.network import Network, Reading, Writer
from generator.dialogue.scenes import Reader, Scene
from generator.dialogue.settings import DialogueSettings
from generator.likelihood import Likelihoods
from generator.tokens import join
from generator.vocabulary import PAD, Vocabulary
from indexer.text import Pipeline, reply_key
from stc_core.parts import map_array, save_arrays
from stc_core.protocols import Candidates, Context, Reply, ReplyOptions
from stc_core.seeds import seed_of
from stc_core.training import load_weights

MIN_DRAFTS, MAX_DRAFTS = 12, 256  # a beam's width, or a round of samples
SAMPLING_ROUNDS = 8


def save_reader(reader: Reader, folder: Path) -> None:
    reader.vocabulary.save(folder / "vocabulary.json")
    save_arrays(folder, {"idf": np.array(reader.keywords.idf, np.float32)})


@dataclass(frozen=True, eq=False)
class DialogueModel:
    network: Network
    reader: Reader
    device: torch.device

    @staticmethod
    def load(
        folder: Path, kind: str, settings: DialogueSettings, pipeline: Pipeline, device: torch.device
    ) -> "DialogueModel":
        keywords = Keywords(map_array(folder, "idf"), settings.keyword_vocabulary)
        reader = Reader(pipeline, Vocabulary.load(folder / "vocabulary.json"), keywords, settings)
        network = new_network(kind, reader)
        load_weights(network, folder / "weights.safetensors")
        return DialogueModel(network.to(device).eval(), reader, device)

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        scenes = [self.reader.question(context, [reply]) for context, reply in zip(contexts, replies, strict=True)]
        return Likelihoods(*likelihoods(self.network, scenes, self.device), self.reader.vocabulary.fingerprint)

    def score(self, candidates: Candidates) -> np.ndarray:
        """Log-probability a token."""
        bounds = candidates.offsets.tolist()
        scenes = [
            self.reader.question(context, candidates.texts[first : min(first + MIN_DRAFTS, end)])
            for context, start, end in zip(candidates.contexts, bounds, bounds[1:], strict=False)
            for first in range(start, end, MIN_DRAFTS)
        ]
        totals, lengths = likelihoods(self.network, scenes, self.device)
        return totals / lengths

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        # One at a time: a product's rounding varies with its number of rows, and a reply must not.
        return [self._replies(context, options) for context in contexts]

    @torch.no_grad()
    def _replies(self, context: Context, options: ReplyOptions) -> list[Reply]:
        scene = self.reader.question(context)
        reading = self.network.read(Batch([scene], self.device))
        details = self._details(scene, reading) if options.explain else None
        replies: list[Reply] = []
        seen, ceiling = {reply_key(context[-1]), ""}, 0.0
        for draft in self._drafts(reading, options, seed_of(options.seed, *context)):
            text = join(self.reader.vocabulary.decode(draft.tokens), self.reader.pipeline.language)
            if (key := reply_key(text)) not in seen:
                seen.add(key)
                ceiling = min(ceiling, draft.log_probability / (len(draft.tokens) + 1))
                replies.append(Reply(text, ceiling, None, "generated", details))
                if len(replies) == options.k or options.decoding == "greedy":
                    break
        return replies

    def _drafts(self, reading: Reading, options: ReplyOptions, seed: int) -> Iterator[Hypothesis]:
        """In the order they are offered, and only as many as are asked for. By default: greedy, then the beam."""
        settings = self.reader.settings
        count = min(max(MIN_DRAFTS, options.k + options.k // 4), MAX_DRAFTS)
        decoding = Decoding(width=count, no_repeat=settings.no_repeat)

        def written(decoding: Decoding, seeds: Sequence[int] = (0,)) -> list[Hypothesis]:
            writer = Writer(self.network, reading)
            writer.keep(torch.zeros(len(seeds), dtype=torch.int64, device=self.device))
            found = decode(writer, [settings.reply_length] * len(seeds), decoding, seeds, self.device)
            return [draft for drafts in found for draft in drafts]

        if options.decoding == "sample":
            for attempt in range(SAMPLING_ROUNDS):
                drafts = written(replace(decoding, method="sample"), [seed_of(seed, attempt, n) for n in range(count)])
                yield from sorted(drafts, key=lambda draft: -draft.log_probability / (len(draft.tokens) + 1))
            return
        if options.decoding != "beam":
            yield from written(decoding)
        yield from written(replace(decoding, method="beam"))

    def _details(self, scene: Scene, reading: Reading) -> dict[str, Any]:
        details: dict[str, Any] = {"from": ["generator"]}
        spelt = self.reader.vocabulary.decode
        if isinstance(reading, Channels) and reading.predicted is not None:
            details["predicted_keywords"] = spelt(word for word in reading.predicted[0].tolist() if word != PAD)
        if isinstance(reading, Channels) and reading.selected is not None:
            weights = zip(spelt(scene.exchanges[0].keywords), reading.selected[0].tolist(), strict=False)
            details["selected_keywords"] = dict(sorted(weights, key=lambda pair: -pair[1]))
        return details
