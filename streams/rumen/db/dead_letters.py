"""Dead letters: records that could not be decoded, and rows whose handler raised."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from rumen.db import workers
from rumen.db.connection import Connection, fetch_as
from rumen.db.sql import load_sql

_SQL = load_sql("db/dead_letters")


@dataclass(frozen=True)
class Letter:
    id: UUID
    feed: str | None
    stage: str
    reason: str


async def add(conn: Connection, letter: Letter) -> None:
    await conn.execute(_SQL["add"], vars(letter))


async def read(conn: Connection, ids: Collection[UUID] | None = None) -> list[Letter]:
    return await fetch_as(conn, Letter, _SQL["read"], {"ids": None if ids is None else list(ids)})


async def remove(conn: Connection, feed: str, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["remove"], {"feed": feed, "ids": list(ids)})


async def failures(conn: Connection) -> list[Letter]:
    """Dead letters, and the model's tasks that have run out of attempts. Oldest first."""
    return await fetch_as(conn, Letter, _SQL["failures"])


async def retry(conn: Connection, ids: Collection[UUID] | None = None) -> list[Letter]:
    """Queues these failures again, or all of them, and returns them. A sweep starts, to find the rows."""
    if chosen := [each for each in await failures(conn) if ids is None or each.id in ids]:
        await conn.execute(_SQL["retry"], {"ids": [each.id for each in chosen]})
        await workers.make_due(conn, "sweep")
    return chosen
