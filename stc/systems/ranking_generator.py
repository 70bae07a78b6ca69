"""The LSTM-VAE, in the shape in which the hybrid uses a generator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from indexer.protocols import Candidates, Context
from rankers.signals import GOOD, Signal

if TYPE_CHECKING:
    from generator.vae.writer import Writer

DRAFTS = 24
_LIKELIHOODS = ("reply given post", "gain from the post", "post given reply")


@dataclass(frozen=True)
class HybridGenerator:
    writer: Callable[[], Writer]  # loaded on first use: --no-generate need not wait for torch

    def drafts(self, context: Context, seed: int) -> list[str]:
        from generator.vae.writer import Steering

        drafts = self.writer().drafts(context[-1], DRAFTS, Steering(), seed=seed)
        return [draft.text for draft in drafts if not draft.cut]

    def likelihoods(self, candidates: Candidates) -> list[Signal]:
        features = self.writer().evidence(candidates).features()
        return [Signal(f"likelihoods: {name}", GOOD, features[name]) for name in _LIKELIHOODS]
