"""G1 to G5, and the topic model and the LSTM-VAE that they share."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generator.vae.settings import LDA_PRESETS, PRESETS, LdaSettings, VaeSettings
from stc.systems.rows import PartKind, System, TrainOptions, with_settings
from stc_core.settings import Training, setting_names

if TYPE_CHECKING:
    from collections.abc import Sequence

    from generator.topics import TopicModel
    from generator.vae.inference import VaeModel
    from stc.workspace import Workspace
    from stc_core.parts import Part
    from stc_core.protocols import Context, Responder, Scorer

RETRIEVED = 30  # comments whose topics G2 and G5 take


def _train_lda(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from generator.topics import learn_topics
    from stc_core.parts import save_arrays

    settings = with_settings(LDA_PRESETS[options.preset], options)
    arrays = learn_topics(workspace.corpus, settings, options.seed, options.deadline)
    save_arrays(folder, arrays)
    words, topics = arrays["counts"].shape
    return {"topics": topics, "words": words, "settings": asdict(settings)}


def _load_lda(workspace: Workspace, part: Part) -> TopicModel:
    from generator.topics import TopicModel

    return TopicModel(workspace.corpus, part)


def _train_vae(workspace: Workspace, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from generator.vae.dataset import prepare
    from generator.vae.ngrams import NgramFilter
    from generator.vae.training import learn
    from stc_core.devices import choose_device
    from stc_core.parts import save_arrays

    settings = with_settings(PRESETS[options.preset][0], options)
    training = with_settings(replace(PRESETS[options.preset][1], seed=options.seed), options)
    device, validation = choose_device(options.device), []
    if options.validation is not None:
        from stc.testing import read_held_out

        held_out = read_held_out(workspace, options.validation, options.keep_leaked, options.encoding)
        validation = [dialogue.turns for dialogue in held_out.dialogues]
    vocabulary, data = prepare(workspace.corpus, workspace.load("lda"), settings, options.seed, validation)
    vocabulary.save(folder / "vocabulary.json")
    save_arrays(folder, {"phrases": NgramFilter.of(data.training.comments, data.training.pairs[:, 1]).bits})
    identity = f"{workspace.corpus.fingerprint} {workspace.part('lda').fingerprint}"
    facts = learn(data, settings, training, (folder, workspace.checkpoints("vae")), device, options.deadline, identity)
    sizes = {"pairs": len(data.training), "validation_pairs": len(data.validation), "tokens": len(vocabulary)}
    return {"preset": options.preset, **sizes, **facts, "settings": asdict(settings), "training": asdict(training)}


def _load_vae(workspace: Workspace, part: Part) -> VaeModel:
    from generator.vae.inference import VaeModel

    return VaeModel.load(part, len(workspace.load("lda")), workspace.corpus.pipeline.language)


def _post_topics(workspace: Workspace, contexts: Sequence[Context]) -> list[int]:
    return workspace.load("lda").top(workspace.corpus.terms([context[-1] for context in contexts])).tolist()


def _retrieved_topics(rank: int, workspace: Workspace, contexts: Sequence[Context]) -> list[int]:
    corpus, lda = workspace.corpus, workspace.load("lda")
    hits = corpus.index.search(corpus.context_queries(contexts), "comment", RETRIEVED)
    return [lda.shared(corpus.store.terms("comment", rows), rank) for rows in hits.rows]


def _system(name: str, topic: str, choose_topics: Any, mean: float, deviation: float) -> System:
    def responder(workspace: Workspace) -> Responder:
        from generator.vae.responder import Generator

        topics = choose_topics and partial(choose_topics, workspace)
        return Generator(workspace.load("vae"), workspace.load("lda"), topics, mean, deviation)

    description = f"An LSTM-VAE with {topic} and noise N({mean:g}, {deviation:g})."
    return System(name, description, responder, _likelihood, ("lda", "vae"))


def _likelihood(workspace: Workspace) -> Scorer:
    return workspace.load("vae").relevance


PARTS = [
    PartKind("lda", _train_lda, _load_lda, settings=setting_names(LdaSettings), time_share=0.15),
    PartKind(
        "vae", _train_vae, _load_vae, needs=("lda",), settings=setting_names(VaeSettings, Training), parallel=True
    ),
]
SYSTEMS = [
    _system("G1", "the post's first topic", _post_topics, 0, 0.9),
    _system("G2", "the first topic of the retrieved comments", partial(_retrieved_topics, 0), 0, 0.9),
    _system("G3", "no topic", None, 0.1, 0.8),
    _system("G4", "no topic", None, 0, 0.8),
    _system("G5", "the second topic of the retrieved comments", partial(_retrieved_topics, 1), 0, 0.9),
]
