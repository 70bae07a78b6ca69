"""The system `llm`: a language model writes replies, with the corpus's most similar pairs before it."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from stc.llm.settings import MODEL_VARIABLE, URL_VARIABLE
from stc.systems.llm.settings import LlmSystemSettings
from stc.systems.spec import DerivedKind, PartKind, Spec

if TYPE_CHECKING:
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources


def _llm(resources: Resources, settings: LlmSystemSettings) -> Pipeline:
    from stc.systems.llm.pipeline import llm_pipeline

    return llm_pipeline(resources, settings)


def _is_named() -> bool:
    return bool(os.environ.get(MODEL_VARIABLE) and os.environ.get(URL_VARIABLE))


def _served(spec: Spec) -> Spec:
    """Clients call it `llm`, and are not told the address."""
    name = "llm" if spec.name.startswith("llm(") else spec.name
    return replace(spec, name=name, settings=replace(spec.settings, live=True))  # type: ignore[call-arg]


DERIVED: list[DerivedKind] = []
PARTS: list[PartKind] = []
SYSTEMS = [
    Spec(
        "llm",
        "A language model's replies, written with the most similar pairs of the corpus before it.",
        _llm,
        settings=LlmSystemSettings(),
        one_batch=True,
        available=_is_named,
        served=_served,
    )
]
