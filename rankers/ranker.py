"""The hybrid's ranker: equal weights, or those that labels have taught."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankers.linear import Weights, stacked, wording
from rankers.matches import Matches
from rankers.signals import signals
from stc_core.errors import StcError
from stc_core.parts import Part, save_arrays

Contributions = dict[str, np.ndarray]  # by group of signals; they sum to the scores
CHAT_TRUST = 0.4  # labels judge replies to lone posts; in a chat they only adjust the equal weights


@dataclass(frozen=True, eq=False)
class Ranker:
    equal: Weights
    learned: Weights | None = None
    gram_weights: np.ndarray | None = None
    likelihoods: Weights | None = None
    handicap: float = 0.0  # of a generated reply

    @classmethod
    def open(cls, part: Part) -> "Ranker":
        equal, learned, likelihoods = (
            Weights.open(part.folder, name, list(part.facts[name])) if name in part.facts else None
            for name in ("equal", "learned", "likelihoods")
        )
        assert equal is not None
        return cls(equal, learned, part.array("gram_weights") if learned else None, likelihoods, part.facts["handicap"])

    def save(self, folder: Path) -> dict[str, Any]:
        """Return the weights by name, for the manifest."""
        if self.gram_weights is not None:
            save_arrays(folder, {"gram_weights": self.gram_weights.astype(np.float32)})
        sets = {"equal": self.equal, "learned": self.learned, "likelihoods": self.likelihoods}
        named = {name: weights.save(folder, name) for name, weights in sets.items() if weights}
        return {**named, "handicap": self.handicap}

    def contributions(self, matches: Matches) -> Contributions:
        found = signals(matches)
        if [signal.name for signal in found] != list(self.equal.names):
            raise StcError("hybrid was trained by another version of stc: run `stc train hybrid` again.")
        values = stacked(found)
        parts = self.equal.contributions(values)
        if self.learned is None or self.gram_weights is None:
            return parts
        rows, grams, amounts = wording(matches)
        learned = self.learned.contributions(values)
        learned["wording"] = np.bincount(rows, amounts * self.gram_weights[grams], len(matches))
        chat = np.array([len(context) > 1 for context in matches.candidates.contexts])[matches.owners]
        return {name: np.where(chat, parts.get(name, 0) + CHAT_TRUST * part, part) for name, part in learned.items()}
