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
from generator.dialogue.hred import Hred
from generator.dialogue.keywords import Keywords
from generator.dialogue.network import DialogueStepper, Encoding, Network
from generator.dialogue.settings import DialogueSettings
from generator.dialogue.training import likelihoods, new_network
from generator.dialogue.windows import Preprocessor, Window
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


def save_preprocessor(preprocessor: Preprocessor, folder: Path) -> None:
    preprocessor.vocabulary.save(folder / "vocabulary.json")
    save_arrays(folder, {"idf": np.array(preprocessor.keywords.idf, np.float32)})


@dataclass(frozen=True, eq=False)
class DialogueModel:
    network: Network
    preprocessor: Preprocessor
    device: torch.device

    @staticmethod
    def load(
        folder: Path, kind: str, settings: DialogueSettings, pipeline: Pipeline, device: torch.device
    ) -> "DialogueModel":
        keywords = Keywords(map_array(folder, "idf"), settings.keyword_vocabulary)
        preprocessor = Preprocessor(pipeline, Vocabulary.load(folder / "vocabulary.json"), keywords, settings)
        network = new_network(kind, preprocessor)
        load_weights(network, folder / "weights.safetensors")
        return DialogueModel(network.to(device).eval(), preprocessor, device)

    def likelihoods(self, contexts: Sequence[Context], replies: Sequence[str]) -> Likelihoods:
        windows = [
            self.preprocessor.context_window(context, [reply]) for context, reply in zip(contexts, replies, strict=True)
        ]
        found = Likelihoods(*likelihoods(self.network, windows, self.device), self.preprocessor.vocabulary.fingerprint)
        variational = isinstance(self.network, Hred) and self.network.variational
        return replace(found, bound="z is fixed at the prior's mean, as in decoding") if variational else found

    def score(self, candidates: Candidates) -> np.ndarray:
        """Log-probability a token."""
        bounds = candidates.offsets.tolist()
        windows = [
            self.preprocessor.context_window(context, candidates.texts[first : min(first + MIN_DRAFTS, end)])
            for context, start, end in zip(candidates.contexts, bounds, bounds[1:], strict=False)
            for first in range(start, end, MIN_DRAFTS)
        ]
        totals, lengths = likelihoods(self.network, windows, self.device)
        return totals / lengths

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        # One at a time: a product's rounding varies with its number of rows, and a reply must not.
        return [self._replies(context, options) for context in contexts]

    @torch.no_grad()
    def _replies(self, context: Context, options: ReplyOptions) -> list[Reply]:
        window = self.preprocessor.context_window(context)
        encoding = self.network.encode(Batch([window], self.device))
        details = self._details(window, encoding) if options.explain else None
        replies: list[Reply] = []
        seen, ceiling = {*map(reply_key, context), ""}, 0.0
        for draft in self._drafts(encoding, options, seed_of(options.seed, *context)):
            text = join(self.preprocessor.vocabulary.decode(draft.tokens), self.preprocessor.pipeline.language)
            if (key := reply_key(text)) not in seen:
                seen.add(key)
                ceiling = min(ceiling, draft.log_probability / (len(draft.tokens) + 1))
                replies.append(Reply(text, ceiling, None, "generated", details))
                if len(replies) == options.k or options.decoding == "greedy":
                    break
        return replies

    def _drafts(self, encoding: Encoding, options: ReplyOptions, seed: int) -> Iterator[Hypothesis]:
        """In the order they are offered, and only as many as are asked for. By default: greedy, then the beam."""
        settings = self.preprocessor.settings
        count = min(max(MIN_DRAFTS, options.k + options.k // 4), MAX_DRAFTS)
        decoding = Decoding(width=count, no_repeat=settings.no_repeat)

        def written(decoding: Decoding, seeds: Sequence[int] = (0,)) -> list[Hypothesis]:
            stepper = DialogueStepper(self.network, encoding)
            stepper.keep(torch.zeros(len(seeds), dtype=torch.int64, device=self.device))
            found = decode(stepper, [settings.reply_length] * len(seeds), decoding, seeds, self.device)
            return [draft for drafts in found for draft in drafts]

        if options.decoding == "sample":
            for attempt in range(SAMPLING_ROUNDS):
                drafts = written(replace(decoding, method="sample"), [seed_of(seed, attempt, n) for n in range(count)])
                yield from sorted(drafts, key=lambda draft: -draft.log_probability / (len(draft.tokens) + 1))
            return
        if options.decoding != "beam":
            yield from written(decoding)
        yield from written(replace(decoding, method="beam"))

    def _details(self, window: Window, encoding: Encoding) -> dict[str, Any]:
        details: dict[str, Any] = {"from": ["generator"]}
        spelt = self.preprocessor.vocabulary.decode
        if isinstance(encoding, Channels) and encoding.predicted is not None:
            details["predicted_keywords"] = spelt(word for word in encoding.predicted[0].tolist() if word != PAD)
        if isinstance(encoding, Channels) and encoding.selected is not None:
            weights = zip(spelt(window.exchanges[0].keywords), encoding.selected[0].tolist(), strict=False)
            details["selected_keywords"] = dict(sorted(weights, key=lambda pair: -pair[1]))
        return details
