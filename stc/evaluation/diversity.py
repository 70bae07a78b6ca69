"""How varied and how long a run's acceptable replies are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stc.evaluation.runs import DEPTH, Run


class Diversity(NamedTuple):
    types: int
    tokens: int
    mean_length: float


def diversity(run: Run, topics: Sequence[str], levels: np.ndarray) -> Diversity | None:
    """Over the replies judged above L0, since nonsense is varied too. None unless every text is known.

    `levels` is (topics, ranks). Punctuation is not counted.
    """
    listed = [run.entries.get(topic, ())[:DEPTH] for topic in topics]
    if not any(listed) or any(entry.text is None for ranked in listed for entry in ranked):
        return None
    entries = [listed[topic][rank] for topic, rank in np.argwhere(levels > 0)]
    from generator.tokens import split

    tokens = [token for entry in entries for token in split(entry.text or "") if token[0].isalnum()]
    return Diversity(len(set(tokens)), len(tokens), len(tokens) / max(len(entries), 1))
