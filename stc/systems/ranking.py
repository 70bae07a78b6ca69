"""R4, R5 and the hybrids, and the parts that they are made of."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from stc.systems.rows import PartKind, System, TrainOptions, with_settings
from stc_core.errors import StcError
from stc_core.progress import log

if TYPE_CHECKING:
    from rankers.catalogue import Catalogue
    from rankers.cross_encoder import CrossEncoder
    from rankers.hybrid import Generator, Hybrid
    from rankers.latent import Latent
    from rankers.matches import Knowledge
    from rankers.ranksvm import RankSvm
    from stc.workspace import Workspace
    from stc_core.parts import Part

PRETRAINED = {"zh": "google-bert/bert-base-chinese", "en": "google-bert/bert-base-uncased"}
_KNOWLEDGE = ("catalogue", "dual-encoder")


def _train_catalogue(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.catalogue import build_catalogue

    return build_catalogue(workspace.corpus, folder)


def _load_catalogue(workspace: Workspace, part: Part) -> Catalogue:
    from rankers.catalogue import Catalogue

    return Catalogue(part)


def _train_dual_encoder(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.dual_training import DualSettings, train_dual_encoder
    from rankers.latent import build_latent

    settings = with_settings(DualSettings(), options)
    encoder = train_dual_encoder(workspace.corpus, settings, options.seed, options.deadline)
    catalogue = workspace.load("catalogue")
    return build_latent(workspace.corpus, catalogue, encoder, folder, settings.exact_limit, options.seed)


def _load_dual_encoder(workspace: Workspace, part: Part) -> Latent:
    from rankers.latent import Latent

    return Latent(part)


def knowledge(workspace: Workspace) -> Knowledge:
    from rankers.matches import Knowledge

    return Knowledge(workspace.corpus, *map(workspace.load, _KNOWLEDGE))


def _train_ranksvm(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.ranksvm import train_ranksvm
    from stc.systems.ranking_labels import read_labelled

    if (labelled := read_labelled(workspace, options)) is None:
        raise StcError("R4 and R5 learn from labels: give --topics and --labels, or train hybrid, which needs none.")
    return train_ranksvm(knowledge(workspace), labelled, folder, options.seed)


def _load_ranksvm(workspace: Workspace, part: Part) -> dict[str, RankSvm]:
    from rankers.ranksvm import RankSvm

    return {name: RankSvm.open(knowledge(workspace), part, name) for name in ("R4", "R5")}


def _ranksvm(name: str, workspace: Workspace) -> RankSvm:
    return workspace.load("ranksvm")[name]


def generator_of(workspace: Workspace) -> Generator:
    from stc.systems.ranking_generator import HybridGenerator

    return HybridGenerator(partial(workspace.load, "vae"))


def _train_hybrid(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.hybrid_training import HybridSettings, train_ranker
    from stc.systems.ranking_labels import read_labelled

    generator = generator_of(workspace) if workspace.has("vae") else None
    labelled = read_labelled(workspace, options)
    settings = with_settings(HybridSettings(seed=options.seed), options)
    ranker = train_ranker(knowledge(workspace), labelled, generator, settings)
    return {"labels": len(labelled) if labelled else 0, **ranker.save(folder)}


def _load_hybrid(workspace: Workspace, part: Part) -> Hybrid:
    from rankers.hybrid import Hybrid
    from rankers.ranker import Ranker

    uses_generator = "vae" in part.built_from
    if not uses_generator and workspace.has("vae"):
        log.warning("hybrid was trained before the generator and does not use it: train hybrid again to add it.")
    return Hybrid(knowledge(workspace), Ranker.open(part), generator_of(workspace) if uses_generator else None)


def _hybrid(workspace: Workspace) -> Hybrid:
    return workspace.load("hybrid")


def _cross_encoder(name: str | Path, device_name: str | None = None, **options: Any) -> CrossEncoder:
    if find_spec("transformers") is None:
        raise StcError("hybrid-large needs the extra `pretrained`: run `pip install 'stc-hybrid[pretrained]'`.")
    import torch

    from rankers.cross_encoder import CrossEncoder
    from stc_core.devices import choose_device, fast_dtype

    device = choose_device(device_name)
    return CrossEncoder(name, device, fast_dtype(device) == torch.bfloat16, **options)


def _train_cross_encoder(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.cross_examples import Tuning, from_labels, from_pairs
    from stc.systems.ranking_labels import read_labelled

    labelled = read_labelled(workspace, options)
    if labelled and not workspace.part("hybrid").facts["labels"]:
        log.warning("hybrid, which picks the candidates, has no labels: train it with the same --topics and --labels.")
    tuning = with_settings(Tuning(), options)
    name = options.model or PRETRAINED[workspace.corpus.pipeline.language]
    model = _cross_encoder(name, options.device, training=True, seed=options.seed)
    stages = {"examples from pairs": from_pairs(knowledge(workspace), tuning.cross_pairs, options.seed)}
    if labelled:
        stages["examples from labels"] = from_labels(labelled)
    facts: dict[str, Any] = {"model": name, "settings": asdict(tuning)}
    left = sum(len(examples.grades) for examples in stages.values())
    for stage, examples in stages.items():
        share, now = len(examples.grades) / max(left, 1), monotonic()
        deadline = None if options.deadline is None else now + share * (options.deadline - now)
        facts[stage] = model.tune(examples, tuning, options.seed, workspace.checkpoints("cross-encoder"), deadline)
        left -= len(examples.grades)
    model.save(folder)
    return facts


def _load_cross_encoder(workspace: Workspace, part: Part) -> CrossEncoder:
    return _cross_encoder(part.folder)


def _hybrid_large(workspace: Workspace) -> Hybrid:
    return replace(_hybrid(workspace), reader=workspace.load("cross-encoder"))


PARTS = [
    PartKind("catalogue", _train_catalogue, _load_catalogue, time_share=0.0),
    PartKind(
        "dual-encoder",
        _train_dual_encoder,
        _load_dual_encoder,
        needs=("catalogue",),
        settings=("dual_dimensions", "dual_passes", "dual_pairs", "exact_limit"),
        time_share=0.2,
    ),
    PartKind("ranksvm", _train_ranksvm, _load_ranksvm, needs=_KNOWLEDGE, time_share=0.05),
    PartKind(
        "hybrid",
        _train_hybrid,
        _load_hybrid,
        needs=_KNOWLEDGE,
        uses=("vae",),
        settings=("generated_share",),
        time_share=0.1,
    ),
    PartKind(
        "cross-encoder",
        _train_cross_encoder,
        _load_cross_encoder,
        needs=_KNOWLEDGE,
        settings=("cross_pairs", "cross_passes", "cross_batch_size", "cross_learning_rate", "frozen_share"),
    ),
]
SYSTEMS = [
    *(
        System(name, description, partial(_ranksvm, name), partial(_ranksvm, name), (*_KNOWLEDGE, "ranksvm"))
        for name, description in {
            "R4": "A linear RankSVM on matching features and the BM25 score ranks the comments that BM25 finds.",
            "R5": "A linear RankSVM on matching features alone ranks the comments that BM25 finds.",
        }.items()
    ),
    System(
        "hybrid",
        "One ranker orders the replies found by BM25 and a dual encoder, and those of a generator if there is one.",
        _hybrid,
        _hybrid,
        (*_KNOWLEDGE, "hybrid"),
    ),
    System(
        "hybrid-large",
        "A fine-tuned pretrained cross-encoder reorders the best replies of the hybrid system.",
        _hybrid_large,
        _hybrid_large,
        (*_KNOWLEDGE, "hybrid", "cross-encoder"),
    ),
]
