"""Insights and doctrine, as the index needs them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("insights/searchable_queries")


@dataclass(frozen=True)
class Derived:
    id: UUID
    kind: str
    text: str | None
    """None for one that should leave the index."""
    sources: list[UUID]
    space: str
    project: str
    created_at: datetime
    hash: str
    reworded: bool
    """Whether the index holds other text for it, or none."""


async def insights(conn: Connection, ids: Collection[UUID]) -> list[Derived]:
    return await fetch_as(conn, Derived, _SQL["insights"], {"ids": list(ids)})


async def changed_doctrine(conn: Connection) -> list[Derived]:
    """Where the registry and the index differ."""
    has_registry = (await fetch_column(conn, _SQL["has_registry"]))[0]
    return await fetch_as(conn, Derived, _SQL["changed_doctrine"]) if has_registry else []


async def set_sources(conn: Connection, derived: Sequence[Derived]) -> None:
    sources = orjson.dumps([{"id": each.id, "sources": each.sources} for each in derived]).decode()
    await conn.execute(_SQL["set_sources"], {"sources": sources, "ids": [each.id for each in derived]})


async def withdraw(conn: Connection, ids: Collection[UUID]) -> None:
    """Removes from the index the derived documents that are these, or came from them."""
    await conn.execute(_SQL["withdraw"], {"ids": list(ids)})
