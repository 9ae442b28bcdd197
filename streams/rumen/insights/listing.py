"""Insights as a reader goes through them: a page at a time, marking each."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal
from uuid import UUID

from rumen.db.connection import Connection, caller_space, fetch, fetch_as, fetch_column
from rumen.db.pool import lock_derived
from rumen.db.sql import load_sql
from rumen.errors import ConflictError
from rumen.insights import queries as insights
from rumen.insights.queries import Insight
from rumen.insights.types import Kind

_SQL = load_sql("insights/listing")

_FOLLOW_SECONDS = 0.05
_FOLLOW_BATCH = 100

Mark = Literal["unseen", "seen", "dismissed"]
NOT_DISMISSED: tuple[Mark, ...] = ("unseen", "seen")


@dataclass(frozen=True)
class Withdrawal:
    id: UUID
    revision: int


@dataclass(frozen=True)
class InsightCount:
    kind: Kind
    mark: Mark
    count: int


@dataclass(frozen=True)
class Occurrence:
    """An insight's sources in one project on one UTC day."""

    insight: UUID
    project: str
    day: date
    count: int


async def page(
    conn: Connection,
    *,
    limit: int,
    project: str | None = None,
    kind: Kind | None = None,
    marks: Collection[Mark] = NOT_DISMISSED,
    after: tuple[datetime, UUID] | None = None,
) -> list[Insight]:
    """Newest first. `after` is the `created_at` and `id` that the previous page ended with."""
    at, last_id = after or (None, None)
    values = {"limit": limit, "project": project, "kind": kind, "marks": list(marks), "at": at, "id": last_id}
    return await insights.newest(conn, ids=await fetch_column(conn, _SQL["page"], values))


async def counts(conn: Connection, project: str | None) -> list[InsightCount]:
    return await fetch_as(conn, InsightCount, _SQL["counts"], {"project": project})


async def occurrences(conn: Connection, shown: Collection[Insight]) -> list[Occurrence]:
    """Oldest first."""
    return await fetch_as(conn, Occurrence, _SQL["occurrences"], {"ids": [each.id for each in shown]})


async def follow(
    connect: Callable[[], AbstractAsyncContextManager[Connection]],
    revision: int,
    *,
    project: str | None = None,
    category: str | None = None,
    poll: Callable[[], Awaitable[int | None]] | None = None,
) -> AsyncIterator[Insight | Withdrawal]:
    """Each insight that is not dismissed, as it is written or changed after this revision, and every withdrawal.

    It polls, since a pooler cannot LISTEN. A shared `poll` gives the latest revision, or None to end.
    """

    async def own_poll() -> int:
        await asyncio.sleep(_FOLLOW_SECONDS)
        async with connect() as conn:
            return await insights.latest_revision(conn)

    while (latest := await (poll or own_poll)()) is not None:
        async for insight in changes(connect, revision, latest, project=project, category=category):
            yield insight
        revision = max(revision, latest)


async def changes(
    connect: Callable[[], AbstractAsyncContextManager[Connection]],
    revision: int,
    latest: int,
    *,
    project: str | None = None,
    category: str | None = None,
) -> AsyncIterator[Insight | Withdrawal]:
    """What `follow` gives between two revisions."""
    while revision < latest:
        async with connect() as conn:
            rows = await fetch(conn, _SQL["changed"], {"after": revision, "limit": _FOLLOW_BATCH})
            written = [row["id"] for row in rows if not row["withdrawn"]]
            found: list[Insight | Withdrawal] = [
                *await insights.newest(conn, ids=written, project=project, category=category),
                *(Withdrawal(row["id"], row["revision"]) for row in rows if row["withdrawn"]),
            ]
        revision = min(rows[-1]["revision"], latest) if rows else latest
        for insight in sorted(found, key=lambda each: each.revision):
            # One that has changed again meanwhile comes in its turn.
            if insight.revision <= revision:
                yield insight


async def mark(
    conn: Connection, insight_id: UUID, mark: Mark, alike: Collection[UUID] = (), was: Mark | None = None
) -> list[UUID] | None:
    """Returns the extractive insights that are no longer dismissed, or None if there is no such insight."""
    # Or a withdrawal could carry the old mark over to the next derivation.
    await lock_derived(conn, [await caller_space(conn)])
    for present in await fetch_column(conn, _SQL["present_mark"], {"id": insight_id}) if was else ():
        if present not in (was, mark):
            raise ConflictError(f"This insight has been marked {present} in the meantime, and stays so.")
    found = await fetch_column(conn, _SQL["mark"], {"id": insight_id, "mark": mark, "alike": list(alike)})
    return found[0] if found else None


async def projects(conn: Connection, limit: int) -> list[str]:
    """Those with the most insights first."""
    return await fetch_column(conn, _SQL["projects"], {"limit": limit})
