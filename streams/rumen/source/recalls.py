"""Writes searches and citations to the store's recall log, which reinforce reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db import migrate
from rumen.db.connection import Connection, columns, fetch, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("source/recalls")


@dataclass(frozen=True)
class Recalled:
    memory_id: UUID
    query: str | None = None
    score: float | None = None
    rank: int | None = None


async def is_kept(conn: Connection) -> bool:
    """Whether the store has a recall log, and RUMEN_WRITES allows `reinforce`."""
    return bool((await fetch_column(conn, _SQL["is_kept"]))[0])


async def add(conn: Connection, recalled: Sequence[Recalled]) -> None:
    """Passes over ids that are not memories."""
    if recalled:
        await conn.execute(_SQL["add"], columns(recalled))


async def clear_queries(conn: Connection, memory_ids: Collection[UUID]) -> None:
    """Of the searches that found these memories, in the rows that Rumen wrote, whatever RUMEN_WRITES says by now."""
    if memory_ids and (await fetch_column(conn, _SQL["may_have_written"]))[0] and not await migrate.is_mapped(conn):
        await conn.execute(_SQL["clear_queries"], {"ids": list(memory_ids)})


async def cite(conn: Connection, ids: Collection[UUID]) -> int:
    """Marks the latest recall of the source memories of these hits. Returns how many there are."""
    memories = await fetch(conn, _SQL["memories_behind"], {"ids": list(ids)})
    await add(conn, [Recalled(row["id"]) for row in memories if not row["logged"]])
    await conn.execute(_SQL["cite"], {"ids": [row["id"] for row in memories]})
    return len(memories)
