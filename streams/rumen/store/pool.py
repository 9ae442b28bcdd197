"""The store as long-running processes use it: a pool, and transactions with time limits."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from uuid import UUID

import psycopg
from psycopg_pool import AsyncConnectionPool

from rumen.settings import Settings
from rumen.store.database import Connection, connection_options, path_setter, store_url

# Lost connections, time-outs and deadlocks: worth trying again unchanged.
TRANSIENT_ERRORS = (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout)
# Among those, what may be due to the size of a batch, and what a row would cause again each time.
TIME_OUTS = (psycopg.errors.QueryCanceled, psycopg.errors.IdleInTransactionSessionTimeout)
PAST_A_LIMIT = psycopg.errors.ProgramLimitExceeded

# A frozen worker must not hold its locks for longer than the group takes to replace it.
_IDLE_IN_TRANSACTION_MS = 15_000
_MAX_CONNECTIONS = 8
# Arbitrary. Advisory locks share one key space with the store's other clients.
_DERIVED_LOCK = 0x72756D656E
_ROW_LOCKS = 0x72756D65


class Store:
    def __init__(self, pool: AsyncConnectionPool[Connection], settings: Settings) -> None:
        self._pool = pool
        self._path = ""
        self._begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            "SET LOCAL jit = off;"
            f"SET LOCAL statement_timeout = {settings.db_query_timeout_ms};"
            f"SET LOCAL idle_in_transaction_session_timeout = {_IDLE_IN_TRANSACTION_MS};"
        )

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Connection]:
        """Commits unless the block raises.

        Pass `durable=False` only where a durable commit follows before the event is acked, which
        flushes this one too, or where losing it does no harm.
        """
        # The pool commits, or rolls back, whatever is open when the connection comes back.
        async with self._pool.connection() as conn:
            self._path = self._path or await path_setter(conn)
            await conn.execute(self._begin + self._path + ("" if durable else "; SET LOCAL synchronous_commit = off"))
            yield conn


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    async with AsyncConnectionPool[Connection](
        store_url(settings),
        kwargs=connection_options(settings),
        min_size=1,
        max_size=_MAX_CONNECTIONS,
        timeout=settings.db_connect_timeout_ms / 1000,
        # The pool doubles its delay without limit; giving up early starts it afresh.
        reconnect_timeout=3,
        open=False,
    ) as pool:
        yield Store(pool, settings)


async def lock_derived(conn: Connection) -> None:
    """Taken by whoever writes or withdraws derived text, until commit. Take it after `lock_rows`."""
    await conn.execute(f"SELECT pg_advisory_xact_lock({_DERIVED_LOCK})")


async def lock_rows(conn: Connection, ids: Collection[UUID]) -> None:
    """Keeps two handlers from working on one row at once, without locking the owner's row."""
    keys = sorted({row_id.int % 2**31 for row_id in ids})
    await conn.execute(f"SELECT count(pg_advisory_xact_lock({_ROW_LOCKS}, key)) FROM unnest(%s::int[]) key", [keys])
