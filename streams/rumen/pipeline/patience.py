"""Gives a service that is still starting the time to answer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from rumen.errors import LoginRefusedError, NotRunningError

Result = TypeVar("Result")

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.1


async def patiently(action: Callable[[], Awaitable[Result]], seconds: float = _PATIENCE_SECONDS) -> Result:
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        try:
            return await action()
        except LoginRefusedError:
            raise
        except NotRunningError:
            if asyncio.get_running_loop().time() > deadline:
                raise
        await asyncio.sleep(_POLL_SECONDS)
