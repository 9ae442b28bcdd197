"""The owner's memories, as the pipeline reads them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.text.limits import MAX_MEMORY_BYTES

_SQL = load_sql("source/items")

FEED = "memory_items"
# Stands in for the hash of a row that no longer exists.
GONE = "gone"
LISTINGS = [_SQL[f"list_{name}"] for name in ("written", "mapped", "lessons", "deleted", "indexed")]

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


async def forgotten(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Those still in the index whose row is gone, edited or no longer open."""
    return await fetch_column(conn, _SQL["forgotten"], {"ids": list(ids)})


async def read(conn: Connection, ids: Collection[UUID]) -> list[Item]:
    """Oldest first."""
    return await fetch_as(conn, Item, _SQL["read"], {"ids": list(ids), "max_bytes": MAX_MEMORY_BYTES})


async def hashes(conn: Connection, ids: Collection[UUID]) -> dict[UUID, str]:
    return {row["id"]: row["hash"] for row in await fetch(conn, _SQL["hashes"], {"ids": list(ids)})}
