"""One paid request, for writing and embedding alike: reserve, send once within a deadline, settle."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Protocol, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from rumen.models.diagnosis import PROXY_TIMEOUT_STATUSES, diagnose
from rumen.models.failures import ModelError, ModelTimeoutError, ModelUnavailableError
from rumen.models.metering import NOTHING_BILLED, Meter, Usage
from rumen.models.prices import Price, TokenCounts
from rumen.models.providers import Provider

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_CONNECT_SECONDS = 10


def sdk_timeout(provider: Provider) -> httpx2.Timeout:
    """Connecting has a shorter limit, so that an outage is known to have cost nothing.

    The rest has none here: the client's limits are per read, and `Endpoint.attempt` limits the total.
    """
    return httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, provider.timeout_seconds / 2))


def _none_if_invalid(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_UsageT = TypeVar("_UsageT")
# A good reply is kept even when its token counts cannot be read.
LenientUsage = Annotated[_UsageT | None, WrapValidator(_none_if_invalid)]


class Answer(BaseModel, ABC):
    """The parts of a response that Rumen reads. The SDKs' own types accept any body without checking it."""

    @abstractmethod
    def tokens(self) -> TokenCounts | None:
        """None if the server did not say."""


class RawResponse(Protocol):
    @property
    def http_response(self) -> httpx2.Response: ...


AnswerT = TypeVar("AnswerT", bound=Answer)
Send = Callable[[], Awaitable[RawResponse]]
Explain = Callable[[httpx2.Response], ModelError | None]


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    price: Price
    sdk_error: type[Exception]

    async def attempt(
        self,
        send: Send,
        answer_type: type[AnswerT],
        meter: Meter,
        *,
        worst_case: Decimal,
        calls: int,
        explain: Explain | None = None,
    ) -> tuple[AnswerT, Usage | None]:
        """Every way out that does not settle, cancellation included, leaves the worst case on the books.

        `explain` may diagnose an error response that only the caller understands.
        """
        settle = await meter.reserve(worst_case, calls=calls)
        try:
            async with asyncio.timeout(self.provider.timeout_seconds):
                body = (await send()).http_response.content
        except (TimeoutError, self.sdk_error, httpx2.HTTPError) as error:
            if _billed_nothing(error):
                await settle(NOTHING_BILLED)
            # The SDK's message can quote the request, so it stays out of tracebacks.
            raise self._failure(error, explain) from None
        try:
            answer = answer_type.model_validate_json(body)
        except ValidationError:
            raise ModelUnavailableError(
                f"{self.provider.label} did not answer in the API's format. If this lasts, check "
                f"{self.provider.url_variable} and any proxy."
            ) from None
        tokens = answer.tokens()
        # No prompt is empty: a server that reports zero is not counting.
        if tokens is None or tokens.input == 0:
            return answer, None
        usage = Usage(tokens.input, tokens.output, self.price.usd(tokens))
        await settle(usage)
        return answer, usage

    def _failure(self, error: Exception, explain: Explain | None) -> ModelError:
        provider = self.provider
        if response := _error_response(error):
            general = diagnose(provider, self.price.model, response.status_code, response.headers, response.text)
            return (explain and explain(response)) or general
        if isinstance(error, TimeoutError):
            return ModelTimeoutError(
                f"{provider.label} did not answer within {provider.timeout_seconds:g} s. "
                "For a slow model, raise RUMEN_LLM_TIMEOUT_MS."
            )
        return ModelUnavailableError(
            f"{provider.label} could not be reached ({type(error.__cause__ or error).__name__}). "
            f"Check the network and {provider.url_variable}."
        )


def _error_response(error: Exception) -> httpx2.Response | None:
    response = getattr(error, "response", None)
    return response if isinstance(response, httpx2.Response) else None


def _billed_nothing(error: Exception) -> bool:
    if response := _error_response(error):
        return response.status_code not in PROXY_TIMEOUT_STATUSES
    return isinstance(error.__cause__, _NEVER_SENT)
