"""What the HTTP API and the MCP server keep open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from rumen.passes.recall import Recall, open_recall
from rumen.settings import Settings
from rumen.store.database import Connection, plain_errors
from rumen.store.pool import Store, open_store
from rumen.store.schema import require_schema


class Services:
    """Touches the store only once it is asked for something, so it may start before the store does."""

    def __init__(self, settings: Settings, store: Store, exits: AsyncExitStack) -> None:
        self.settings = settings
        self._store = store
        self._exits = exits
        self._opening = asyncio.Lock()
        self._is_migrated = False
        self._recall: Recall | None = None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        with plain_errors():
            async with self._store.transaction() as conn:
                if not self._is_migrated:
                    await require_schema(conn)
                    self._is_migrated = True
                yield conn

    @asynccontextmanager
    async def recall(self) -> AsyncIterator[Recall]:
        with plain_errors():
            yield self._recall or await self._open_recall()

    async def _open_recall(self) -> Recall:
        async with self.transaction():
            pass  # Refuses a store that is not migrated.
        async with self._opening:
            self._recall = self._recall or await self._exits.enter_async_context(
                open_recall(self.settings, self._store)
            )
        return self._recall


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    async with open_store(settings) as store, AsyncExitStack() as exits:
        yield Services(settings, store, exits)
