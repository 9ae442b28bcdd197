"""The store as long-running processes use it: a pool, and transactions with time limits."""

import asyncio
import copy
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from uuid import UUID

import psycopg
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from rumen.db.connection import (
    Connection,
    Server,
    connection_options,
    reading_options,
    server_of,
    space_option,
    store_url,
)
from rumen.errors import UnfitMappingError
from rumen.settings import Settings

# Lost connections, time-outs and deadlocks: worth trying again unchanged.
TRANSIENT_ERRORS = (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout)
# Among those, what may be due to the size of a batch, and what a row would cause again each time.
TIME_OUTS = (psycopg.errors.QueryCanceled, psycopg.errors.IdleInTransactionSessionTimeout)
PAST_A_LIMIT = psycopg.errors.ProgramLimitExceeded

# A frozen worker must not hold its locks for longer than the group takes to replace it.
_IDLE_IN_TRANSACTION_MS = 15_000
_LIVE_CONNECTIONS = 3
_OTHER_CONNECTIONS = 5
_SESSION_SECONDS = 30 * 86_400
_MOST_PLANS = 200
_TIMES_TO_GIVE_WAY, _GIVE_WAY_SECONDS = 20, 0.005
# A plan that was made for small tables stays in use while they grow, until they are next analysed.
_KEPT_PLANS = "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off;"
# What `rumen.mapped_row` raises.
_UNFIT_MAPPING = "RU001"
# Arbitrary. Advisory locks share one key space with the store's other clients.
_ALL_SPACES_LOCK = 0x72756D656E
_SPACE_LOCKS = 0x72756D73
_ROW_LOCKS = 0x72756D65


class Store:
    def __init__(self, pools: Mapping[bool, AsyncConnectionPool[Connection]], settings: Settings) -> None:
        self._pools = pools
        self._turns = {live: asyncio.Lock() for live in pools}
        # A list, so that every view learns it from the first that asks.
        self._servers: list[Server] = []
        self._after_commit: dict[Connection, list[Callable[[], None]]] = {}
        self._live: dict[Connection, bool] = {}
        self._hurrying: set[object] = set()
        self._begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL statement_timeout = {settings.db_query_timeout_ms};"
            f"SET LOCAL idle_in_transaction_session_timeout = {_IDLE_IN_TRANSACTION_MS};"
        ) + "".join(f"SET LOCAL {each};" for each in reading_options(settings))

    def within(self, space: str) -> "Store":
        """The same connections, for a caller in this space and not in that of the settings."""
        return self._with(space_option(space))

    def deriving(self) -> "Store":
        """For whoever withdraws what it cannot read. A mapping that no longer fits then raises, and hides no row."""
        return self._with("rumen.deriving = on")

    def _with(self, option: str) -> "Store":
        view = copy.copy(self)
        view._begin += f"SET LOCAL {option};"
        return view

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True, live: bool = False) -> AsyncIterator[Connection]:
        """Commits unless the block raises.

        Pass `durable=False` only where a durable commit follows before the event is acked, which
        flushes this one too, or where losing it does no harm.

        Pass `live` for work on a few rows that someone waits for. It has connections that bulk work cannot use
        up, and which keep their plans unless a pooler shares them. So each of its statements must have one best
        plan for all values.
        """
        async with AsyncExitStack() as exits:
            if live:
                self._hurrying.add(exits)
                exits.callback(self._hurrying.remove, exits)
            try:
                conn = await exits.enter_async_context(self._begun(durable, live))
            except PoolTimeout:
                raise
            except psycopg.OperationalError:
                # After Postgres restarts, the pool holds dead connections.
                await self._pools[live].check()
                conn = await exits.enter_async_context(self._begun(durable, live))
            callbacks = self._after_commit[conn] = []
            self._live[conn] = live
            try:
                yield conn
            except psycopg.errors.ReadOnlySqlTransaction as error:
                # As during a failover. New connections may reach the new primary, where these never will.
                for pool in self._pools.values():
                    await pool.drain()
                raise psycopg.OperationalError("the store is read-only just now") from error
            except psycopg.DatabaseError as error:
                if error.sqlstate == _UNFIT_MAPPING:
                    raise UnfitMappingError(str(error.diag.message_primary)) from None
                if error.diag.source_function != "RevalidateCachedQuery":
                    raise
                # The rollback drops the kept plans, so a second try works.
                raise psycopg.OperationalError("a column of the store has just changed its type") from error
            finally:
                del self._after_commit[conn], self._live[conn]
        for callback in callbacks:
            callback()

    async def give_way(self) -> None:
        """Waits briefly while a live transaction is open. Call it with no lock held, before using the processor.

        Live work makes a hundred round trips, and each would otherwise wait for the event loop.
        """
        for _ in range(_TIMES_TO_GIVE_WAY):
            if self._hurrying:
                await asyncio.sleep(_GIVE_WAY_SECONDS)

    def is_live(self, conn: Connection) -> bool:
        """As its open `transaction` was asked for."""
        return self._live[conn]

    def after_commit(self, conn: Connection, callback: Callable[[], None]) -> None:
        """`conn` is that of an open `transaction`. A rollback drops the callback."""
        self._after_commit[conn].append(callback)

    @asynccontextmanager
    async def transaction_in_turn(self, *, live: bool) -> AsyncIterator[Connection]:
        """For many tasks that each take `lock_derived`. Waiting for it together, they would hold every connection."""
        if not live:
            await self.give_way()
        async with self._turns[live], self.transaction(live=live) as conn:
            yield conn

    @asynccontextmanager
    async def _begun(self, durable: bool, live: bool) -> AsyncIterator[Connection]:
        # The pool commits, or rolls back, whatever is open when the connection comes back.
        async with self._pools[live].connection() as conn:
            if not self._servers:
                self._servers.append(await server_of(conn))
            server = self._servers[0]
            keep_plans = live and server.is_direct
            conn.prepare_threshold, conn.prepared_max = 1 if keep_plans else None, _MOST_PLANS
            options = (_KEPT_PLANS if keep_plans else "") + ("" if durable else "SET LOCAL synchronous_commit = off;")
            await conn.execute(self._begin + options + server.path_setter, prepare=False)
            yield conn


def _pool(settings: Settings, most: int, **options: Any) -> AsyncConnectionPool[Connection]:
    return AsyncConnectionPool(
        store_url(settings),
        kwargs=connection_options(settings),
        min_size=1,
        max_size=most,
        timeout=settings.db_connect_timeout_ms / 1000,
        # The pool doubles its delay without limit; giving up early starts it afresh.
        reconnect_timeout=3,
        open=False,
        **options,
    )


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    async with _pool(settings, _LIVE_CONNECTIONS) as live, _pool(settings, _OTHER_CONNECTIONS) as other:
        yield Store({True: live, False: other}, settings)


@asynccontextmanager
async def open_session(settings: Settings) -> AsyncIterator[Store]:
    """Every transaction uses the same connection, and so sees its temporary tables. They cannot nest."""
    async with _pool(settings, 1, max_lifetime=_SESSION_SECONDS) as only:
        yield Store({True: only, False: only}, settings)


async def lock_derived(conn: Connection, spaces: Iterable[str] | None) -> None:
    """Taken by whoever writes or withdraws derived text in these spaces, or with None in any, until commit.

    Take it after `lock_rows`, and for all of the transaction's spaces at once. Adding one later could deadlock.
    """
    if spaces is None:
        locks = [f"pg_advisory_xact_lock({_ALL_SPACES_LOCK})"]
    else:
        keys = sorted({zlib.crc32(space.encode()) % 2**31 for space in spaces})
        locks = [f"pg_advisory_xact_lock_shared({_ALL_SPACES_LOCK})"]
        locks += [f"pg_advisory_xact_lock({_SPACE_LOCKS}, {key})" for key in keys]
    await conn.execute(";".join(f"SELECT {lock}" for lock in locks), prepare=False)


async def lock_rows(conn: Connection, ids: Collection[UUID]) -> None:
    """Keeps two handlers from working on one row at once, without locking the owner's row."""
    keys = sorted({row_id.int % 2**31 for row_id in ids})
    await conn.execute(f"SELECT count(pg_advisory_xact_lock({_ROW_LOCKS}, key)) FROM unnest(%s::int[]) key", [keys])
