"""R4 and R5, and the dual encoder that their features need."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stc.systems.retrieval import RerankSettings
from stc.systems.spec import LABEL_OPTIONS, DerivedKind, PartKind, Spec, TrainOptions, with_settings

if TYPE_CHECKING:
    from indexer.corpus import Corpus
    from indexer.derived import Derivation
    from rankers.features.batch import RankingResources
    from rankers.pipeline import Pipeline
    from rankers.ranksvm import RankSvm
    from stc.systems.resources import Resources
    from stc_core.parts import Part


def _catalogue(corpus: Corpus) -> Derivation:
    from rankers.source_posts import CATALOGUE

    return CATALOGUE


def _train_dual_encoder(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.dual_training import DualSettings, train_dual_encoder
    from rankers.features.copy_statistics import copy_rates
    from stc_core.parts import save_arrays

    settings = with_settings(DualSettings(), options)
    encoder = train_dual_encoder(resources.corpus, settings, options.seed, options.deadline)
    encoder.save(folder)
    save_arrays(folder, {"word_echoes": copy_rates(resources.corpus, options.seed)[None]})
    return {"grams": len(encoder.grams), "dimensions": encoder.table.shape[1]}


def _load_dual_encoder(resources: Resources, part: Part) -> RankingResources:
    from rankers.dual_encoder import DualEncoder
    from rankers.features.batch import RankingResources

    rates = part.array("word_echoes")[0]
    encoder, rates = DualEncoder.open(part.folder), resources.by_term(part, rates, unknown=rates[-1])
    return RankingResources(resources.corpus, resources.derived("catalogue"), encoder, rates)


def _train_ranksvm(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.ranksvm import train_ranksvm

    return train_ranksvm(resources.load("dual-encoder"), options.labelled, folder, options.seed)


def _load_ranksvm(resources: Resources, part: Part) -> dict[str, RankSvm]:
    from rankers.ranksvm import RankSvm

    return {name: RankSvm.open(resources.load("dual-encoder"), part, name) for name in ("R4", "R5")}


def _ranksvm(name: str, resources: Resources, settings: RerankSettings) -> Pipeline:
    from rankers.pipeline import Pipeline, Stage
    from rankers.sources.search import comments

    source = replace(comments(resources.corpus, settings.depth, settings.k1, settings.b), depth_for=lambda k: 2 * k)
    return Pipeline(resources.corpus, [source], [Stage("RankSVM", resources.load("ranksvm")[name])])


DERIVED = [DerivedKind("catalogue", _catalogue)]
PARTS = [
    PartKind(
        "dual-encoder",
        _train_dual_encoder,
        _load_dual_encoder,
        settings=("dual_dimensions", "dual_passes", "dual_pairs"),
        time_share=0.2,
    ),
    PartKind(
        "ranksvm",
        _train_ranksvm,
        _load_ranksvm,
        ("dual-encoder",),
        options=LABEL_OPTIONS,
        time_share=0.05,
        needs_labels=True,
    ),
]
SYSTEMS = [
    Spec(name, description, partial(_ranksvm, name), ("dual-encoder", "ranksvm"), RerankSettings(depth=100))
    for name, description in {
        "R4": "A linear RankSVM on matching features and the BM25 score ranks the comments that BM25 finds.",
        "R5": "A linear RankSVM on matching features alone ranks the comments that BM25 finds.",
    }.items()
]
