"""The default system as other parts use it, to find examples and candidates for a language model."""

from collections.abc import Iterator, Sequence

from rankers.pipeline import Pipeline
from stc.systems import hybrid
from stc.systems.resources import Resources
from stc.systems.screening import with_screens
from stc.systems.spec import CONTEXTS_A_BATCH
from stc_core.protocols import Context, Replies, ReplyOptions


def retriever(resources: Resources) -> Pipeline:
    spec = next(spec for spec in hybrid.SYSTEMS if spec.name == "hybrid")
    return resources.cached(spec, lambda: with_screens(resources, spec.build(resources, spec.settings), spec.settings))


def in_batches(pipeline: Pipeline, contexts: Sequence[Context], options: ReplyOptions) -> Iterator[Replies]:
    for start in range(0, len(contexts), CONTEXTS_A_BATCH):
        yield from pipeline.respond(contexts[start : start + CONTEXTS_A_BATCH], options)
