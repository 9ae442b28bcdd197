"""The `rumen_questions` table, and each question's sources."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.engine.decisions import WITHDRAWN
from rumen.features.questions.types import Asking, Kind
from rumen.search.types import Document

_SQL = load_sql("features/questions/queries")


@dataclass(frozen=True)
class Question:
    id: UUID
    space: str
    kind: Kind | None
    """None for a row that something else wrote."""
    question: str
    context: str | None
    projects: list[str]
    source_memory_ids: list[UUID]
    created_at: datetime
    answered_at: datetime | None
    answer: str | None
    memory_id: UUID | None
    """The memory that the answer became."""
    parked: str | None
    """Why that memory has to wait."""


async def latest_notes(conn: Connection, pattern_ids: Collection[UUID], *, latest: int) -> dict[UUID, list[Document]]:
    """Each pattern's latest memories that no answer covers, oldest first."""
    found: dict[UUID, list[Document]] = {}
    for row in await fetch(conn, _SQL["notes"], {"ids": list(pattern_ids), "latest": latest}):
        del row["arrival"]
        found.setdefault(row.pop("pattern_id"), []).append(Document(**row))
    return found


async def unanswered(conn: Connection, space: str) -> list[UUID]:
    return await fetch_column(conn, _SQL["unanswered"], {"space": space})


async def ask(conn: Connection, pattern_id: UUID, asking: Asking) -> None:
    """Adds or rewords the question. One that has been answered stays as it is."""
    await conn.execute(_SQL["ask"], vars(asking) | {"pattern_id": pattern_id})


async def drop_others(conn: Connection, pattern_ids: Collection[UUID], wanted: Collection[UUID]) -> None:
    """Drops the open questions that these patterns no longer raise."""
    await conn.execute(_SQL["drop_others"], {"ids": list(pattern_ids), "wanted": list(wanted)})


async def withdraw(conn: Connection, ids: Collection[UUID]) -> None:
    """Drops open questions from these memories or patterns. An answered one loses only its quotations."""
    await conn.execute(_SQL["withdraw"], {"ids": list(ids), "withdrawn": WITHDRAWN})


async def read(
    conn: Connection,
    *,
    only: UUID | None = None,
    answered_too: bool = False,
    limit: int | None = None,
    project: str | None = None,
) -> list[Question]:
    """In the caller's space, newest first."""
    values = {"id": only, "answered_too": answered_too, "limit": limit, "project": project, "withdrawn": WITHDRAWN}
    return await fetch_as(conn, Question, _SQL["read"], values)


async def answer(conn: Connection, question_id: UUID, text: str) -> bool:
    """False if it has been answered already."""
    return bool(await fetch_column(conn, _SQL["answer"], {"id": question_id, "answer": text}))
