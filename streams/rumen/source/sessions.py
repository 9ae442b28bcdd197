"""The owner's sessions, their jobs and their stamps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from rumen.db import outcomes, queue, workers
from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.outcomes import Outcome, Result
from rumen.db.sql import load_sql
from rumen.source.adding import STORE_SPACE, columns_of
from rumen.text.limits import MAX_MEMORY_BYTES

_SQL = load_sql("source/sessions")

FEED = "memory_sessions"
KIND = "session"
LISTINGS = [_SQL[f"list_{name}"] for name in ("stored", "deleted", "deleted_from_index")]
# The duty that withdraws the sessions whose summary memory has been closed.
FIND_EXPOSED = "private sessions"

State = Literal["open", "excluded", "running", "early", "short", "blank", "hidden"]


@dataclass(frozen=True)
class Session:
    id: UUID
    hash: str
    session_id: str | None
    project: str
    state: State
    summary: str | None
    """None unless it is within the size limit."""
    ended_at: datetime
    quiet_at: datetime
    quiet: bool


async def unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["unfinished"], {"ids": list(ids)})


async def forgotten(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    """Those still in the index whose row is gone, edited or no longer open."""
    return await fetch_column(conn, _SQL["forgotten"], {"ids": list(ids)})


async def read(conn: Connection, ids: Collection[UUID], quiet_seconds: float) -> list[Session]:
    values = {"ids": list(ids), "quiet": quiet_seconds, "max_bytes": MAX_MEMORY_BYTES}
    return await fetch_as(conn, Session, _SQL["read"], values)


async def exposed(conn: Connection) -> list[UUID]:
    """Those still in the index whose summary memory has been forgotten or made private."""
    return await fetch_column(conn, _SQL["exposed"]) if (await fetch_column(conn, _SQL["any_indexed"]))[0] else []


async def reuse_stored_vectors(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["reuse_stored"], {"ids": list(ids), "space": STORE_SPACE})


async def own_memories(conn: Connection, ids: Collection[UUID]) -> dict[UUID, dict[UUID, bool]]:
    """For each session or summary of one: that session's memories, and whether each is a summary of it."""
    own: dict[UUID, dict[UUID, bool]] = {}
    for row in await fetch(conn, _SQL["own_memories"], {"ids": list(ids)}):
        own.setdefault(row["signal"], {})[row["id"]] = bool(row["is_summary"])
    return own


async def finish(conn: Connection, hashes: Mapping[UUID, str]) -> None:
    """Gives these versions their job rows and stamps. Call it in the transaction that stores their outcome."""
    if not hashes:
        return
    await conn.execute(_SQL["record_jobs"], _versions(hashes))
    stamped: list[UUID] = []
    result: Result
    if "rumen_processed_at" not in await columns_of(conn, f"public.{FEED}"):
        result, reason = "skipped", "this store has no rumen_processed_at, which Mnestra's migration 018 adds"
    elif "stamp" not in await workers.allowed_writes(conn):
        result, reason = "parked", "would set rumen_processed_at; add `stamp` to RUMEN_WRITES to allow it"
    else:
        result, reason = "parked", "the session is being changed"
        free = await fetch_column(conn, _SQL["lock"], {"ids": list(hashes)})
        stamped = await fetch_column(conn, _SQL["stamp"], _versions({each: hashes[each] for each in free}))
    if result == "parked":
        await queue.park(conn, "stamp", hashes.keys() - set(stamped), reason, 1)
    await outcomes.record(
        conn,
        [
            Outcome(session_id, "stamp", FEED, version, "done", "rumen_processed_at is set")
            if session_id in stamped
            else Outcome(session_id, "stamp", FEED, version, result, reason)
            for session_id, version in hashes.items()
        ],
    )


def _versions(hashes: Mapping[UUID, str]) -> dict[str, Any]:
    return {"ids": list(hashes), "hashes": list(hashes.values())}
