"""Reading held-out dialogues, and leaving out those that the corpus holds too."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from generator.leaks import leaked
from indexer.readers import Dialogue, ReadOptions, read_referenced_dialogues
from stc_core.errors import StcError
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.systems.resources import Resources
    from stc.systems.spec import File


@dataclass(frozen=True)
class HeldOut:
    dialogues: list[Dialogue]
    leaked: int  # of those in the file, whether kept or not

    def questions(self) -> list[tuple[list[str], list[str]]]:
        """Each dialogue's context with the references for its last turn. A post's pairs pool their comments."""
        found: dict[str | int, tuple[list[str], list[str]]] = {}
        for number, dialogue in enumerate(self.dialogues):
            context = dialogue.turns[:-1]
            _, references = found.setdefault(context[0] if len(context) == 1 else number, (context, []))
            references += dialogue.references[len(context) - 1]
        return list(found.values())


def read_held_out(resources: Resources, path: File, keep_leaked: bool = False, encoding: str = "utf-8") -> HeldOut:
    dialogues = list(read_referenced_dialogues(str(path), ReadOptions(encoding=encoding)))
    if not dialogues:
        raise StcError(f"{path} holds no pair or dialogue: each needs at least two turns.")
    corpus, turns = resources.corpus, [dialogue.turns for dialogue in dialogues]
    batches = corpus.text_pairs() if any(len(each) == 2 for each in turns) else ()
    pairs = (pair for posts, comments in batches for pair in zip(posts, comments, strict=True))
    flags = leaked(turns, chain(corpus.dialogues(), pairs))
    if any(flags):
        fate = "kept" if keep_leaked else "left out; --keep-leaked keeps them"
        log.warning(f"{sum(flags):,} of the {len(flags):,} dialogues in {path} are also in the corpus, and are {fate}")
    kept = [dialogue for dialogue, flag in zip(dialogues, flags, strict=True) if keep_leaked or not flag]
    if not kept:
        raise StcError(f"Every dialogue in {path} is also in the corpus: give held-out ones, or --keep-leaked.")
    return HeldOut(kept, sum(flags))
