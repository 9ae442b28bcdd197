"""What the HTTP API and the MCP server keep open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from rumen.db.connection import Connection, plain_errors
from rumen.db.migrate import require_schema
from rumen.db.pool import Store, open_store
from rumen.engine.add_memory import command_context
from rumen.engine.plugin import Context
from rumen.ops.remember import remember
from rumen.ops.search import Recall, open_recall
from rumen.settings import Settings
from rumen.source import memories

# A caller is waiting, and would rather hear soon that the store is away.
_CONNECT_MS = 5_000


class Services:
    """Touches the store only once it is asked for something, so it may start before the store does."""

    def __init__(self, settings: Settings, store: Store, exits: AsyncExitStack) -> None:
        self.settings = settings
        self._store = store
        self._exits = exits
        self._opening = asyncio.Lock()
        self._recall: Recall | None = None
        self._is_migrated = False

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        with plain_errors():
            await self._require_schema()
            async with self._store.transaction() as conn:
                yield conn

    @asynccontextmanager
    async def recall(self) -> AsyncIterator[Recall]:
        """Opened at the first search, since its embedder nearly doubles this process's memory."""
        with plain_errors():
            await self._require_schema()
            async with self._opening:
                if self._recall is None:
                    self._recall = await self._exits.enter_async_context(open_recall(self.settings, self._store))
            yield self._recall

    @asynccontextmanager
    async def deciding(self) -> AsyncIterator[Context]:
        """For an answer or a ratification, which may become a memory."""
        with plain_errors():
            await self._require_schema()
            async with command_context(self.settings, self._store) as ctx:
                yield ctx

    async def remember(self, text: str, **fields: Any) -> memories.Remembered:
        with plain_errors():
            return await remember(self.settings, self.transaction, text, self._store, **fields)

    async def _require_schema(self) -> None:
        if not self._is_migrated:
            async with self._store.transaction() as conn:
                await require_schema(conn)
            self._is_migrated = True


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    settings = settings.model_copy(update={"db_connect_timeout_ms": min(settings.db_connect_timeout_ms, _CONNECT_MS)})
    async with open_store(settings) as store, AsyncExitStack() as exits:
        yield Services(settings, store, exits)
