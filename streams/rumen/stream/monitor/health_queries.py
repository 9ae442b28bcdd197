"""What Postgres knows of the pipeline's lag and health."""

from dataclasses import dataclass

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("stream/monitor/health_queries")


@dataclass(frozen=True)
class Clock:
    """In seconds since 1970, by the clock that stamps commits."""

    now: float
    heartbeat_at: float


@dataclass(frozen=True)
class Backlog:
    """The work of one pass that waits at one stage for one reason."""

    stage: str
    name: str
    reason: str
    events: int
    seconds: float


@dataclass(frozen=True)
class RetainedWal:
    bytes: int = 0
    bytes_left: int | None = None
    """How much more the slot may hold before it is lost. None if there is no limit."""


async def clock(conn: Connection) -> Clock:
    return (await fetch_as(conn, Clock, _SQL["clock"]))[0]


async def backlog(conn: Connection) -> list[Backlog]:
    """Largest first. The stages are `gate`, `calls`, `scheduled`, `parked` and `failed`."""
    return await fetch_as(conn, Backlog, _SQL["backlog"])


async def overdue_calls(conn: Connection, seconds: float) -> int:
    """Calls whose lease ran out this long ago, and that the gate has still not taken back."""
    return int((await fetch_column(conn, _SQL["overdue_calls"], {"seconds": seconds}))[0])


async def excluded_projects(conn: Connection) -> list[str]:
    """Those in force, which are the ones that workers last reported."""
    return await fetch_column(conn, _SQL["excluded_projects"])


async def retained_wal(conn: Connection, slot: str) -> RetainedWal:
    return next(iter(await fetch_as(conn, RetainedWal, _SQL["retained_wal"], {"name": slot})), RetainedWal())
