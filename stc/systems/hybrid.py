"""hybrid and hybrid-large, which answer from bundled weights, and the parts that adapt them to a user's labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from rankers.hybrid.settings import POSTS, QUESTIONS, SHORTLIST_GAIN, Tuning
from stc.systems import hybrid_parts as parts
from stc.systems.spec import LABEL_OPTIONS, DerivedKind, PartKind, Screening, Spec
from stc_core.errors import StcError
from stc_core.settings import option, setting_names

if TYPE_CHECKING:
    from indexer.corpus import Corpus
    from indexer.derived import Derivation
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources


@dataclass(frozen=True)
class HybridSettings(Screening):
    screened: bool = True
    kind: Literal["conversation", "answers"] | None = None  # None: as found when indexing
    posts: int | None = option(None, least=1, most=500)  # nearest stored posts; None: by the kind
    dense_depth: int = option(80, least=1, most=10_000)
    bm25_depth: int = option(40, least=1, most=10_000)


@dataclass(frozen=True)
class LargeSettings(HybridSettings):
    dense_depth: int = option(200, least=1, most=10_000)
    bm25_depth: int = option(100, least=1, most=10_000)
    depth: int = option(30, least=1, most=1000)  # how many of hybrid's best the cross-encoder reads


def _derivation(corpus: Corpus) -> Derivation:
    from rankers.hybrid.derivation import derivation

    return derivation(parts.weights_of(corpus))


def _build(large: bool, resources: Resources, settings: LargeSettings) -> Pipeline:
    from rankers.hybrid.bundle import bundle_of
    from rankers.hybrid.retrieval import CommentSearch, dense_index
    from rankers.hybrid.scorers import Blend, HybridPipeline, HybridScorer, RankAnswers, RankConversation
    from rankers.pipeline import Stage
    from rankers.repeats import NearRepeats
    from rankers.sources.search import comments
    from rankers.sources.union import Source
    from stc.systems.generation import drafts_on_request

    corpus, bundle = resources.corpus, bundle_of(parts.weights_of(resources.corpus))
    answers = (settings.kind or parts.kind_of(resources)) == "answers"
    if large and not corpus.bundled:
        raise StcError(
            f"hybrid-large needs the bundled weights: run `{resources.cure('corpus')}`, without --no-bundled."
        )
    posts = parts.post_search(resources, settings.posts or (QUESTIONS if answers else POSTS))
    adaptation = resources.load("hybrid") if resources.was_trained("hybrid") else None
    sources = [Source("similar posts", posts.comments), comments(corpus, settings.bm25_depth)]
    if answers or bundle.conversation is None:
        embed = parts.sentence_encoder(corpus.pipeline.language) if large else None
        matcher = RankAnswers(bundle.answers["hybrid-large" if large else "hybrid"], adaptation, embed)
        stages = [Stage("answer matcher", HybridScorer(posts, matcher, calibrated=corpus.bundled))]
    else:
        index = dense_index(resources.derived("hybrid"), "comment", corpus.searchable["comment"])
        sources.append(Source("response model", CommentSearch(posts, index), settings.dense_depth))
        ranker = RankConversation(bundle.conversation, adaptation)
        shortlister = replace(ranker, acceptable_gain=SHORTLIST_GAIN) if large else ranker
        stages = [Stage("ranker", HybridScorer(posts, shortlister))]
        if large:
            reranker = replace(ranker, blend=Blend(parts.cross_encoder(resources), bundle.blend()))
            stages.append(Stage("cross-encoder", HybridScorer(posts, reranker), settings.depth))
    return HybridPipeline(corpus, [*sources, drafts_on_request(resources)], stages, NearRepeats, rounds=2)


DERIVED = [DerivedKind("hybrid", _derivation)]
PARTS = [
    PartKind("hybrid", parts.adapt, parts.load_adaptation, options=LABEL_OPTIONS, time_share=0.0, reads_words=False),
    PartKind(
        "cross-encoder",
        parts.tune,
        parts.load_tuned,
        settings=setting_names(Tuning),
        options=(*LABEL_OPTIONS, "model", "device"),
        reads_words=False,
        extra="pretrained",
    ),
]
SYSTEMS = [
    Spec(
        "hybrid",
        "A pretrained ranker orders the replies to similar posts and those found by BM25 and a dense index.",
        partial(_build, False),
        settings=HybridSettings(),
        adapts=("hybrid",),
        confident=True,
    ),
    Spec(
        "hybrid-large",
        "A pretrained transformer reorders the best replies of the hybrid system.",
        partial(_build, True),
        settings=LargeSettings(),
        adapts=("hybrid", "cross-encoder"),
        confident=True,
        extra="pretrained",
    ),
]
