"""What a replay reads and writes beyond the passes' own queries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db import migrate
from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import fill, load_sql, quoted
from rumen.source import items, keys
from rumen.source.adding import columns_of

_SQL = load_sql("engine/redo_queries")

_TIME_COLUMNS = ("created_at", "started_at")


@dataclass(frozen=True)
class ReplayScope:
    since: datetime | None = None
    until: datetime | None = None
    project: str | None = None


@dataclass(frozen=True)
class ScopedRow:
    """A row of a captured table, against a scope."""

    id: UUID
    in_time: bool
    in_project: bool


@dataclass(frozen=True)
class Signal:
    """A document that has been related, and the rules that it was judged by."""

    id: UUID
    relate: str
    links: str


@dataclass(frozen=True)
class Answered:
    """A doctrine or a passage that the model has answered for."""

    id: UUID
    sources: list[UUID]
    asked_under: str | None
    has_reply: bool
    """From any model or prompt."""

    def is_outdated(self, rules: str, *, cached: bool) -> bool:
        """`cached` says whether there is a reply under these rules."""
        return self.asked_under not in (None, rules) or (self.has_reply and not cached)


async def announce(conn: Connection, worker: UUID, rules: Mapping[str, Any]) -> bool:
    """True the first time."""
    return bool(await fetch(conn, _SQL["announce"], {"id": worker, "rules": Jsonb(rules)}))


async def workers_rules(conn: Connection) -> list[dict[str, Any] | None]:
    """None for a worker that is still starting."""
    return await fetch_column(conn, _SQL["workers_rules"])


async def judged(conn: Connection, ids: Collection[UUID], relate: str | None, links: str | None) -> None:
    """None leaves that record as it is."""
    if ids:
        await conn.execute(_SQL["judged"], {"ids": list(ids), "relate": relate, "links": links})


async def signals(conn: Connection, ids: Collection[UUID] | None = None) -> list[Signal]:
    """Oldest first."""
    return await fetch_as(conn, Signal, _SQL["signals"], {"ids": None if ids is None else list(ids)})


async def asked_again(conn: Connection, ids: Collection[UUID], rules: str) -> None:
    await conn.execute(_SQL["asked_again"], {"ids": list(ids), "rules": rules})


async def document_ids(conn: Connection) -> list[UUID]:
    return await fetch_column(conn, _SQL["document_ids"])


async def extracted(conn: Connection) -> list[UUID]:
    return await fetch_column(conn, _SQL["extracted"])


async def subjects(conn: Connection, table: str, subject: str, scope: ReplayScope) -> list[ScopedRow]:
    """A table with no project of its own takes that of the memory which it is about."""
    if table.endswith(items.FEED) and await migrate.is_mapped(conn):
        query = fill(
            _SQL["subjects"], table=_SQL["some_memories"], subject="id", time="t.created_at", project="t.project"
        )
        pages = [
            await fetch_as(conn, ScopedRow, query, vars(scope) | {"ids": ids}) for ids in await keys.id_pages(conn)
        ]
        return [row for page in pages for row in page]
    names = await columns_of(conn, table)
    time = next((f"t.{name}" for name in _TIME_COLUMNS if name in names), "NULL")
    project = "t.project"
    if "project_hint" in names:
        project = _SQL["project_of_proposal"]
    elif "project" not in names:
        project = fill(_SQL["project_of_memory"], subject=quoted(subject))
    query = fill(_SQL["subjects"], table=quoted(table), subject=quoted(subject), time=time, project=project)
    return await fetch_as(conn, ScopedRow, query, vars(scope))
