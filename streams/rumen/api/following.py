"""Insights as they land. One task polls, however many follow, and none does while nobody follows."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from rumen.api.services import Services
from rumen.api.tokens import refuse_revoked
from rumen.db.connection import Connection
from rumen.errors import RumenError
from rumen.insights import listing
from rumen.insights import queries as insights
from rumen.insights.queries import Insight

# The follower then connects again, so that a token that has expired is noticed.
STREAM_SECONDS = 300

_POLL_SECONDS = 0.1
_IDLE_CHECK_SECONDS = 1


class Following:
    def __init__(self, services: Services, stopping: asyncio.Event) -> None:
        self._services = services
        self._stopping = stopping
        self._poll: asyncio.Task[bool] | None = None
        self._latest: dict[str, int] = {}
        self._wanted: set[str] = set()

    async def after(
        self, revision: int, rumen: Services, project: str | None, authorization: bytes
    ) -> AsyncIterator[Insight | listing.Withdrawal]:
        """Ends when its time is up, its token is revoked, the server stops or the store goes away.

        It follows the space of `rumen`. A slow follower delays no other.
        """
        started = checked = time.monotonic()

        @asynccontextmanager
        async def read() -> AsyncIterator[Connection]:
            async with rumen.transaction() as conn:
                yield conn
            # After the read, so that nothing that was written after a revocation goes out.
            await refuse_revoked(authorization, rumen)

        async def poll() -> int | None:
            nonlocal checked
            if (now := time.monotonic()) > started + STREAM_SECONDS or self._stopping.is_set():
                return None
            if now > checked + _IDLE_CHECK_SECONDS:
                checked = now
                await refuse_revoked(authorization, rumen)
            self._wanted.add(rumen.settings.space)
            return self._latest.get(rumen.settings.space, 0) if await self._next_poll() else None

        with suppress(RumenError):
            async for insight in listing.follow(read, revision, project=project, poll=poll):
                yield insight

    async def _next_poll(self) -> bool:
        if self._poll is None or self._poll.done():
            self._poll = asyncio.create_task(self._look_soon())
        return await asyncio.shield(self._poll)

    async def _look_soon(self) -> bool:
        """False if the store is away."""
        await asyncio.sleep(_POLL_SECONDS)
        spaces, self._wanted = list(self._wanted), set()
        with suppress(RumenError):
            async with self._services.transaction() as conn:
                self._latest = await insights.latest_revisions(conn, spaces)
            return True
        return False
