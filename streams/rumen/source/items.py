"""The owner's memories, as the pipeline reads them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from rumen.db import migrate
from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.source import keys
from rumen.text.limits import MAX_MEMORY_BYTES

_SQL = load_sql("source/items")

FEED = "memory_items"
# Stands in for the hash of a row that no longer exists.
GONE = "gone"

State = Literal["open", "forgotten", "superseded", "inactive", "tagged", "excluded", "early", "expired", "unreadable"]


@dataclass(frozen=True)
class Item:
    id: UUID
    hash: str
    state: State
    problem: str | None
    """Why it is unreadable."""
    content: str | None
    """None unless the row is open and within the size limit."""
    space: str
    """None in an unreadable row whose space is not known."""
    project: str
    category: str | None
    source_type: str
    session: str | None
    created_at: datetime
    from_rumen: bool


@dataclass(frozen=True)
class StagesDone:
    """How far the row's present version has come."""

    id: UUID
    extracted: bool
    indexed: bool


async def unfinished(conn: Connection, ids: Collection[UUID]) -> list[StagesDone]:
    """Those rows that some stage has yet to handle as they are now, deleted ones included."""
    return await fetch_as(conn, StagesDone, _SQL["unfinished"], {"ids": list(ids), "gone": GONE})


async def all_unfinished(conn: Connection) -> list[UUID]:
    """Deleted rows first, then the oldest."""
    if not await migrate.is_mapped(conn):
        return await fetch_column(conn, _SQL["all_unfinished"], {"gone": GONE})
    rows = []
    for ids in await keys.id_pages(conn):
        rows += await fetch(conn, _SQL["dated_unfinished"], {"ids": ids, "gone": GONE})
    return [row["id"] for row in sorted(rows, key=lambda row: row["at"])]


async def forgotten(conn: Connection, ids: Collection[UUID] | None) -> list[UUID]:
    """Of these, or of all: those still in the index whose row is gone, edited or no longer open."""
    if ids is None and await migrate.is_mapped(conn):
        return [each for page in await keys.id_pages(conn) for each in await forgotten(conn, page)]
    return await fetch_column(conn, _SQL["forgotten"], {"ids": None if ids is None else list(ids)})


async def read(conn: Connection, ids: Collection[UUID]) -> list[Item]:
    """Oldest first."""
    return await fetch_as(conn, Item, _SQL["read"], {"ids": list(ids), "max_bytes": MAX_MEMORY_BYTES})


async def hashes(conn: Connection, ids: Collection[UUID]) -> dict[UUID, str]:
    return {row["id"]: row["hash"] for row in await fetch(conn, _SQL["hashes"], {"ids": list(ids)})}
