"""Works boosts out again now, instead of at their daily decay."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from rumen.db import queue
from rumen.engine.plugin import Context, Difference, Plan, Redo
from rumen.features.reinforce import queries
from rumen.features.reinforce.rules import Use, boost_for
from rumen.source import items


async def _plan(ctx: Context, ids: Sequence[UUID]) -> Plan:
    async with ctx.store.transaction() as conn:
        if not (known := await queries.recorded(conn, ids)):
            return Plan()
        days = ctx.settings.reinforce_window_days
        rows = await queries.read(conn, known, window_days=days, rest_seconds=0, writing=False)
    moved = [
        row.id
        for row in rows
        if boost_for(Use(row.recall_count, row.recent, row.recent_cited, row.idle_days), ctx.settings) != known[row.id]
    ]
    commit = partial(queue.put, kind=queries.QUEUED, ids=moved, reason="the settings have changed")
    return Plan([Difference("reinforce", "changed", key) for key in moved], commit=commit if moved else None)


# Boosts decay by the hour, so working them out again always changes some.
REDO = Redo("reinforce", [queries.FEED, items.FEED], _plan, by_default=False)
