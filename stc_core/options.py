"""The reply options. Python, every command that replies and HTTP take them from here."""

from dataclasses import dataclass
from typing import Literal

from stc_core.settings import option

K1, B = 1.2, 0.75  # Lucene's BM25, without the factor k1 + 1
MAX_REPLIES = 1000
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class ReplyOptions:
    """What a caller may ask of any system. Each ignores what does not apply; None is its own default."""

    k: int = option(10, "How many replies, at most.", 1, flag="-k")
    seed: int = option(0, "The same seed gives the same result.", 0, MAX_SEED)
    explain: bool = option(False, "Say where each reply came from, what ranked it, and what was withheld.")
    min_confidence: float | None = option(None, "Leave out replies that are less likely to be acceptable.", 0, 1)
    fallback: str | None = option(None, "The text to give when there is no reply.")
    noise: float | None = option(None, "G1-G5: the standard deviation of the noise on the latent variable.", 0)
    noise_mean: float | None = option(None, "G1-G5: the noise's mean.")
    topic: int | None = option(None, "G1-G5: the topic to write about; `stc topics` lists them.")
    rerank: bool | None = option(None, "G1-G5: order samples by both likelihoods.")
    decoding: Literal["greedy", "beam", "sample"] | None = option(None, "Generators: how words are chosen.")
    generate: bool | None = option(None, "Hybrids: also rank a trained generator's replies.")
