"""Insights as a reader goes through them: a page at a time, marking each."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal
from uuid import UUID

from rumen.store import insights
from rumen.store.database import Connection, fetch, fetch_column, queries
from rumen.store.insights import Insight
from rumen.store.pool import lock_derived

_SQL = queries("shelf")

Mark = Literal["unseen", "seen", "dismissed"]
NOT_DISMISSED: tuple[Mark, ...] = ("unseen", "seen")


async def page(
    conn: Connection,
    *,
    limit: int,
    project: str | None = None,
    marks: Collection[Mark] = NOT_DISMISSED,
    after: tuple[datetime, UUID] | None = None,
) -> list[Insight]:
    """Newest first. `after` is the `created_at` and `id` that the previous page ended with."""
    at, last_id = after or (None, None)
    values = {"limit": limit, "project": project, "marks": list(marks), "at": at, "id": last_id}
    return await insights.newest(conn, ids=await fetch_column(conn, _SQL["page"], values))


async def changed(conn: Connection, after: int, *, limit: int, project: str | None) -> tuple[list[Insight], int | None]:
    """The next changes after a revision, in order, and the revision that they reach if there were any."""
    rows = await fetch(conn, _SQL["changed"], {"after": after, "limit": limit})
    if not rows:
        return [], None
    reached: int = rows[-1]["revision"]
    found = await insights.newest(conn, ids=[row["id"] for row in rows], project=project)
    # One that has changed again meanwhile comes in its turn.
    return sorted((each for each in found if each.revision <= reached), key=lambda each: each.revision), reached


async def mark(conn: Connection, insight_id: UUID, mark: Mark) -> bool:
    """False if there is no such insight."""
    await lock_derived(conn)  # Or a withdrawal could carry the old mark over to the next derivation.
    return bool(await fetch_column(conn, _SQL["mark"], {"id": insight_id, "mark": mark}))


async def projects(conn: Connection, limit: int) -> list[str]:
    """Those with the most insights first."""
    return await fetch_column(conn, _SQL["projects"], {"limit": limit})
