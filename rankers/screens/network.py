"""The network that gives the chance of each occasion of a post. runs/screens trains the bundled ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from rankers.grams import MAX_CHARACTERS, Grams
from rankers.hybrid.bundle import encoder_of, path_of
from rankers.screens.classifier import gram_worth
from rankers.screens.phrases import phrases
from stc_core.ragged import Ragged

_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_STOPS = re.compile(r"[.,;!?。、…]")  # they tell only where an example is from
_STRETCHES = 8  # of a long post, at most


def language_of(folded: str) -> str:
    return "zh" if _CHINESE.search(folded) else "en"


@dataclass(frozen=True, eq=False)
class Inputs:
    """Posts of one language, as the network reads them."""

    grams: Ragged
    vectors: np.ndarray  # the bundled encoder's, which know words that the examples lack
    listed: np.ndarray  # the occasion that the phrase lists found

    @classmethod
    def of(cls, language: str, folded: Sequence[str], listed: Sequence[int]) -> "Inputs":
        posts = encoder_of(language).read([_STOPS.sub(" ", phrases("occasions").blanked(text)) for text in folded])
        return cls(posts.hashes, np.hstack([posts.meaning, posts.response("post")]), np.array(listed))


class Network:
    """Weights on grams and on the lists' verdict, beside one hidden layer on the vectors."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.grams = Grams(arrays["hashes"], arrays["hashes"])
        self.weights = {name: values.astype(np.float32) for name, values in arrays.items() if name != "hashes"}

    def chances(self, inputs: Inputs) -> np.ndarray:
        """(posts, occasions), the first of which is none."""
        weights, grams = self.weights, self.grams.ids(inputs.grams)
        hidden = np.maximum(inputs.vectors @ weights["hidden"] + weights["hidden.bias"], 0)
        logits = hidden @ weights["output"] + weights["listed"][inputs.listed]
        worth = weights["step"] * gram_worth(grams)[grams.owners, None]
        np.add.at(logits, grams.owners, worth * weights["grams"][grams.values])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@cache
def _network(language: str) -> Network:
    return Network(load_file(path_of("occasions", language)))


def occasion_chances(folded: str, listed: int) -> np.ndarray:
    """Of a long post, those of the most troubled stretch, counting from its end."""
    ends = range(len(folded), 0, -MAX_CHARACTERS)[:_STRETCHES] or [0]
    stretches = [folded[max(end - MAX_CHARACTERS, 0) : max(end, MAX_CHARACTERS)] for end in ends]
    language = language_of(folded)
    chances = _network(language).chances(Inputs.of(language, stretches, [listed] * len(stretches)))
    return chances[chances[:, 0].argmin()]
