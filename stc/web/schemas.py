"""The bodies of the reply API, with its limits."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from stc.web.batching import MAX_BATCH
from stc_core.protocols import Reply, ReplyOptions
from stc_core.settings import declared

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


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    system: Name | None = Field(None, description="One of those in /systems.")

    def reply_options(self) -> dict[str, Any]:
        """Those that the request gives."""
        return {name: value for name in declared(ReplyOptions) if (value := getattr(self, name)) is not None}


_TIGHTER = {"k": {"le": MAX_K}, "noise": {"le": 100}, "noise_mean": {"ge": -100, "le": 100}}  # than in Python


def _field(name: str, hint: Any, about: Any) -> tuple[Any, Any]:
    limits = {"max_length": MAX_TEXT} if hint == str | None else {"ge": about["least"], "le": about["most"]}
    limits |= _TIGHTER.get(name, {})
    return hint, Field(getattr(ReplyOptions, name), description=about["help"], **limits)


_FIELDS: dict[str, Any] = {name: _field(name, *about) for name, about in declared(ReplyOptions).items()}
Options: Any = create_model("Options", __base__=_Request, **_FIELDS)


def _example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [{**body, "k": 3}]})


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


class _Response(BaseModel):
    system: str
    screened: bool = Field(description="False for the papers' systems, whose replies may be abusive or tactless.")


class ReplyResponse(_Response):
    replies: list[Reply]
    reason: str | None = Field(description="Why there is no reply, or why the best one was withheld.")
    withheld: list[dict[str, str | None]] = Field(description="With `explain`: each withheld reply's id and reason.")


class BatchResponse(_Response):
    replies: list[list[Reply]]
    reasons: list[str | None]


class ScoreRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    context: Context = Field(validation_alias=AliasChoices("context", "post"), examples=["今天终于下雪了"])
    candidates: list[Text] = Field(min_length=1, max_length=MAX_BATCH, examples=[["快去堆雪人", "晚饭吃饺子"]])
    system: Name | None = Field(None, examples=[None])


class ScoreResponse(BaseModel):
    system: str
    scores: list[float]


class SearchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: Text = Field(examples=["今天终于下雪了"])
    field: Literal["pair", "post", "comment"] = Field("pair", description="What the query is matched with.")
    k: int = Field(10, ge=1, le=MAX_K)


class Hit(BaseModel):
    post_id: str
    post: str
    comment_id: str
    comment: str
    score: float


class SearchResponse(BaseModel):
    hits: list[Hit]


class FeedbackRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    context: Context = Field(validation_alias=AliasChoices("context", "post"), examples=["今天终于下雪了"])
    reply: Text = Field(description="The reply's text.", examples=["快去堆雪人"])
    rating: Literal["up", "down"] | None = Field(description="Null withdraws an earlier rating.")
    system: Name | None = Field(None, description="Only noted.", examples=[None])


class Health(BaseModel):
    status: Literal["ok", "switching", "stale"]
    state: str = Field(description="Changes with the corpus, the models and the block list.")
    since: str
    problem: str | None


class Error(BaseModel):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: None
    code: str = Field(description="The HTTP status.")


class ErrorResponse(BaseModel):
    error: Error
