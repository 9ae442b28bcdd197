"""Writes to the owner's tables from inside a transaction that must commit whatever becomes of them."""

from collections.abc import Awaitable, Callable

import psycopg

from rumen.db.connection import Connection

_LOCK_WAIT_MS = 200
REFUSED = "the store refused the write"


async def tentatively(conn: Connection, write: Callable[[], Awaitable[object]]) -> str | None:
    """Undoes a write that the store refuses or makes wait, and returns why."""
    try:
        async with conn.transaction():
            await conn.execute(f"SET LOCAL lock_timeout = {_LOCK_WAIT_MS}")
            await write()
            await conn.execute("SET LOCAL lock_timeout TO DEFAULT")
    except psycopg.Error as error:
        if conn.broken:
            raise
        # The server's own message may quote the row.
        return f"{REFUSED} ({error.diag.constraint_name or type(error).__name__}); see `rumen doctor`"
    return None


async def rehearsed(conn: Connection, write: Callable[[], Awaitable[object]]) -> str | None:
    """Why the store would refuse this write, which is undone in any case."""
    async with conn.transaction(force_rollback=True):
        return await tentatively(conn, write)
