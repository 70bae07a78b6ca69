"""The LSTM-VAE, in the shape in which the hybrid uses a generator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rankers.signals import GOOD, Signal
from stc_core.protocols import Candidates, Context

if TYPE_CHECKING:
    from generator.vae.inference import VaeModel

DRAWS, BEAM_WIDTH = 4, 4
OFFERED = 3  # the generator knows best which of its drafts are fluent
_LIKELIHOODS = ("reply given post", "gain from the post", "post given reply")


@dataclass(frozen=True)
class HybridGenerator:
    vae: Callable[[], VaeModel]  # loaded on first use: --no-generate need not wait for torch

    def drafts(self, context: Context, seed: int) -> list[str]:
        from generator.vae.inference import SAMPLING, Steering

        vae, beams = self.vae(), replace(SAMPLING, method="beam", width=BEAM_WIDTH)
        drafts = vae.drafts(context[-1], DRAWS, Steering(), beams, seed)
        texts = list(dict.fromkeys(draft.text for draft in drafts if not draft.cut))
        scores = vae.relevance.score(Candidates.of([context], [texts]))
        return [texts[at] for at in np.argsort(-scores, kind="stable")[:OFFERED]]

    def likelihoods(self, candidates: Candidates) -> list[Signal]:
        features = self.vae().statistics(candidates).features()
        return [Signal(f"likelihoods: {name}", GOOD, features[name]) for name in _LIKELIHOODS]
