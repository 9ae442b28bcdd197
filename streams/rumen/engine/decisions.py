"""Answers and ratifications on their way to being memories."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db import queue
from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.savepoints import REFUSED
from rumen.db.sql import load_sql
from rumen.source.adding import on_written_table

_SQL = load_sql("engine/decisions")

QUEUED = "decision"
# The placeholder for forgotten text in a column that must keep a value.
WITHDRAWN = "(withdrawn)"


@dataclass(frozen=True)
class Decision:
    id: UUID
    content: str
    project: str
    source_type: str
    metadata: dict[str, Any]
    space: str


async def add(conn: Connection, decision: Decision) -> None:
    await conn.execute(_SQL["add"], vars(decision) | {"metadata": Jsonb(decision.metadata)})
    # The caller writes the memory at once, unless it dies first.
    await queue.put(conn, QUEUED, [decision.id], "waiting to become a memory", queue.RETRY_SECONDS)


async def waiting(conn: Connection, ids: Collection[UUID]) -> list[Decision]:
    return await fetch_as(conn, Decision, _SQL["waiting"], {"ids": list(ids)})


async def was_refused(conn: Connection, decision_id: UUID) -> bool:
    return bool(await fetch_column(conn, _SQL["refused"], {"id": decision_id, "refused": REFUSED}))


async def bars_doctrine(conn: Connection) -> bool:
    return bool(await fetch_column(conn, await on_written_table(conn, _SQL["bars_doctrine"])))


async def written(conn: Connection, decision_id: UUID, memory_id: UUID | None) -> None:
    await conn.execute(await on_written_table(conn, _SQL["written"]), {"id": decision_id, "memory_id": memory_id})
    await queue.drop(conn, QUEUED, [decision_id])


async def cancel(conn: Connection, decision_id: UUID) -> None:
    """Drops the text of a memory that has not been written yet."""
    await conn.execute(_SQL["cancel"], {"id": decision_id})
    await queue.drop(conn, QUEUED, [decision_id])


async def follow_forgets(conn: Connection, memory_ids: Collection[UUID] | None = None) -> None:
    """Erases Rumen's copy of each decision whose memory, of these or of all, was forgotten or rewritten."""
    ids = None if memory_ids is None else list(memory_ids)
    await conn.execute(_SQL["follow_forgets"], {"ids": ids, "withdrawn": WITHDRAWN})
