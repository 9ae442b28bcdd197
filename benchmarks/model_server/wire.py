"""What the three APIs accept. Anything else is rejected, as the real ones would."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, model_validator

from benchmarks.model_server.tokens import count_tokens

Text = Annotated[str, Field(min_length=1)]


def _closed_objects_only(schema: Any) -> Any:
    """Both APIs refuse a schema with an object that allows unnamed properties."""
    if isinstance(schema, dict):
        if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
            raise ValueError("additionalProperties must be false")
        for inner in schema.values():
            _closed_objects_only(inner)
    elif isinstance(schema, list):
        for inner in schema:
            _closed_objects_only(inner)
    return schema


Schema = Annotated[dict[str, Any], AfterValidator(_closed_objects_only)]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _UserMessage(_Closed):
    role: Literal["user"]
    content: Text


class _OutputFormat(_Closed):
    type: Literal["json_schema"]
    schema_: Schema = Field(alias="schema")


class _OutputConfig(_Closed):
    format: _OutputFormat | None = None
    effort: Literal["low"] | None = None


class _Thinking(_Closed):
    type: Literal["disabled"]


class MessagesRequest(_Closed):
    model: Text
    max_tokens: PositiveInt
    system: str = ""
    messages: list[_UserMessage] = Field(min_length=1)
    output_config: _OutputConfig | None = None
    thinking: _Thinking | None = None
    stream: Literal[False] = False

    def texts(self) -> list[str]:
        return [self.system, *(message.content for message in self.messages)]

    def limit(self) -> int | None:
        return self.max_tokens


class _ChatMessage(_Closed):
    role: Literal["system", "developer", "user"]
    content: str


class _NamedSchema(_Closed):
    name: str = Field(pattern=r"^[\w-]{1,64}$")
    schema_: Schema = Field(alias="schema")
    strict: bool = False


class _ResponseFormat(_Closed):
    type: Literal["json_schema"]
    json_schema: _NamedSchema


class ChatRequest(_Closed):
    model: Text
    messages: list[_ChatMessage] = Field(min_length=1)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    response_format: _ResponseFormat | None = None
    reasoning_effort: Literal["none", "low"] | None = None
    stream: Literal[False] = False

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.max_tokens and self.max_completion_tokens:
            raise ValueError("give one limit on output, not both")
        return self

    def texts(self) -> list[str]:
        return [message.content for message in self.messages]

    def limit(self) -> int | None:
        return self.max_tokens or self.max_completion_tokens


class EmbeddingsRequest(_Closed):
    model: Text
    input: Text | Annotated[list[Text], Field(min_length=1, max_length=2048)]
    dimensions: int = Field(3072, ge=1, le=3072)
    encoding_format: Literal["float", "base64"] = "float"

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        tokens = [count_tokens(text) for text in self.texts()]
        if max(tokens) > 8192 or sum(tokens) > 300_000:
            raise ValueError("at most 8192 tokens an input and 300000 a request")
        return self

    def texts(self) -> list[str]:
        return [self.input] if isinstance(self.input, str) else self.input
