"""Finding held-out dialogues that also stand in the training set."""

from collections.abc import Iterable, Sequence
from itertools import islice

from indexer.text import reply_keys

DIALOGUES_A_BATCH = 10_000


def leaked(dialogues: Sequence[Sequence[str]], training: Iterable[Sequence[str]]) -> list[bool]:
    """Whether each dialogue is among `training`, ignoring case, spaces and punctuation. `training` is streamed."""
    keys = [tuple(reply_keys(turns)) for turns in dialogues]
    unseen, endings, stream = set(keys), {key[-1] for key in keys}, iter(training)
    while batch := list(islice(stream, DIALOGUES_A_BATCH)):
        for turns, ending in zip(batch, reply_keys([turns[-1] for turns in batch]), strict=True):
            if ending in endings:
                unseen.discard(tuple(reply_keys(turns)))
    return [key not in unseen for key in keys]
