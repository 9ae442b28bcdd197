"""Forgetting a memory, which archives its row, and erasing one, which deletes it."""

from dataclasses import dataclass
from uuid import UUID

import psycopg

from rumen.db.connection import Connection, fetch, fetch_column
from rumen.db.migrate import require_schema
from rumen.db.sql import fill, load_sql
from rumen.errors import BadInputError, ConflictError, NotFoundError
from rumen.source import recalls
from rumen.source.adding import mnestra_columns, on_written_table, written_table
from rumen.source.ids import resolve_id

_SQL = load_sql("source/forgetting")

# The placeholder for a column that must keep a value.
_ERASED = "(erased)"


@dataclass(frozen=True)
class Forgotten:
    id: UUID
    changed: bool
    """False when it had been forgotten before."""


@dataclass(frozen=True)
class Erased:
    id: UUID
    sessions: list[UUID]
    """Those whose summary went with it."""


async def no_such_memory(conn: Connection, memory_id: UUID) -> BadInputError:
    """The error for an id that is not in the table that Rumen writes."""
    for row in await fetch(conn, _SQL["owners_row"], {"id": memory_id}):
        return BadInputError(
            f"Nothing was changed: {memory_id} is the row {row['key']} of {row['table_name']}, which Rumen only reads. "
            "Delete or update it with the client that wrote it, and Rumen withdraws what came from it."
        )
    for episode_id in await fetch_column(conn, _SQL["episode_of"], {"id": memory_id}):
        return BadInputError(
            f"Nothing was changed: {memory_id} is quoted from a conversation. "
            f"Forget that with `DELETE /memory/episodes/{episode_id}`."
        )
    return NotFoundError(f"No memory has the id {memory_id}. `rumen export` lists memories with their ids.")


async def forget(conn: Connection, id_or_prefix: str) -> Forgotten:
    async with conn.transaction():
        memory_id = await _lock(conn, id_or_prefix)
        changed = await fetch_column(conn, await on_written_table(conn, _SQL["archive"]), {"id": memory_id})
        await recalls.clear_queries(conn, [memory_id])
    return Forgotten(memory_id, bool(changed))


async def erase(conn: Connection, id_or_prefix: str) -> Erased:
    """Also blanks its text in the store's other tables. All or nothing."""
    try:
        async with conn.transaction():
            memory_id = await _lock(conn, id_or_prefix)
            params = {"id": memory_id, "erased": _ERASED}
            await recalls.clear_queries(conn, [memory_id])
            if await mnestra_columns(conn, "public.memory_inbox"):
                await conn.execute(_SQL["blank_proposals"], params)
            sessions = await _blank_sessions(conn, memory_id)
            await conn.execute(await on_written_table(conn, _SQL["keep_retired"]), params)
            await conn.execute(await on_written_table(conn, _SQL["delete"]), params)
    except psycopg.IntegrityError as error:
        raise ConflictError(
            f"Nothing was erased: the store's rule {error.diag.constraint_name}, on {error.diag.table_name}, forbids "
            "it. Remove what refers to the memory there, or forget it without --erase."
        ) from None
    return Erased(memory_id, sessions)


async def _lock(conn: Connection, id_or_prefix: str) -> UUID:
    await require_schema(conn)
    memory_id = await resolve_id(conn, id_or_prefix)
    if not await fetch_column(conn, await on_written_table(conn, _SQL["lock"]), {"id": memory_id}):
        raise await no_such_memory(conn, memory_id)
    return memory_id


async def _blank_sessions(conn: Connection, memory_id: UUID) -> list[UUID]:
    present = await mnestra_columns(conn, "public.memory_sessions")
    if "summary" not in present:
        return []
    statement = fill(
        _SQL["blank_sessions"],
        written=await written_table(conn),
        blanked=", ".join(f"{name} = NULL" for name in ("summary", "summary_embedding") if name in present),
        session_id="s.session_id" if "session_id" in present else "NULL",
    )
    return await fetch_column(conn, statement, {"id": memory_id})
