"""The screens that the workspace puts on a system's pipeline."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from stc.systems.hybrid_parts import kind_of
from stc.systems.spec import DerivedKind, Screening

if TYPE_CHECKING:
    from collections.abc import Sequence

    from indexer.corpus import Corpus
    from indexer.derived import Derivation
    from rankers.pipeline import Pipeline
    from rankers.screens.blocks import BlockList
    from stc.systems.resources import Resources


def _plan(corpus: Corpus) -> Derivation | None:
    from rankers.screens.derivation import derivation

    return None if corpus.trusted else derivation(corpus.bundled)


DERIVED = [DerivedKind("screens", _plan)]


def block_list(resources: Resources) -> BlockList:
    from rankers.screens.blocks import BlockList

    return resources.cached("blocked", lambda: BlockList(resources.path / "blocked.json"))


def with_screens(resources: Resources, pipeline: Pipeline, settings: Screening) -> Pipeline:
    """Every system passes through here. Blocks, thumbs down and removals hold even for one that is not screened."""
    from rankers.erased import ErasedScreen
    from rankers.screens.stages import BlockScreen, ContentScreen, TactScreen, sympathetic_replies
    from stc.systems.feedback import Feedback

    corpus, screened = resources.corpus, settings.screened
    answers = corpus.trusted or (screened and (getattr(settings, "kind", None) or kind_of(resources)) == "answers")
    always = [
        BlockScreen(block_list(resources), answers),
        resources.cached("feedback", lambda: Feedback(resources.path)),
    ]
    always += [ErasedScreen(corpus)] if len(corpus.erased) else []
    pipeline = replace(pipeline, screens=[*pipeline.screens, *always])
    if corpus.trusted:
        pipeline = replace(pipeline, show=str)
    if not screened:
        return pipeline
    arrays = resources.derived("screens")
    content = ContentScreen(corpus, arrays.get("comment.reasons"), answers)
    tact = TactScreen(corpus, None if answers else arrays["comment.sympathy"])
    # Without a scorer, nothing could weigh another source's replies against the system's own.
    more = [sympathetic_replies(corpus, arrays)] if pipeline.stages and not answers else []
    return replace(pipeline, sources=[*pipeline.sources, *more], screens=[*pipeline.screens, content, tact])


def screen(resources: Resources, texts: Sequence[str]) -> list[str | None]:
    from rankers.screens import Reason, reasons
    from rankers.screens.stages import is_stored

    corpus, codes = resources.corpus, reasons(texts, resources.corpus.bundled)
    if corpus.trusted and codes.any():
        codes[is_stored(corpus, "comment", texts)] = Reason.NONE
    blocked = block_list(resources).read().reasons(texts)
    return [block or (Reason(code).label if code else None) for block, code in zip(blocked, codes, strict=True)]


def withheld(resources: Resources) -> dict[str, int] | None:
    """How many of the corpus's replies are withheld, by reason. None if it is trusted, or has not been screened yet."""
    from indexer.derived import find_derived
    from rankers.screens.derivation import withheld_counts
    from stc_core.parts import DERIVED as FOLDER

    corpus = resources.corpus
    if (plan := _plan(corpus)) and find_derived(corpus.folder / FOLDER, "screens", corpus, plan):
        return withheld_counts(resources.derived("screens"))
    return None
