"""R1 to R3, and the word vectors that R1 and R3 need."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from stc.systems.rows import PartKind, System, TrainOptions, with_settings

if TYPE_CHECKING:
    from stc.workspace import Workspace
    from stc_core.parts import Part
    from stc_core.protocols import Responder, Scorer

RERANKED = 50


def _train_word2vec(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.word2vec import Word2VecSettings, train_word2vec

    settings = with_settings(Word2VecSettings(seed=options.seed), options)
    return train_word2vec(workspace.corpus, settings, folder)


def _load_word2vec(workspace: Workspace, part: Part) -> Scorer:
    from rankers.word2vec import WordVectors

    return WordVectors(workspace.corpus, part)


def bm25_responder(workspace: Workspace) -> Responder:
    from rankers.retrieval import Retriever

    return Retriever(workspace.corpus, workspace.corpus.context_queries)


def bm25_scorer(workspace: Workspace) -> Scorer:
    from rankers.bm25 import Bm25

    return Bm25(workspace.corpus)


def cosine_responder(workspace: Workspace) -> Responder:
    from rankers.retrieval import Retriever

    return Retriever(workspace.corpus, workspace.corpus.context_queries, workspace.load("word2vec").rerank, RERANKED)


def cosine_scorer(workspace: Workspace) -> Scorer:
    return workspace.load("word2vec")


def expansion_responder(workspace: Workspace) -> Responder:
    from rankers.expansion import Expansion
    from rankers.retrieval import Retriever

    rerank = workspace.load("word2vec").rerank
    return Retriever(workspace.corpus, Expansion(workspace.corpus), rerank, RERANKED, "comments, by the expanded query")


def expansion_scorer(workspace: Workspace) -> Scorer:
    from rankers.expansion import Expansion
    from rankers.word2vec import QueryCosine

    return QueryCosine(workspace.load("word2vec"), Expansion(workspace.corpus))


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
    System(
        "R1",
        "Similar posts expand the query, and word2vec cosine ranks the comments that it finds.",
        expansion_responder,
        expansion_scorer,
        ("word2vec",),
    ),
    System("R2", "BM25 on comments.", bm25_responder, bm25_scorer),
    System("R3", "Word2vec cosine ranks the comments that BM25 finds.", cosine_responder, cosine_scorer, ("word2vec",)),
]
