"""Reading held-out dialogues, and leaving out those that the corpus holds too."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any

from generator.leaks import leaked
from indexer.readers import Dialogue, ReadOptions, read_referenced_dialogues
from stc_core.errors import StcError
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.systems.resources import Resources


@dataclass(frozen=True)
class HeldOut:
    dialogues: list[Dialogue]
    leaked: int  # of those in the file, whether kept or not
    places: list[int]  # of the dialogues among all those in the file
    total: int

    def questions(self) -> list[tuple[int, list[str], list[str]]]:
        """Each dialogue's place, context and references for its last turn. A post's pairs pool their comments."""
        found: dict[str | int, tuple[int, list[str], list[str]]] = {}
        for number, dialogue in zip(self.places, self.dialogues, strict=True):
            context = dialogue.turns[:-1]
            *_, references = found.setdefault(context[0] if len(context) == 1 else number, (number, context, []))
            references += dialogue.references[len(context) - 1]
        return list(found.values())


def read_held_out(
    resources: Resources | None, source: Any, keep_leaked: bool = False, encoding: str = "utf-8"
) -> HeldOut:
    """From a file, or from an object in its place. Without a workspace, nothing is known to have leaked."""
    path = source if isinstance(source, str | PathLike) else "the held-out data"
    given: Any = list(source) if isinstance(source, tuple) else source  # a tuple would be two parallel files
    dialogues = list(read_referenced_dialogues(given, ReadOptions(encoding=encoding)))
    if not dialogues:
        raise StcError(f"{path} holds no pair or dialogue: each needs at least two turns.")
    if resources is None:
        return HeldOut(dialogues, 0, list(range(len(dialogues))), len(dialogues))
    corpus, turns = resources.corpus, [dialogue.turns for dialogue in dialogues]
    batches = corpus.text_pairs() if any(len(each) == 2 for each in turns) else ()
    pairs = (pair for posts, comments in batches for pair in zip(posts, comments, strict=True))
    flags = leaked(turns, chain(corpus.dialogues(), pairs))
    if any(flags):
        fate = "kept" if keep_leaked else "left out; --keep-leaked keeps them"
        log.warning(f"{sum(flags):,} of the {len(flags):,} dialogues in {path} are also in the corpus, and are {fate}")
    kept = [at for at, flag in enumerate(flags) if keep_leaked or not flag]
    if not kept:
        raise StcError(f"Every dialogue in {path} is also in the corpus: give held-out ones, or --keep-leaked.")
    return HeldOut([dialogues[at] for at in kept], sum(flags), kept, len(dialogues))
