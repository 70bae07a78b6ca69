"""R1 to R3, and the word vectors that R1 and R3 need."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stc.systems.spec import PartKind, Screening, Spec, TrainOptions, with_settings
from stc_core.options import K1, B
from stc_core.settings import option

if TYPE_CHECKING:
    from rankers.pipeline import Pipeline
    from rankers.word2vec import WordCosine
    from stc.systems.resources import Resources
    from stc_core.parts import Part


@dataclass(frozen=True)
class Bm25Settings(Screening):
    k1: float = option(K1, least=0, most=100)
    b: float = option(B, least=0, most=1)


@dataclass(frozen=True)
class RerankSettings(Bm25Settings):
    depth: int = option(50, least=1, most=10_000)  # BM25's hits that are reranked


@dataclass(frozen=True)
class ExpansionSettings(RerankSettings):
    posts: int = option(10, least=1, most=10_000)
    words: int = option(10, least=1, most=1000)
    weight: float = option(0.3, least=0, most=100)


def _train_word2vec(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.word2vec import Word2VecSettings, train_word2vec

    return train_word2vec(resources.corpus, with_settings(Word2VecSettings(seed=options.seed), options), folder)


def _load_word2vec(resources: Resources, part: Part) -> WordCosine:
    from rankers.word2vec import WordCosine

    vectors = part.array("vectors")
    places = resources.by_term(part, part.array("places"), unknown=len(vectors) - 1)
    return WordCosine(resources.corpus, vectors, places, resources.corpus.context_queries)


def _r2(resources: Resources, settings: Bm25Settings) -> Pipeline:
    from rankers.pipeline import Pipeline
    from rankers.sources.search import comments

    return Pipeline(resources.corpus, [comments(resources.corpus, 0, settings.k1, settings.b)])


def _r3(resources: Resources, settings: RerankSettings, queries: Any = None) -> Pipeline:
    from rankers.pipeline import Pipeline, Stage
    from rankers.sources.search import comments

    corpus = resources.corpus
    cosine = replace(resources.load("word2vec"), make_queries=queries or corpus.context_queries)
    source = comments(corpus, settings.depth, settings.k1, settings.b, queries)
    return Pipeline(corpus, [source], [Stage("word2vec cosine", cosine)])


def _r1(resources: Resources, settings: ExpansionSettings) -> Pipeline:
    from rankers.sources.expansion import Expansion

    index = resources.corpus.index_with(settings.k1, settings.b)
    return _r3(resources, settings, Expansion(resources.corpus, settings.posts, settings.words, settings.weight, index))


PARTS = [
    PartKind(
        "word2vec",
        _train_word2vec,
        _load_word2vec,
        settings=("dimensions", "window", "workers", "max_words", "passes"),
        time_share=0.0,
    )
]
SYSTEMS = [
    Spec(
        "R1",
        "Similar posts expand the query, and word2vec cosine ranks the comments that it finds.",
        _r1,
        ("word2vec",),
        ExpansionSettings(),
    ),
    Spec("R2", "BM25 on comments.", _r2, (), Bm25Settings()),
    Spec("R3", "Word2vec cosine ranks the comments that BM25 finds.", _r3, ("word2vec",), RerankSettings()),
]
