"""Finds the memories that the present redaction and noise rules read differently, and has them handled as edits."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.pool import lock_rows
from rumen.engine import redo_queries
from rumen.engine.plugin import Context, Difference, Plan
from rumen.features.memories.extract import judge
from rumen.search import documents
from rumen.search.types import Entry
from rumen.source import items

_NOTE = "Some memories read differently now. What follows from that is not listed."


async def select(conn: Connection, rows: Collection[UUID]) -> list[UUID]:
    """The memories among them, since sessions have another handler."""
    memories = set(await redo_queries.extracted(conn))
    return [key for key in rows if key in memories]


async def plan(
    handle: Callable[[Context, Sequence[UUID], bool], Awaitable[None]], ctx: Context, ids: Sequence[UUID]
) -> Plan:
    async with ctx.store.transaction() as conn:
        rows = await items.read(conn, ids)
        kept = {each.id: each for each in await documents.read(conn, ids)}
        last = {each.id: each for each in await outcomes.read(conn, ids) if each.stage == "extract"}
    misread = []
    for item in rows:
        outcome = last.get(item.id)
        # A row that has changed is a gap, and a copy goes the way of its original.
        if outcome and outcome.hash == item.hash and not outcome.about:
            verdict = await asyncio.to_thread(judge, item)
            if (verdict.document if isinstance(verdict, Entry) else None) != kept.get(item.id):
                misread.append(item.id)

    async def read_again() -> None:
        async with ctx.store.transaction() as conn:
            await lock_rows(conn, misread)
            await outcomes.clear(conn, misread)
        # All of them, because an earlier try may have cleared some and got no further.
        await handle(ctx, ids, False)

    differences = [Difference("extract", "changed", key) for key in misread]
    return Plan(differences, follow_up=read_again, notes=[_NOTE] if misread else [])
