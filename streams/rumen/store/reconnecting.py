"""A store for callers that have no retry of their own."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import psycopg
from psycopg_pool import PoolTimeout

from rumen.store.database import Connection
from rumen.store.pool import Store


class ReconnectingStore(Store):
    """After Postgres restarts, the pool holds dead connections. No request should fail on one."""

    def __init__(self, store: Store) -> None:
        vars(self).update(vars(store))

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Connection]:
        async with AsyncExitStack() as exits:
            try:
                conn = await exits.enter_async_context(super().transaction(durable=durable))
            except PoolTimeout:
                raise
            except psycopg.OperationalError:
                await self._pool.check()
                conn = await exits.enter_async_context(super().transaction(durable=durable))
            yield conn
