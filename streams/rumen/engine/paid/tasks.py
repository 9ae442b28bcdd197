"""The queue of work that needs the writing model: queued, admitted, running, then gone, parked or failed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("engine/paid/tasks")
# Beyond what the gate admits at once, so that a lane that moves always has a queued task to show it.
_QUEUED_AHEAD = 64
_REASONS_AT_ONCE = 128
# Of those with queued tasks, and of those with parked ones, unless the gate can admit more calls than that.
_SPACES_AT_ONCE = 32


@dataclass(frozen=True)
class Lane:
    """The tasks of one pass that are all live or all bulk."""

    pass_name: str
    live: bool

    def __str__(self) -> str:
        return f"{self.pass_name}/{'live' if self.live else 'bulk'}"


@dataclass(frozen=True)
class Task:
    pass_name: str
    key: UUID
    space: str
    live: bool
    state: str
    reason: str


@dataclass(frozen=True)
class InFlight:
    space: str
    live: bool
    calls: int
    unreserved: int
    """Of those calls, the ones that the ledger does not show yet."""


class Rotation:
    """Goes round the spaces that have waiting tasks, a few at a time, so that each has its turn however many wait."""

    def __init__(self) -> None:
        self._last: dict[Lane, dict[str, str]] = {}

    async def next_spaces(self, conn: Connection, lane: Lane, slots: int = 0) -> dict[str, float]:
        """Each with the priority of its best task. Those with queued tasks do not wait behind a parked backlog."""
        last = self._last.setdefault(lane, {"queued": "", "parked": ""})
        values = {"states": list(last), "after": list(last.values()), "most": max(_SPACES_AT_ONCE, slots)}
        rows = await fetch(conn, _SQL["waiting_spaces"], vars(lane) | values)
        last.update({row["state"]: row["space"] for row in rows})
        return {row["space"]: row["priority"] for row in rows if row["priority"] is not None}


async def enqueue(
    conn: Connection, lane: Lane, priorities: Mapping[UUID, float], *, parked: str = "", space: str | None = None
) -> None:
    """Asks for the work to be done, or with `parked` records why it has to wait.

    A task is in the space of the row that its key names. Other keys are refused unless `space` is given.
    """
    values = {"keys": list(priorities), "priorities": list(priorities.values()), "parked": parked, "space": space}
    await conn.execute(_SQL["enqueue"], vars(lane) | values)


async def cancel(conn: Connection, pass_name: str, keys: Collection[UUID]) -> None:
    await conn.execute(_SQL["cancel"], {"pass_name": pass_name, "keys": list(keys)})


async def requeue_abandoned(conn: Connection) -> None:
    await conn.execute(_SQL["requeue_abandoned"])


async def any_due(conn: Connection, *, parked_too: bool) -> bool:
    return bool((await fetch_column(conn, _SQL["any_due"], {"parked_too": parked_too}))[0])


async def waiting_lanes(conn: Connection) -> list[Lane]:
    return await fetch_as(conn, Lane, _SQL["waiting_lanes"])


async def in_flight(conn: Connection) -> list[InFlight]:
    return await fetch_as(conn, InFlight, _SQL["in_flight"])


async def unpark(conn: Connection, lane: Lane, space: str, admitting: int = 0) -> None:
    """Queues the space's best tasks only."""
    await conn.execute(_SQL["unpark"], vars(lane) | {"space": space, "most": admitting + _QUEUED_AHEAD})


async def unpark_all(conn: Connection) -> None:
    await conn.execute(_SQL["end_back_offs"])
    for lane in await waiting_lanes(conn):
        for space in await Rotation().next_spaces(conn, lane):
            await unpark(conn, lane, space)


async def admit(conn: Connection, lane: Lane, space: str, *, calls: int, per_call: int) -> list[UUID]:
    """Groups the space's best tasks into at most so many calls. Returns the calls' ids."""
    return await fetch_column(conn, _SQL["admit"], vars(lane) | {"space": space, "calls": calls, "per_call": per_call})


async def any_queued(conn: Connection, lane: Lane, spaces: list[str]) -> bool:
    return bool((await fetch_column(conn, _SQL["any_queued"], vars(lane) | {"spaces": spaces}))[0])


async def update_reasons(conn: Connection, lane: Lane, spaces: list[str], reason: str) -> None:
    """Gives the next few parked tasks the reason why their spaces wait now."""
    await conn.execute(
        _SQL["update_reasons"], vars(lane) | {"spaces": spaces, "reason": reason, "most": _REASONS_AT_ONCE}
    )


async def park(
    conn: Connection, lane: Lane, spaces: list[str], reason: str, *, most: int, stay_live: bool
) -> list[UUID]:
    values = {"spaces": spaces, "reason": reason, "most": most, "stay_live": stay_live}
    return await fetch_column(conn, _SQL["park"], vars(lane) | values)


async def claim(conn: Connection, call: UUID, worker: UUID, lease_seconds: float) -> list[Task]:
    """Empty if the call has been claimed before, as on redelivery."""
    return await fetch_as(conn, Task, _SQL["claim"], {"call": call, "worker": worker, "lease": lease_seconds})


async def finish(conn: Connection, call: UUID, keys: Collection[UUID]) -> None:
    await conn.execute(_SQL["finish"], {"call": call, "keys": list(keys)})


async def put_back(
    conn: Connection,
    call: UUID,
    reason: str,
    *,
    seconds: float,
    max_attempts: int | None = None,
    keys: Collection[UUID] | None = None,
) -> list[UUID]:
    """Parks what is left of a call. With `max_attempts` it costs an attempt, and the last one fails the task."""
    values = {"call": call, "reason": reason, "seconds": seconds, "max_attempts": max_attempts}
    return await fetch_column(conn, _SQL["put_back"], values | {"keys": None if keys is None else list(keys)})


async def send_to_back(conn: Connection, call: UUID) -> None:
    await conn.execute(_SQL["send_to_back"], {"call": call})


async def any_left(conn: Connection, call: UUID) -> bool:
    return bool((await fetch_column(conn, _SQL["any_left"], {"call": call}))[0])


async def read(conn: Connection, keys: Collection[UUID]) -> list[Task]:
    return await fetch_as(conn, Task, _SQL["read"], {"keys": list(keys)})


async def unsettled(conn: Connection) -> list[UUID]:
    """The keys of tasks that are on their way, which includes those parked in a lane that moves."""
    return await fetch_column(conn, _SQL["unsettled"])
