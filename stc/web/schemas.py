"""The bodies of the reply API, with its limits."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from stc.web.batching import MAX_BATCH
from stc_core.protocols import Reply, ReplyOptions

MAX_TEXT = 10_000  # characters
MAX_TURNS = 100
MAX_K = 100

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Name = Annotated[str, Field(max_length=100)]
Turns = Annotated[list[Text], Field(min_length=1, max_length=MAX_TURNS)]
Context = Annotated[
    Turns,
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given, json_schema_input_type=Text | Turns),
]
Noise = Annotated[float, Field(ge=0, le=100)]


class Options(BaseModel):
    """A system ignores what does not apply to it. Null is its own default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    system: Name | None = Field(None, description="One of those in /systems.")
    k: int = Field(10, ge=1, le=MAX_K, description="How many replies, at most.")
    seed: int = Field(0, ge=0, lt=2**32)
    explain: bool = Field(False, description="Fill each reply's `details`.")
    noise: Noise | None = Field(None, description="The standard deviation added to the latent variable.")
    noise_mean: float | None = Field(None, ge=-100, le=100)
    topic: int | None = Field(None, ge=0, lt=2**31, description="The LDA topic to write about.")
    rerank: bool | None = Field(None, description="Order generated replies by both likelihoods.")
    decoding: Literal["greedy", "beam", "sample"] | None = None
    generate: bool | None = Field(None, description="Whether a hybrid asks the generator for candidates.")

    def reply_options(self) -> ReplyOptions:
        return ReplyOptions(**{name: getattr(self, name) for name in ReplyOptions.__dataclass_fields__})


def _example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [{**body, "system": "R2", "k": 3}]})


class ReplyRequest(Options):
    model_config = _example(context="今天终于下雪了")

    context: Context = Field(
        description="A post, or a chat's turns, oldest first.", validation_alias=AliasChoices("context", "post")
    )


class BatchRequest(Options):
    model_config = _example(contexts=["今天终于下雪了", ["晚饭吃什么", "火锅怎么样"]])

    contexts: list[Context] = Field(
        min_length=1, max_length=MAX_BATCH, validation_alias=AliasChoices("contexts", "posts")
    )


class ReplyResponse(BaseModel):
    system: str
    replies: list[Reply]


class BatchResponse(BaseModel):
    system: str
    replies: list[list[Reply]]
