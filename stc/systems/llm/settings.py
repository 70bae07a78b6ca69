"""What `llm(setting=value)` takes."""

from dataclasses import dataclass

from stc.llm.settings import LlmSettings
from stc.systems.spec import Screening
from stc_core.settings import option


@dataclass(frozen=True)
class LlmSystemSettings(Screening):
    screened: bool = True
    model: str | None = None
    url: str | None = None
    examples: int = option(8, least=0, most=50)
    mix: bool = False  # `hybrid` ranks the model's replies together with its own
    temperature: float | None = option(0.7, least=0, most=2)
    max_tokens: int | None = option(1024, least=1)
    timeout: float | None = option(None, least=0.001, most=86_400)
    concurrency: int | None = option(None, least=1, most=256)
    retries: int | None = option(None, least=0, most=100)
    max_calls: int = option(LlmSettings.max_calls, least=0)
    requests: str | None = None
    answers: str | None = None
    live: bool = False  # for a server: a hard deadline, no cache, and `hybrid` in place of an error
