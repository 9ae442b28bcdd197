"""The choices and counts behind the briefing."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("ops/briefing_queries")


@dataclass(frozen=True)
class BriefingTotals:
    unseen_insights: int
    open_questions: int
    doctrine_to_review: int
    yesterday: date
    """The UTC day that `calls` and `usd` were spent on."""
    calls: int
    usd: float


async def best_unseen(conn: Connection, limit: int, project: str | None) -> list[UUID]:
    return await fetch_column(conn, _SQL["best_unseen"], {"limit": limit, "project": project})


async def totals(conn: Connection, to_review: Collection[str], project: str | None) -> BriefingTotals:
    values = {"to_review": list(to_review), "project": project}
    return (await fetch_as(conn, BriefingTotals, _SQL["totals"], values))[0]


async def mark_seen(conn: Connection, ids: Collection[UUID]) -> None:
    await conn.execute(_SQL["mark_seen"], {"ids": list(ids)})
