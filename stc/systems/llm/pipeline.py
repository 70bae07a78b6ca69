"""How `llm` replies: `hybrid` finds the pairs, the model writes, and in a server `hybrid` stands in for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rankers.pipeline import Pipeline
from rankers.sources.union import Source
from stc.llm.client import Client, Failure
from stc.llm.completions import REFUSED
from stc.llm.settings import LlmSettings
from stc.llm.writing import reply_request
from stc.systems.hybrid_parts import kind_of
from stc.systems.llm.settings import LlmSystemSettings
from stc.systems.resources import Resources
from stc.systems.retriever import in_batches, retriever
from stc_core.errors import StcError
from stc_core.progress import log
from stc_core.protocols import Context, Contexts, Replies, Reply, ReplyOptions

Pairs = list[list[tuple[str, str]]]  # for each context, some posts with a reply each
LIVE_LIMITS = {"timeout": 10.0, "concurrency": 16, "retries": 1}
FELL_BACK = "The language model failed or was too slow, so hybrid answered."


@dataclass(frozen=True)
class _Writer:
    client: Client
    hybrid: Pipeline
    settings: LlmSystemSettings
    facts: bool

    def source(self, failed: set[tuple[str, ...]] | None = None) -> Source:
        """The contexts that get no answer are added to `failed`; without it they are an error."""

        def propose(contexts: Contexts, depth: int) -> list[list[Reply]]:
            pairs = self._pairs(contexts)
            written = self._write(contexts, pairs, contexts.options, tolerant=failed is not None)
            if failed is not None:
                failed.update(tuple(context) for at, context in enumerate(contexts) if at not in written)
            shown = [{"facts" if self.facts else "examples": [reply for _, reply in own]} for own in pairs]
            return [
                [Reply(text, 1 / rank, None, "generated", details) for rank, text in enumerate(written.get(at, ()), 1)]
                for at, details in enumerate(shown)
            ]

        return Source("language model", propose)

    def _write(
        self, contexts: Sequence[Context], pairs: Pairs, options: ReplyOptions, tolerant: bool
    ) -> dict[int, list[str]]:
        written: dict[int, list[str]] = {at: [] for at in range(len(contexts)) if self.facts and not pairs[at]}
        asked = [at for at in range(len(contexts)) if at not in written]
        requests = [reply_request(contexts[at], pairs[at], options.k, self.facts, options.seed) for at in asked]
        problem = "their answers are missing"
        try:
            for place, answer in self.client.ask(requests, self.client.settings.timeout if tolerant else None):
                if not isinstance(answer, Failure):
                    written[asked[place]] = answer
                elif answer.reason == REFUSED and not tolerant:  # it would refuse again, and no run would ever end
                    log.warning(f"{self.client.settings.model} refused to reply to {contexts[asked[place]][-1]!r:.60}")
                    written[asked[place]] = []
                else:
                    problem = answer.reason
        except StcError as error:
            if not tolerant:
                raise
            problem = str(error)
        if missing := len(contexts) - len(written):
            said = f"{self.client.settings.model} gave no replies to {missing:,} of {len(contexts):,} posts: {problem}"
            if tolerant:
                log.warning(f"{said}. hybrid answers instead.")
            elif requests_file := self.client.settings.requests:
                raise StcError(
                    f"{missing:,} requests wait in {requests_file}; have them answered, then give answers=FILE"
                )
            else:
                raise StcError(f"{said}. The others are cached, so asking again costs only these.")
        return written

    def _pairs(self, contexts: Sequence[Context]) -> Pairs:
        if not self.settings.examples:
            return [[] for _ in contexts]
        found = in_batches(self.hybrid, contexts, ReplyOptions(k=self.settings.examples, explain=True))
        return [[(reply.details["post"], reply.text) for reply in replies if reply.details] for replies in found]


@dataclass(frozen=True, kw_only=True)
class _LivePipeline(Pipeline):
    writer: _Writer

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[Replies]:
        failed: set[tuple[str, ...]] = set()
        sources = [self.writer.source(failed), *self.sources[1:]]
        answers = Pipeline.respond(replace(self, sources=sources), contexts, options)
        places = [at for at, context in enumerate(contexts) if tuple(context) in failed]
        for at, answer in zip(
            places, self.writer.hybrid.respond([contexts[at] for at in places], options), strict=True
        ):
            answers[at], answer.reason = answer, f"{FELL_BACK} {answer.reason or ''}".strip()
        return answers


def llm_pipeline(resources: Resources, settings: LlmSystemSettings) -> Pipeline:
    facts, hybrid = resources.corpus.trusted or kind_of(resources) == "answers", retriever(resources)
    if facts and not settings.examples:
        raise StcError("On a corpus of answers the examples are all that the model may use: give examples=1 or more.")
    writer = _Writer(
        Client(_client_settings(settings), None if settings.live else resources.path), hybrid, settings, facts
    )
    sources = [writer.source(), *(hybrid.sources if settings.mix else ())]
    own = replace(hybrid, sources=sources, stages=hybrid.stages if settings.mix else (), screens=(), rounds=1)
    return _LivePipeline(**vars(own), writer=writer) if settings.live else own


def _client_settings(settings: LlmSystemSettings) -> LlmSettings:
    limits = {name: value for name in LIVE_LIMITS if (value := getattr(settings, name)) is not None}
    return LlmSettings.of(
        settings.model,
        settings.url,
        requests=Path(settings.requests) if settings.requests else None,
        answers=[Path(settings.answers)] if settings.answers else [],
        max_calls=settings.max_calls,
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        **((LIVE_LIMITS if settings.live else {}) | limits),
    )
