"""DAWnet, its two ablations and its three baselines. Each is one part of the same name."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generator.dialogue.settings import KEYWORD_SETTINGS, SHARED_SETTINGS, DialogueSettings, preset
from stc.systems.spec import GENERATOR_OPTIONS, PartKind, Screening, Spec, TrainOptions, with_settings
from stc_core.errors import StcError
from stc_core.settings import Training, setting_names

if TYPE_CHECKING:
    from generator.dialogue.model import DialogueModel
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources
    from stc_core.parts import Part

# Name: description, the settings that are its own, and those that make it what it is.
MODELS: dict[str, tuple[str, tuple[str, ...], dict[str, bool]]] = {
    "dawnet": ("DAWnet, with its global, wide and deep channels.", (*KEYWORD_SETTINGS, "wide", "deep"), {}),
    "dawnet-no-wide": ("DAWnet without its wide channel.", KEYWORD_SETTINGS, {"wide": False}),
    "dawnet-no-deep": ("DAWnet without its deep channel.", KEYWORD_SETTINGS, {"deep": False}),
    "seq2seq": ("A GRU encoder and decoder with attention.", (), {"wide": False, "deep": False}),
    "hred": ("An utterance encoder under a context GRU.", (), {"wide": False, "deep": False}),
    "vhred": ("HRED with a latent variable.", ("latent",), {"wide": False, "deep": False}),
}


def _train(name: str, resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from generator.dialogue.dataset import prepare
    from generator.dialogue.model import save_preprocessor
    from generator.dialogue.training import task_of
    from stc_core.devices import choose_device
    from stc_core.seeds import seed_of
    from stc_core.training import train

    settings, training = preset(options.preset, resources.corpus.pipeline.language)
    settings = with_settings(replace(settings, **MODELS[name][2]), options)
    training = with_settings(replace(training, seed=options.seed), options)
    device = choose_device(options.device)
    data, validation = prepare(resources.corpus, settings, options.held_out)
    save_preprocessor(data.preprocessor, folder)
    identity = f"{resources.corpus.fingerprint} {seed_of(validation)}"
    task = task_of(name, data, validation, device, options.seed, identity)
    facts = train(task, training, folder, resources.checkpoints(name), device, options.deadline)
    sizes = {
        "dialogues": len(data.dialogues.offsets) - 1,
        "validation_dialogues": len(validation),
        "leaked_validation_dialogues": options.leaked,
        "words": len(data.preprocessor.vocabulary),
        "parameters": sum(weight.numel() for weight in task.model.parameters()),
    }
    return {"preset": options.preset, **sizes, **facts, "settings": asdict(settings), "training": asdict(training)}


def _load(name: str, resources: Resources, part: Part) -> DialogueModel:
    from generator.dialogue.model import DialogueModel
    from stc_core.devices import choose_device

    try:
        settings = DialogueSettings(**part.facts["settings"])
    except (KeyError, TypeError):
        raise StcError(
            f"{part.folder.parent} has settings that this stc does not know: run `stc train {name}`."
        ) from None
    return DialogueModel.load(part.folder, name, settings, resources.corpus.pipeline, choose_device())


def _build(name: str, resources: Resources, settings: Screening) -> Pipeline:
    from rankers.pipeline import Pipeline
    from rankers.sources.union import generated

    model = resources.load(name)
    return Pipeline(resources.corpus, [generated(lambda: model, model)], rounds=2)


PARTS = [
    PartKind(
        name,
        partial(_train, name),
        partial(_load, name),
        settings=SHARED_SETTINGS + own + setting_names(Training),
        options=GENERATOR_OPTIONS,
        parallel=True,
        extra="generate",
    )
    for name, (_, own, _) in MODELS.items()
]
SYSTEMS = [
    Spec(name, description, partial(_build, name), (name,), extra="generate")
    for name, (description, _, _) in MODELS.items()
]
