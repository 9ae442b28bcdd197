"""Insights as they land. One task polls, however many follow, and none does while nobody follows."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from rumen.api.services import Services
from rumen.errors import RumenError
from rumen.insights import listing
from rumen.insights import queries as insights
from rumen.insights.queries import Insight

# The follower then connects again, so that a token that has expired is noticed.
STREAM_SECONDS = 300

_POLL_SECONDS = 0.1


class Following:
    def __init__(self, services: Services, stopping: asyncio.Event) -> None:
        self._services = services
        self._stopping = stopping
        self._poll: asyncio.Task[int | None] | None = None

    async def latest(self) -> int:
        async with self._services.transaction() as conn:
            return await insights.latest_revision(conn)

    async def after(self, revision: int, project: str | None) -> AsyncIterator[Insight]:
        """Ends when its time is up, the server stops or the store goes away. A slow follower delays no other."""
        deadline = time.monotonic() + STREAM_SECONDS

        async def poll() -> int | None:
            return None if time.monotonic() > deadline or self._stopping.is_set() else await self._next_poll()

        with suppress(RumenError):
            async for insight in listing.follow(self._services.transaction, revision, project=project, poll=poll):
                yield insight

    async def _next_poll(self) -> int | None:
        if self._poll is None or self._poll.done():
            self._poll = asyncio.create_task(self._latest_soon())
        return await asyncio.shield(self._poll)

    async def _latest_soon(self) -> int | None:
        await asyncio.sleep(_POLL_SECONDS)
        with suppress(RumenError):
            return await self.latest()
        return None
