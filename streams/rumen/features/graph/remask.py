"""Applies new redaction rules to episodes. One is kept only in its redacted form, so that itself is rewritten."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from rumen.db import outcomes
from rumen.db.outcomes import Row
from rumen.db.pool import lock_rows
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context
from rumen.engine.remask import pages
from rumen.features.graph import episodes
from rumen.insights.withdraw import withdraw
from rumen.search import documents

_SQL = load_sql("features/graph/remask")
_EPISODES_AT_ONCE = 16


async def mask_episodes(ctx: Context, _: Sequence[UUID]) -> int:
    count = 0
    async for batch in pages(ctx, _SQL["episodes"], _EPISODES_AT_ONCE):
        for episode in batch:
            row = await asyncio.to_thread(episodes.stored_form, episode["project"], episode["messages"])
            if row["fingerprint"] != episode["fingerprint"]:
                count += 1
                await _ingest_again(ctx, episode["id"], row)
    return count


async def _ingest_again(ctx: Context, episode_id: UUID, row: dict[str, str]) -> None:
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, [episode_id])
        await conn.execute(_SQL["rewrite_episode"], {"id": episode_id, **row})
        turns = await episodes.remove_turns(conn, [episode_id])
        change = await documents.replace(conn, turns, [])
        again = await withdraw(ctx, conn, turns)
        await outcomes.clear(conn, [episode_id, *turns])
        await documents.count_terms(conn, change)
    await ctx.notifier.notify([*again, Row(episodes.FEED, episode_id)], live=False)
