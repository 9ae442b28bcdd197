"""What the HTTP API and the MCP server keep open."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection, plain_errors
from rumen.db.migrate import require_schema
from rumen.db.pool import Store, open_store
from rumen.engine.add_memory import command_context
from rumen.engine.plugin import Context
from rumen.ops.remember import remember
from rumen.ops.search import Recall, open_recall
from rumen.search.hits import Results
from rumen.settings import Settings
from rumen.source import memories

# A caller is waiting, and would rather hear soon that the store is away.
_CONNECT_MS = 5_000


@dataclass
class _Opened:
    """What the views of all spaces share."""

    settings: Settings
    store: Store
    exits: AsyncExitStack
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    recall: Recall | None = None
    is_migrated: bool = False


class Services:
    """Acts in the space of its settings. It touches the store only when asked, so it may start before the store."""

    def __init__(self, settings: Settings, store: Store, opened: _Opened) -> None:
        self.settings = settings
        self._store = store
        self._opened = opened

    def within(self, space: str) -> "Services":
        settings = self.settings.model_copy(update={"space": space})
        return Services(settings, self._opened.store.within(space), self._opened)

    @asynccontextmanager
    async def transaction(self, *, live: bool = False) -> AsyncIterator[Connection]:
        with plain_errors():
            await self._require_schema()
            async with self._store.transaction(live=live) as conn:
                yield conn

    async def search(self, q: str, **options: Any) -> Results:
        with plain_errors():
            return await (await self._recall()).answer(q, space=self.settings.space, **options)

    async def bearing_on(self, prompt: str) -> list[UUID]:
        with plain_errors():
            return await (await self._recall()).bearing_on(prompt, space=self.settings.space)

    async def cite(self, ids: Collection[UUID]) -> int:
        with plain_errors():
            return await (await self._recall()).cite(ids, space=self.settings.space)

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

    async def _recall(self) -> Recall:
        """Opened at the first search, since its embedder nearly doubles this process's memory."""
        await self._require_schema()
        opened = self._opened
        async with opened.opening:
            if opened.recall is None:
                opened.recall = await opened.exits.enter_async_context(open_recall(opened.settings, opened.store))
            return opened.recall

    async def _require_schema(self) -> None:
        if not self._opened.is_migrated:
            async with self._store.transaction() as conn:
                await require_schema(conn)
            self._opened.is_migrated = True


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    settings = settings.model_copy(update={"db_connect_timeout_ms": min(settings.db_connect_timeout_ms, _CONNECT_MS)})
    async with open_store(settings) as store, AsyncExitStack() as exits:
        yield Services(settings, store, _Opened(settings, store, exits))
