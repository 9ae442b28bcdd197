"""The queue of work that waits: an id, when to handle it, and why not before."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.settings import Write

_SQL = load_sql("db/queue")

# The ids of work that is about no one row.
ONCE = (UUID(int=0),)
RETRY_SECONDS = 5


@dataclass(frozen=True)
class Queued:
    id: UUID
    kind: str
    reason: str


async def put(
    conn: Connection, kind: str, ids: Collection[UUID], reason: str, due: float | datetime = 0, *, parked: bool = False
) -> None:
    """Has the kind's handler called with these ids at a time, or after some seconds. It replaces an earlier entry."""
    if ids:
        at, seconds = (due, 0.0) if isinstance(due, datetime) else (None, float(due))
        values = {"kind": kind, "ids": sorted(set(ids)), "reason": reason, "parked": parked}
        await conn.execute(_SQL["put"], values | {"at": at, "seconds": seconds})


async def park(
    conn: Connection, kind: str, ids: Collection[UUID], reason: str, due: float | datetime = RETRY_SECONDS
) -> None:
    """For work that something holds up. It is also tried again whenever a worker starts."""
    await put(conn, kind, ids, reason, due, parked=True)


async def drop(conn: Connection, kind: str, ids: Collection[UUID]) -> None:
    if ids:
        await conn.execute(_SQL["drop"], {"kind": kind, "ids": list(ids)})


async def read(conn: Connection, ids: Collection[UUID]) -> list[Queued]:
    """The marks for the doctrine scan are included."""
    return await fetch_as(conn, Queued, _SQL["read"], {"ids": list(ids)})


async def waiting(conn: Connection, kind: str) -> set[UUID]:
    """Those that are not parked."""
    return set(await fetch_column(conn, _SQL["waiting"], {"kind": kind}))


async def due_kinds(conn: Connection, worker: UUID, needs: Mapping[str, Write | None]) -> list[str]:
    """Those with a row to claim, and whose write to the owner's tables is allowed."""
    values = {"worker": worker, "kinds": list(needs), "needs": list(needs.values())}
    return await fetch_column(conn, _SQL["due_kinds"], values)


async def claim(
    conn: Connection, worker: UUID, kind: str, limit: int, *, newest_first: bool, busy: Collection[UUID] = ()
) -> list[UUID]:
    """`busy` are those that the worker is still handling."""
    values = {"worker": worker, "kind": kind, "limit": limit, "newest_first": newest_first, "busy": list(busy)}
    return await fetch_column(conn, _SQL["claim"], values)


async def finish(conn: Connection, worker: UUID, kind: str, ids: Collection[UUID]) -> int:
    """Removes the claimed rows that were not queued again. Returns how many were parked again."""
    return sum(await fetch_column(conn, _SQL["finish"], {"worker": worker, "kind": kind, "ids": list(ids)}))


async def wake_parked(conn: Connection) -> None:
    await conn.execute(_SQL["wake_parked"])
