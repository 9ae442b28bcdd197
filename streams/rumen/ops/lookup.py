"""Reading the memory without a search: one thing by its id, or the memories a page at a time."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection, fetch
from rumen.db.sql import load_sql
from rumen.errors import NotFoundError
from rumen.features.doctrine import queries as doctrine
from rumen.features.questions import queries as questions
from rumen.insights import queries as insights
from rumen.search import queries as search
from rumen.source.ids import resolve_id
from rumen.text.cursors import cursor_at, place_of
from rumen.text.ids import short_id
from rumen.text.redaction import redact
from rumen.text.sentences import shorten

_SQL = load_sql("ops/lookup")
_LISTED_CHARACTERS = 500


@dataclass(frozen=True)
class FetchedItem:
    id: UUID
    kind: str
    """memory, insight, doctrine, question, turn, fact or note."""
    text: str
    projects: list[str]
    created_at: datetime
    sources: list[UUID]
    """What it was derived from."""
    truncated: bool = False
    source_type: str | None = None
    category: str | None = None
    skipped: str | None = None
    """Why Rumen draws no insight from this memory."""


@dataclass(frozen=True)
class MemoryPage:
    memories: list[FetchedItem]
    next: str | None


async def get(conn: Connection, id_or_prefix: str) -> FetchedItem:
    """Redacted and whole. What is forgotten, retired or private is not found."""
    key = await resolve_id(conn, id_or_prefix)
    for row in await fetch(conn, _SQL["memory"], {"id": key}):
        return await asyncio.to_thread(_memory, row)
    for each in await insights.newest(conn, ids=[key]):
        return FetchedItem(key, "insight", each.text, each.projects, each.created_at, each.source_memory_ids)
    for rule in await doctrine.read(conn, only=key):
        text = ": ".join(filter(None, (rule.status.title(), rule.title, rule.text)))
        return FetchedItem(key, "doctrine", text, rule.projects, rule.created_at, rule.source_memory_ids)
    for asked in await questions.read(conn, only=key, answered_too=True):
        return FetchedItem(key, "question", asked.question, asked.projects, asked.created_at, asked.source_memory_ids)
    for held in (await search.visible(conn, [key])).values():
        return FetchedItem(
            key, held.kind, held.text, held.projects or [held.project], held.created_at, held.sources or []
        )
    raise NotFoundError(f"Nothing has the id {short_id(key)}. It may be forgotten, superseded or private.")


async def memories(
    conn: Connection, *, project: str | None, limit: int, cursor: str | None, only_skipped: bool = False
) -> MemoryPage:
    """Newest first, each with the start of its text."""
    at, last_id = place_of(cursor) or (None, None)
    values = {"project": project, "only_skipped": only_skipped, "at": at, "id": last_id, "limit": limit + 1}
    rows = await fetch(conn, _SQL["memories"], values)
    page = await asyncio.to_thread(lambda: [_shortened(_memory(row)) for row in rows[:limit]])
    return MemoryPage(page, cursor_at(page[-1].created_at, page[-1].id) if len(rows) > limit else None)


def _memory(row: Mapping[str, Any]) -> FetchedItem:
    item = FetchedItem(row["id"], "memory", redact(row["content"]), [redact(row["project"])], row["created_at"], [])
    source_type, category = (row[name] and redact(row[name]) for name in ("source_type", "category"))
    return replace(item, source_type=source_type, category=category, skipped=row["skipped"])


def _shortened(item: FetchedItem) -> FetchedItem:
    return replace(item, text=shorten(item.text, _LISTED_CHARACTERS), truncated=len(item.text) > _LISTED_CHARACTERS)
