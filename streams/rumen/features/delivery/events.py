"""The outbox: an event is recorded in the transaction that makes the change, and published afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

import orjson

from rumen.db.connection import Connection, fetch_as
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context

_SQL = load_sql("features/delivery/events")
PRUNE = _SQL["prune"]


@dataclass(frozen=True)
class Event:
    id: UUID
    revision: int
    type: str
    subject: UUID
    space: str
    at: datetime

    @property
    def sequence(self) -> str:
        """CloudEvents has no 64-bit integer, and compares sequences as text."""
        return f"{self.revision:020}"

    @property
    def time(self) -> str:
        return self.at.astimezone(UTC).isoformat()


async def record(
    change: Literal["surfaced", "withdrawn", "drafted"], ctx: Context, conn: Connection, ids: Sequence[UUID]
) -> None:
    """The caller holds `lock_derived`, so a space's revisions follow the order of its commits."""
    cursor = await conn.execute(_SQL[change], {"ids": list(ids), "live": ctx.store.is_live(conn)})
    if cursor.rowcount:
        ctx.store.after_commit(conn, ctx.events_recorded.set)


async def take(conn: Connection, limit: int) -> list[Event]:
    """Marks the oldest events as published, so commit only once the broker has them."""
    return sorted(await fetch_as(conn, Event, _SQL["take"], {"limit": limit}), key=lambda each: each.revision)


async def forget_space(conn: Connection, space: str) -> int:
    """Deletes its events, but for the withdrawals that the topic has yet to get. Returns how many rows changed."""
    kept = await conn.execute(_SQL["keep_withdrawals"], {"space": space})
    dropped = await conn.execute(_SQL["drop_others"], {"space": space})
    return kept.rowcount + dropped.rowcount


async def drop_forgotten(conn: Connection, published: Sequence[Event]) -> None:
    await conn.execute(_SQL["drop_forgotten"], {"ids": [each.id for each in published]})


def as_cloud_event(event: Event, namespace: str) -> bytes:
    attributes = {
        "specversion": "1.0",
        "id": event.id,
        "source": f"/rumen/{namespace}",
        "type": event.type,
        "subject": event.subject,
        "time": event.time,
        "space": event.space,
        "sequence": event.sequence,
    }
    return orjson.dumps(attributes)
