"""Waits out Postgres, the broker or Connect being away."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError

from rumen.errors import NotRunningError
from rumen.logs import describe, logger
from rumen.store.pool import TRANSIENT_ERRORS

log = logger()

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

TRANSIENT: tuple[type[Exception], ...] = (
    *TRANSIENT_ERRORS,
    KafkaError,
    ProducerSendError,
    NotRunningError,
    TimeoutError,
)
_LONGEST_WAIT_SECONDS = 2.0


async def until_it_works(
    action: Callable[Arguments, Awaitable[Result]], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """The action must be safe to repeat. Whoever needs a time limit sets one around this."""
    wait = 0.05
    while True:
        try:
            return await action(*args, **kwargs)
        except TRANSIENT as error:
            if wait == _LONGEST_WAIT_SECONDS:
                log.warning("retrying", error=describe(error))
        await asyncio.sleep(wait)
        wait = min(1.5 * wait, _LONGEST_WAIT_SECONDS)
