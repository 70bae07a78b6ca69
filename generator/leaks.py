"""Finding held-out dialogues that also stand in the training set."""

from collections.abc import Iterable, Sequence

from indexer.text import reply_key


def leaked(dialogues: Sequence[Sequence[str]], training: Iterable[Sequence[str]]) -> list[bool]:
    """Whether each dialogue is among `training`, ignoring case, spaces and punctuation. `training` is streamed."""
    keys = [tuple(map(reply_key, turns)) for turns in dialogues]
    unseen, endings = set(keys), {key[-1] for key in keys}
    for turns in training:
        if reply_key(turns[-1]) in endings:
            unseen.discard(tuple(map(reply_key, turns)))
    return [key not in unseen for key in keys]
