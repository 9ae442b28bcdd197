"""The store's recall telemetry, and the boosts that Rumen has worked out from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, columns, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("features/reinforce/queries")

FEED = "memory_recall_log"
QUEUED = "boost"
ITEMS, LOG = _SQL["list_items"], _SQL["list_log"]


@dataclass(frozen=True)
class Telemetry:
    id: UUID
    stored: float | None
    """None on a store with no `recall_boost`."""
    recall_count: int
    recent: int
    recent_cited: int
    idle_days: float
    stale: bool
    """Something has changed since the boost was last worked out, or that was long ago."""
    just_written: bool
    only_cited: bool
    """A citation has arrived, and no recall."""
    # Kept to detect a change.
    recalled_at: float
    logged: int
    logged_at: float
    cited: int
    cited_at: float


async def unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["unfinished"], {"ids": list(ids)})


async def changed_unannounced(conn: Connection, ids: Collection[UUID], *, writing: bool) -> list[UUID]:
    """Those whose counters or boost are not as Rumen left them. It does not read the log."""
    return await fetch_column(conn, _SQL["changed_unannounced"], {"ids": list(ids), "writing": writing})


async def read(
    conn: Connection, ids: Collection[UUID], *, window_days: int, rest_seconds: float, writing: bool
) -> list[Telemetry]:
    values = {"ids": list(ids), "window": window_days, "rest": rest_seconds, "writing": writing}
    return await fetch_as(conn, Telemetry, _SQL["read"], values)


async def write(conn: Connection, boosts: Mapping[UUID, float]) -> set[UUID]:
    """Sets `recall_boost`, except on rows that someone else has locked. Returns those that it set."""
    if not boosts:
        return set()
    return set(await fetch_column(conn, _SQL["write"], {"ids": list(boosts), "boosts": list(boosts.values())}))


async def record(
    conn: Connection, rows: Sequence[Telemetry], boosts: Mapping[UUID, float], written: set[UUID], *, allowed: bool
) -> None:
    if rows:
        values = {"boost": [boosts[row.id] for row in rows], "written": [row.id in written for row in rows]}
        await conn.execute(_SQL["record"], columns(rows) | values | {"allowed": allowed})


async def forget(conn: Connection, ids: Collection[UUID]) -> None:
    if ids:
        await conn.execute(_SQL["forget"], {"ids": list(ids)})


async def recorded(conn: Connection, ids: Collection[UUID]) -> dict[UUID, float]:
    return {row["memory_id"]: row["boost"] for row in await fetch(conn, _SQL["recorded"], {"ids": list(ids)})}
