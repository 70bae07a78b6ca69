"""Loading what the hybrids are made of, and training the parts that adapt them."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankers.hybrid.settings import CROSS_ENCODERS, POSTS, SENTENCE_ENCODERS, Tuning
from stc.systems.spec import TrainOptions, with_settings
from stc_core.progress import log

if TYPE_CHECKING:
    from indexer.corpus import Corpus
    from rankers.hybrid.adaptation import Adaptation
    from rankers.hybrid.answers import Embed
    from rankers.hybrid.retrieval import PostSearch
    from rankers.hybrid.scorers import Reranker
    from rankers.neural.cross_encoder import CrossEncoder
    from stc.systems.resources import Resources
    from stc_core.parts import Part

_INHERITED = (
    "inherited"  # a format-1 hybrid kept no labels, so what they taught it is carried from training to training
)


def weights_of(corpus: Corpus) -> str | None:
    """Which bundle serves this corpus."""
    return corpus.pipeline.language if corpus.bundled else None


def kind_of(resources: Resources) -> str:
    return str(resources.derived("hybrid")["kind"])


def post_search(resources: Resources, depth: int) -> PostSearch:
    from rankers.hybrid.bundle import bundle_of
    from rankers.hybrid.retrieval import PostSearch, dense_index

    corpus = resources.corpus
    index = dense_index(resources.derived("hybrid"), "post", corpus.counts["post"])
    return PostSearch(corpus, bundle_of(weights_of(corpus)).encoder, index, resources.derived("catalogue"), depth)


def load_adaptation(resources: Resources, part: Part, folder: str = "") -> Adaptation:
    from rankers.hybrid.adaptation import Adaptation
    from rankers.hybrid.bundle import bundle_of

    encoder = bundle_of(weights_of(resources.corpus)).encoder
    if "recipe" in part.facts:
        return Adaptation.open(encoder, part.folder / folder)
    if "learned" not in part.facts:
        return Adaptation.empty(encoder)
    if (
        not resources.has("dual-encoder")
        or resources.part("dual-encoder").fingerprint != part.built_from["dual-encoder"]
    ):
        log.warning("hybrid's learned weights belong to a dual encoder that is gone: train it with its labels again.")
        return Adaptation.empty(encoder)
    return Adaptation.from_gains(encoder, resources.part("dual-encoder").array("hashes"), part.array("gram_weights"))


def adapt(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from rankers.hybrid import fitting
    from rankers.hybrid.adaptation import Adaptation
    from rankers.hybrid.bundle import bundle_of

    bundle, labelled = bundle_of(weights_of(resources.corpus)), options.labelled
    adaptation = Adaptation.empty(bundle.encoder)
    if resources.has("hybrid", verify=True) and not options.forget:
        adaptation = load_adaptation(resources, resources.part("hybrid"), _INHERITED)
    (folder / _INHERITED).mkdir()
    adaptation.save(folder / _INHERITED)
    if labelled is None:
        log.info("hybrid is ready without training. With --topics and --labels, or --llm, it learns your own taste.")
    else:
        if bundle.conversation is not None:
            adaptation = fitting.adapt(adaptation, post_search(resources, POSTS), bundle.conversation, labelled)
        adaptation = replace(adaptation, pairs=fitting.best_pairs(labelled))
    adaptation.save(folder)
    return {"labels": len(labelled or ())}


@cache
def sentence_encoder(language: str) -> Embed:
    """Kept for the process, as is the bundled cross-encoder: a server opens the workspace anew at every change."""
    from rankers.neural.sentence_encoder import SentenceEncoder
    from stc_core.devices import choose_device

    return SentenceEncoder(SENTENCE_ENCODERS[language], choose_device()).remembered


def cross_encoder(resources: Resources) -> Reranker:
    if resources.was_trained("cross-encoder"):
        return resources.load("cross-encoder")
    return _bundled(resources.corpus.pipeline.language)


@cache
def _bundled(language: str) -> CrossEncoder:
    return _adapted(language).merged()


def _adapted(language: str, base: str | None = None, device: str | None = None) -> CrossEncoder:
    """With the bundled adapter, if there is one for this base model."""
    from rankers.hybrid.bundle import path_of
    from rankers.neural.cross_encoder import CrossEncoder
    from stc_core.devices import choose_device
    from stc_core.training import load_weights

    model = CrossEncoder(base or CROSS_ENCODERS[language], choose_device(device))
    if base in (None, CROSS_ENCODERS[language]):
        load_weights(model, path_of("adapter", language))
    return model


def tune(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    import torch

    from rankers.neural.tuning import pairs_as_labels, tune_adapter
    from stc_core.training import Training, save_weights

    tuning, usual = with_settings(Tuning(), options), CROSS_ENCODERS[resources.corpus.pipeline.language]
    base = str(Path(options.model).absolute()) if options.model and Path(options.model).exists() else options.model
    torch.manual_seed(options.seed)
    model, facts = _adapted(resources.corpus.pipeline.language, base, options.device), {}
    sets = [options.labelled] if options.labelled else []
    if base not in (None, usual) and tuning.cross_pairs:
        sets.append(pairs_as_labels(resources.corpus, tuning.cross_pairs, options.seed))
    if sets:
        settings = Training(tuning.cross_passes, learning_rate=tuning.cross_learning_rate, seed=options.seed)
        facts = tune_adapter(model, sets, settings, folder, resources.checkpoints("cross-encoder"), options.deadline)
    save_weights(model, folder / "weights.safetensors")
    return {"model": base or usual, "labels": len(options.labelled or ()), **facts, "settings": asdict(tuning)}


def load_tuned(resources: Resources, part: Part) -> Reranker:
    from rankers.neural.classifier import PairClassifier
    from stc_core.devices import choose_device
    from stc_core.training import load_weights

    if "recipe" not in part.facts:
        return PairClassifier(part.folder, choose_device())
    model = _adapted(resources.corpus.pipeline.language, part.facts["model"])
    load_weights(model, part.folder / "weights.safetensors")
    return model.merged()
