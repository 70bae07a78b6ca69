"""How varied and how long a run's replies are."""

from typing import NamedTuple

from stc.evaluation.runs import DEPTH, Run


class Diversity(NamedTuple):
    types: int
    tokens: int
    mean_length: float


def diversity(run: Run) -> Diversity | None:
    """Over all the run's replies, without punctuation; None unless every text is known."""
    entries = [entry for ranked in run.entries.values() for entry in ranked[:DEPTH]]
    if not entries or any(entry.text is None for entry in entries):
        return None
    from generator.tokens import split

    tokens = [token for entry in entries for token in split(entry.text or "") if token[0].isalnum()]
    return Diversity(len(set(tokens)), len(tokens), len(tokens) / len(entries))
