"""Retry policies for when Postgres, the broker or Connect is away. An action must be safe to repeat."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity
from aiokafka.errors import KafkaError

from rumen.db.pool import TRANSIENT_ERRORS
from rumen.errors import LoginRefusedError, NotRunningError, UnfitMappingError
from rumen.logs import describe, logger

Result = TypeVar("Result")

TRANSIENT: tuple[type[Exception], ...] = (*TRANSIENT_ERRORS, KafkaError, NotRunningError, TimeoutError)
_BACKOFF = tenacity.wait_exponential(multiplier=0.05, exp_base=1.5, max=2)

# How long a service gets to answer a health check.
ANSWER_SECONDS = 5


def _warn_if_slow(state: tenacity.RetryCallState) -> None:
    if state.upcoming_sleep == _BACKOFF.max and state.outcome and (error := state.outcome.exception()):
        if isinstance(error, UnfitMappingError):
            logger().warning("parked", reason=str(error))
        else:
            logger().warning("retrying", error=describe(error))


@tenacity.retry(retry=tenacity.retry_if_exception_type(TRANSIENT), wait=_BACKOFF, before_sleep=_warn_if_slow)
async def until_it_works(action: Callable[..., Awaitable[Result]], *args: object) -> Result:
    """Whoever needs a time limit sets one around this."""
    return await action(*args)


async def retry_for(
    action: Callable[[], Awaitable[Result]], seconds: float = 120, on: type[Exception] = NotRunningError
) -> Result:
    """Waits for a service that is starting, then raises the last error. A refused login is not tried again."""

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(on) & tenacity.retry_if_not_exception_type(LoginRefusedError),
        wait=tenacity.wait_fixed(0.1),
        stop=tenacity.stop_after_delay(seconds),
        reraise=True,
    )
    async def attempt() -> Result:
        return await action()

    return await attempt()
