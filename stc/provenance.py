"""What made a run: the version, the system and its settings, and fingerprints of the corpus, models and labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import rankers
from indexer.text import reply_keys
from stc.llm.settings import MODEL_VARIABLE
from stc.recipes import read_recipe
from stc.systems.labels import Judged
from stc.systems.resources import Resources
from stc.systems.spec import Spec
from stc_core.parts import fingerprint
from stc_core.protocols import Context, ReplyOptions
from stc_core.version import VERSION


def provenance(resources: Resources, spec: Spec, options: ReplyOptions, posts: Mapping[str, str]) -> dict[str, Any]:
    defaults, topics = asdict(ReplyOptions()), list(posts)
    settings = asdict(spec.settings)
    if "model" in settings and "url" in settings:  # a language model may be named by the environment
        settings["model"] = settings["model"] or os.environ.get(MODEL_VARIABLE)
    models = {name: resources.part(name) for name in _models(resources, spec, bool(options.generate))}
    return {
        "stc": VERSION,
        "system": spec.name,
        "description": spec.description,
        "settings": settings,
        "options": {name: value for name, value in asdict(options).items() if value != defaults[name]},
        "seed": options.seed,
        "corpus": resources.corpus.fingerprint,
        "topics": fingerprint([], dict(posts)),
        "models": {
            name: {"fingerprint": part.fingerprint, **part.facts.get("recipe", {})} for name, part in models.items()
        },
        "bundled": _bundled() if spec.adapts or spec.settings.screened else None,
        "labels": {
            name: fingerprint([], sorted(judged.items())) for name, judged in _labels(resources, spec).items() if judged
        },
        "trained_on_topics": [topics[at] for at in trained_contexts(resources, spec, [[p] for p in posts.values()])],
    }


def trained_contexts(resources: Resources, spec: Spec, contexts: Sequence[Context]) -> list[int]:
    """The places of the contexts whose labels the system learned from. Texts count, since files reuse ids."""
    known = [turns for judged in _labels(resources, spec).values() for turns in judged]
    if not known:
        return []
    seen = set(reply_keys([" ".join(turns) for turns in known]))
    return [at for at, key in enumerate(reply_keys([" ".join(turns) for turns in contexts])) if key in seen]


@cache
def _bundled() -> str:
    return fingerprint(path for path in (Path(rankers.__file__).parent / "bundled").iterdir() if path.is_file())


def _models(resources: Resources, spec: Spec, generating: bool = False) -> list[str]:
    """The trained parts that the system uses, and those that they stand on."""
    names = [*spec.parts, *spec.adapts, *(["vae"] if generating else [])]
    for name in names:
        names += [needed for needed in resources.part_kinds[name].needs if needed not in names]
    return [name for name in dict.fromkeys(names) if resources.has(name)]


def _labels(resources: Resources, spec: Spec) -> dict[str, Judged]:
    def read(name: str) -> Judged:
        return resources.cached(("labels", name), lambda: read_recipe(resources.path / name, kinds[name]).judged)

    kinds = resources.part_kinds
    return {name: read(name) for name in _models(resources, spec) if kinds[name].takes("labels")}
