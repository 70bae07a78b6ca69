"""A generator may remember a text that has since been removed from the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.corpus import Corpus, erasure_keys
from stc_core.protocols import Candidates, Contexts, Withheld


@dataclass(frozen=True)
class ErasedScreen:
    corpus: Corpus

    def refuse(self, contexts: Contexts) -> Sequence[str | None]:
        return [None] * len(contexts)

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        erased = candidates.rows < 0
        if erased.any():
            erased &= np.isin(erasure_keys(candidates.texts), self.corpus.erased)
        return [Withheld("removed from the corpus") if each else None for each in erased.tolist()]
