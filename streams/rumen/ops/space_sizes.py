"""Which spaces there are, going by Rumen's own index and tables."""

from dataclasses import dataclass

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("ops/space_sizes")


@dataclass(frozen=True)
class SpaceSize:
    space: str
    memories: int
    turns: int
    notes: int
    insights: int
    tokens: int


async def sizes(conn: Connection) -> list[SpaceSize]:
    return await fetch_as(conn, SpaceSize, _SQL["sizes"])


async def names(conn: Connection) -> list[str]:
    """Those of `sizes`, which reads the whole index to count."""
    return await fetch_column(conn, _SQL["names"])


async def any_beside_default(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["any_beside_default"]))[0])


async def is_empty(conn: Connection) -> bool:
    """Of the caller's space."""
    return not await fetch_column(conn, _SQL["any_document"])
