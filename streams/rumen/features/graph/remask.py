"""Applies new redaction rules to episodes. One is kept only in its redacted form, so that itself is rewritten."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from rumen.db import outcomes
from rumen.db.outcomes import Row
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context
from rumen.engine.remask import pages
from rumen.features.graph import episodes
from rumen.insights.withdraw import withdraw
from rumen.search import documents
from rumen.text.redaction import redact

_SQL = load_sql("features/graph/remask")
_EPISODES_AT_ONCE = 16


async def mask_episodes(ctx: Context, _: Sequence[UUID]) -> int:
    count = 0
    async for batch in pages(ctx, _SQL["episodes"], _EPISODES_AT_ONCE):
        for episode in batch:
            row = await asyncio.to_thread(_masked, episode["project"], episode["messages"])
            if row["fingerprint"] != episode["fingerprint"]:
                count += 1
                await _ingest_again(ctx, episode["id"])
    return count


def _masked(project: str, messages: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return episodes.stored_form(redact(project), episodes.redacted(messages))


async def _ingest_again(ctx: Context, episode_id: UUID) -> None:
    async with ctx.store.transaction() as conn:
        # It may have grown or been forgotten in the meantime.
        stored = await episodes.lock_content(conn, episode_id)
        if not stored or not stored.messages:
            return
        row = await asyncio.to_thread(_masked, stored.project, stored.messages)
        await conn.execute(_SQL["rewrite_episode"], {"id": episode_id, **row})
        turns = await episodes.remove_turns(conn, [episode_id])
        change = await documents.replace(conn, turns, [])
        again = await withdraw(ctx, conn, turns, None)
        await outcomes.clear(conn, [episode_id, *turns])
        await documents.count_terms(conn, change)
    await ctx.notifier.notify([*again, Row(episodes.FEED, episode_id)], live=False)
