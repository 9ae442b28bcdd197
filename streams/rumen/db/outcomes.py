"""What each stage did with each row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from rumen.db.connection import Connection, columns, fetch_as
from rumen.db.sql import load_sql

_SQL = load_sql("db/outcomes")

Result = Literal["done", "skipped", "parked", "failed"]


@dataclass(frozen=True)
class Outcome:
    id: UUID
    stage: str
    feed: str
    hash: str
    outcome: Result
    reason: str = ""
    about: UUID | None = None
    space: str | None = None
    """Only for `extract`, whose outcome outlasts the row."""


@dataclass(frozen=True)
class Row:
    feed: str
    id: UUID


async def record(conn: Connection, outcomes: Sequence[Outcome]) -> None:
    if outcomes:
        await conn.execute(_SQL["record"], columns(sorted(outcomes, key=lambda each: (each.id, each.stage))))


async def skip_after(conn: Connection, ids: Collection[UUID], stage: str, reason: str) -> None:
    """Records that a later stage has skipped these rows, in the versions that were extracted."""
    await conn.execute(_SQL["skip_after"], {"ids": list(ids), "stage": stage, "reason": reason})


async def read(conn: Connection, ids: Collection[UUID]) -> list[Outcome]:
    """Oldest first."""
    return await fetch_as(conn, Outcome, _SQL["read"], {"ids": list(ids)})


async def clear(conn: Connection, ids: Collection[UUID], stage: str | None = None) -> list[Row]:
    """Forgets one stage's outcomes and retries, or all, so that the rows count as unhandled. Returns those rows."""
    return await fetch_as(conn, Row, _SQL["clear"], {"ids": list(ids), "stage": stage})


async def clear_resting_on(conn: Connection, ids: Collection[UUID]) -> list[Row]:
    return await fetch_as(conn, Row, _SQL["clear_resting_on"], {"ids": list(ids)})
