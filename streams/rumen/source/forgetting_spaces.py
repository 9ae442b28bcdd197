"""Takes a space's memories away: Rumen's own rows are deleted, and the owner's are left out from now on."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db import migrate
from rumen.db.connection import Connection, columns, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.source import keys, recalls
from rumen.source.adding import mnestra_columns, on_written_table
from rumen.spaces import DEFAULT_SPACE

_SQL = load_sql("source/forgetting_spaces")


@dataclass(frozen=True)
class StoredRow:
    """A memory, a session or a proposal."""

    id: UUID | None
    """None for a row of a mapped table that Rumen has no id for."""
    mark: UUID | None
    """What leaves a row of the owner's out. None for one that Rumen may delete, and for a proposal."""
    key_mark: UUID | None = None


async def rows_in(conn: Connection, space: str) -> list[StoredRow]:
    """Also those of the owner's that are left out already."""
    values = {"space": space, "owned": await migrate.owns_store(conn)}
    if await migrate.is_mapped(conn):
        return await fetch_as(conn, StoredRow, _SQL["own_rows"], values) + await _mapped_rows(conn, space)
    rows = await fetch_as(conn, StoredRow, _SQL["memories"], values)
    if space == DEFAULT_SPACE:
        for table in ("memory_sessions", "memory_inbox"):
            if await mnestra_columns(conn, f"public.{table}"):
                rows += await fetch_as(conn, StoredRow, _SQL[table], values)
    return rows


async def _mapped_rows(conn: Connection, space: str) -> list[StoredRow]:
    pages = keys.pages(conn, _SQL["mapped_page"], space=space)
    return [StoredRow(row["id"], row["mark"], row["key_mark"]) async for page in pages for row in page if row["mark"]]


async def take_away(conn: Connection, space: str, rows: Sequence[StoredRow]) -> int:
    """Returns how many memories were deleted."""
    ids = [row.id for row in rows if row.id]
    values = columns(rows) | {"space": space, "ids": ids}
    await conn.execute(_SQL["leave_out"], values)
    if await migrate.owns_store(conn):
        await conn.execute(_SQL["lock"], values)
        await conn.execute(_SQL["delete_records"], values)
    elif not await migrate.is_mapped(conn):
        await recalls.clear_queries(conn, ids)
        return 0
    return len(await fetch_column(conn, await on_written_table(conn, _SQL["delete"]), values))
