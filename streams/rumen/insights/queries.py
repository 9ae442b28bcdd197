"""The `rumen_insights` and `rumen_jobs` tables, which outside readers know."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import orjson

from rumen.db.connection import Connection, caller_space, fetch, fetch_as
from rumen.db.sql import load_sql
from rumen.insights.rules.groups import first_id
from rumen.insights.types import Kind, Method
from rumen.source.keys import Key

_SQL = load_sql("insights/queries")
INHERITED = {"inherited insights": _SQL["list_unnoted"], "inherited sources": _SQL["list_noted"]}


@dataclass(frozen=True)
class Draft:
    id: UUID
    text: str | None
    """None keeps the text that the insight has."""
    method: Method
    kind: Kind
    confidence: float
    projects: list[str]
    source_memory_ids: list[UUID]


@dataclass(frozen=True)
class Insight:
    id: UUID
    text: str
    confidence: float
    projects: list[str]
    signal_id: UUID | None
    source_memory_ids: list[UUID]
    source_keys: list[Key | None]
    """The owner's key for each of those, or None for one added through Rumen. Empty unless the store is mapped."""
    method: Method
    kind: Kind
    created_at: datetime
    seen: bool
    dismissed: bool
    revision: int
    space: str


async def write(conn: Connection, drafts: Sequence[Draft]) -> None:
    """Adds or updates insights; the new ones share one finished job."""
    if drafts:
        await conn.execute(_SQL["write"], {"drafts": orjson.dumps(drafts).decode()})


async def record_idle_job(conn: Connection) -> None:
    await conn.execute(_SQL["idle_job"])


async def note_inherited(conn: Connection, ids: Collection[UUID]) -> None:
    """Records the text of the sources of insights that something else wrote, so that an edit can be detected."""
    await conn.execute(_SQL["note_inherited"], {"ids": list(ids)})


async def newest(
    conn: Connection,
    *,
    limit: int | None = None,
    project: str | None = None,
    category: str | None = None,
    kind: Kind | None = None,
    dismissed: bool | None = None,
    ids: Collection[UUID] | None = None,
) -> list[Insight]:
    """Only those of the caller's space whose sources the store still holds as they were."""
    values = {
        "limit": limit,
        "project": project,
        "category": category,
        "kind": kind,
        "dismissed": dismissed,
        "ids": None if ids is None else list(ids),
    }
    return await fetch_as(conn, Insight, _SQL["newest"], values)


async def texts(conn: Connection, ids: Collection[UUID]) -> dict[UUID, str]:
    """In any space."""
    return {row["id"]: row["insight_text"] for row in await fetch(conn, _SQL["texts"], {"ids": list(ids)})}


async def latest_revision(conn: Connection) -> int:
    """In the caller's space."""
    return (await latest_revisions(conn, [await caller_space(conn)])).popitem()[1]


async def latest_revisions(conn: Connection, spaces: list[str] | None = None) -> dict[str, int]:
    """Of these spaces, or of all that have an insight."""
    return {row["space"]: row["revision"] for row in await fetch(conn, _SQL["latest_revisions"], {"spaces": spaces})}


async def forget_marks(conn: Connection, deleted: Sequence[UUID]) -> None:
    """An insight's id follows from its first memory or session, so it cannot come back without that row."""
    await conn.execute(_SQL["forget_marks"], {"ids": [first_id(each) for each in deleted]})
