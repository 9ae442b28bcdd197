"""The copies of insights in the owner's `memory_items`."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("insights/copies")
LISTINGS = [_SQL["list_wanted"], _SQL["list_written"]]

FEED = "written_back"


@dataclass(frozen=True)
class Due:
    """An insight whose copy is missing or out of date."""

    id: UUID
    text: str | None
    """None when it should have no copy."""
    shown: list[UUID]
    space: str
    parked: str | None


async def due(conn: Connection, ids: Collection[UUID], *, parked_too: bool = True) -> list[Due]:
    values = {"ids": list(ids), "parked_too": parked_too}
    return await fetch_as(conn, Due, _SQL["unfinished"], values)


async def announce(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["announce"], {"ids": list(ids)})


async def record(conn: Connection, insight_id: UUID, text: str, memory_id: UUID | None) -> None:
    await conn.execute(_SQL["record"], {"id": insight_id, "text": text, "memory_id": memory_id})


async def copied(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["copied"], {"ids": list(ids)})


async def take_back(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Deletes these insights' copies. Returns the insights whose copy is the owner's now, and so stays."""
    await conn.execute(_SQL["lock_copies"], {"ids": list(ids)})
    return await fetch_column(conn, _SQL["take_back"], {"ids": list(ids)})
