"""What the gateway needs from each provider's API."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from rumen.models.attempt import Answer, RawResponse

Schema = dict[str, Any]


@dataclass(frozen=True)
class Dialect:
    """The parameters that servers disagree on."""

    enforce_schema: bool = True
    """Send the reply's schema as a parameter, for the server to hold the model to."""
    describe_schema: bool = False
    """Put it in the system message, for a server that does not show it to the model."""
    old_limit_name: bool = False
    """Say `max_tokens` instead of `max_completion_tokens`. Chat completions only."""
    effort: Literal["none", "low"] | None = "none"
    """How much thinking to ask for. None leaves it to the model."""
    thinks: bool = False
    """Raise the output limit, which thinking counts against."""


@dataclass(frozen=True)
class Request:
    system: str
    user: str
    schema: Schema
    max_output_tokens: int
    dialect: Dialect


class Completion(Answer):
    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def was_cut_off(self) -> bool: ...

    @abstractmethod
    def was_declined(self) -> bool:
        """By the model, or by its provider's filter."""


class Writer(Protocol):
    completion_type: type[Completion]
    sdk_error: type[Exception]

    def schema(self, reply_type: type[BaseModel]) -> Schema:
        """In the subset of JSON Schema that this API takes."""

    async def send(self, request: Request) -> RawResponse: ...

    async def close(self) -> None: ...
