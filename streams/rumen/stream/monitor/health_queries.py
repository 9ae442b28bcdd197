"""What Postgres knows of the pipeline's lag and health."""

from dataclasses import dataclass

from rumen.db.connection import Connection, fetch, fetch_as
from rumen.db.sql import load_sql

_SQL = load_sql("stream/monitor/health_queries")


STALLED_SECONDS = 60


@dataclass(frozen=True)
class Gauges:
    now: float
    heartbeat_at: float
    """Both in seconds since 1970, by the clock that stamps commits."""
    calls_overdue: bool
    """A call's lease ran out `STALLED_SECONDS` ago, and the gate has still not taken it back."""
    excluded_projects: list[str]
    """Those in force, which are the ones that workers last reported."""
    wal_bytes: int
    wal_bytes_left: int | None
    """How much more the slot may hold before it is lost. None if there is no limit."""


@dataclass(frozen=True)
class Backlog:
    """The work of one pass that waits at one stage for one reason."""

    stage: str
    name: str
    reason: str
    events: int
    seconds: float


async def gauges(conn: Connection, slot: str) -> Gauges:
    return (await fetch_as(conn, Gauges, _SQL["gauges"], {"slot": slot, "stalled": STALLED_SECONDS}))[0]


async def model_work_ages(conn: Connection) -> dict[str, float]:
    """In seconds, of the oldest task at `gate` and at `calls`."""
    return (await fetch(conn, _SQL["model_work"]))[0]


async def backlog(conn: Connection) -> list[Backlog]:
    """Largest first. The stages are `gate`, `calls`, `scheduled`, `replay`, `delivery`, `parked` and `failed`."""
    return await fetch_as(conn, Backlog, _SQL["backlog"])
