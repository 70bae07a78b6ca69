"""The hybrid's bundled weights, one set a language. rankers/bundled/ has their cards."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from rankers.hybrid.answers import UNTRAINED
from rankers.hybrid.conversation import ConversationRanker
from rankers.hybrid.encoder import Encoder
from stc_core.parts import fingerprint

FOLDER = Path(__file__).parent.parent / "bundled"


def path_of(model: str, language: str) -> Path:
    return FOLDER / f"{model}-{language}.safetensors"


@cache
def encoder_of(language: str) -> Encoder:
    return Encoder(load_file(path_of("encoder", language)))


@dataclass(frozen=True, eq=False)
class Bundle:
    encoder: Encoder
    conversation: ConversationRanker | None
    answers: dict[str, np.ndarray]  # the answer matcher's weights, and those that tell the kinds of corpus apart
    language: str | None = None

    def blend(self) -> np.ndarray:
        """How hybrid-large weighs the ranker's logits and the cross-encoder's."""
        return load_file(path_of("blend", str(self.language)))["blend"]


@cache
def bundle_of(language: str | None) -> Bundle:
    """With no language, no weights: every unit is unknown, and stored posts are matched by shared grams alone."""
    if language is None:
        return Bundle(Encoder.untrained(), None, {"hybrid": UNTRAINED})
    conversation = ConversationRanker(load_file(path_of("conversation", language)))
    return Bundle(encoder_of(language), conversation, load_file(path_of("answers", language)), language)


@cache
def version_of(language: str | None) -> str:
    return fingerprint(path_of(model, language) for model in ("encoder", "conversation", "answers") if language)
