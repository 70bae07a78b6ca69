"""The hybrids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stc.systems.spec import DerivedKind, PartKind, Screening, Spec
from stc_core.settings import option

if TYPE_CHECKING:
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources
    from stc_core.protocols import Candidates, Scores


@dataclass(frozen=True)
class HybridSettings(Screening):
    screened: bool = True
    depth: int = option(100, least=1, most=10_000)


@dataclass(frozen=True)
class _Overlap:
    resources: Resources

    def score(self, candidates: Candidates) -> Scores:
        import numpy as np

        from rankers.bm25 import Bm25
        from stc_core.protocols import Scores

        posts = np.nan_to_num(candidates.found_by.get("similar posts", np.zeros(len(candidates))))
        features = {"BM25": 0.3 * Bm25(self.resources.corpus).score(candidates), "similar post": posts}
        total = features["BM25"] + posts
        return Scores(total, total / (total + 3), features)


def _hybrid(resources: Resources, settings: HybridSettings) -> Pipeline:
    from rankers.pipeline import Pipeline, Stage
    from rankers.repeats import NearRepeats
    from rankers.sources.search import comments, similar_posts
    from stc.systems.generation import drafts_on_request

    corpus = resources.corpus
    sources = [comments(corpus, settings.depth), similar_posts(corpus), drafts_on_request(resources)]
    return Pipeline(corpus, sources, [Stage("overlap", _Overlap(resources))], NearRepeats, rounds=2)


DERIVED: list[DerivedKind] = []
PARTS: list[PartKind] = []
SYSTEMS = [Spec("hybrid", "BM25 on comments and on posts.", _hybrid, settings=HybridSettings(), confident=True)]
