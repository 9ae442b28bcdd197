"""Which workers are alive, and whose turn a periodic duty is."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.settings import Write

_SQL = load_sql("db/workers")


@dataclass(frozen=True)
class Worker:
    id: UUID
    host: str
    pid: int
    model: str | None
    excluded_projects: list[str]
    writes: list[str]
    ready: bool


async def report(conn: Connection, worker: Worker) -> None:
    await conn.execute(_SQL["report"], vars(worker))


async def leave(conn: Connection, worker_id: UUID) -> None:
    await conn.execute(_SQL["leave"], {"id": worker_id})


async def notice_deaths(conn: Connection) -> bool:
    """True once for each worker that has fallen silent."""
    return bool(await fetch_column(conn, _SQL["notice_deaths"]))


async def running(conn: Connection) -> list[Worker]:
    return await fetch_as(conn, Worker, _SQL["running"])


async def merge_rules(conn: Connection) -> bool:
    """Goes by the strictest of the running workers' exclusions and writes. True if that changed anything."""
    return bool(await fetch_column(conn, _SQL["merge_rules"]))


async def allowed_writes(conn: Connection) -> set[Write]:
    """What Rumen may do by itself to the owner's tables. A change to it starts a sweep."""
    return set(await fetch_column(conn, _SQL["allowed_writes"]))


async def claim_duties(conn: Connection, worker: UUID, idle: Mapping[str, float]) -> list[str]:
    """Takes the interval of each duty that the worker is not running, and leases those that are due.

    It gives up the worker's lease on the rest of them. Returns every duty that the worker then holds.
    """
    values = {"worker": worker, "names": list(idle), "seconds": [float(each) for each in idle.values()]}
    return await fetch_column(conn, _SQL["claim_duties"], values)


async def make_due(conn: Connection, name: str) -> None:
    await conn.execute(_SQL["make_due"], {"name": name})
