"""Masks what was indexed under earlier redaction rules. It runs once for each version of the rules."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Row
from rumen.db.pool import lock_rows
from rumen.engine.plugin import Context, Duty, Pass
from rumen.features.graph import episodes
from rumen.features.remasking import queries
from rumen.features.vault import sync as vault_index
from rumen.insights.withdraw import withdraw
from rumen.logs import logger
from rumen.search import documents, vaults
from rumen.text.redaction import RULES_VERSION, redact

log = logger("extract")

NAME = f"mask by rules {RULES_VERSION}"
# Until a run finishes, as when its worker dies.
_SECONDS_BETWEEN = 600
_DOCUMENTS_AT_ONCE = 200
_EPISODES_AT_ONCE = 16

Stored = TypeVar("Stored", queries.HeldText, queries.Held)


async def _remask(ctx: Context) -> None:
    count = await _mask_documents(ctx) + await _mask_episodes(ctx)
    async with ctx.store.transaction() as conn:
        await queries.finish(conn, NAME)
    if count:
        log.info("masked again", texts=count)


async def _pages(
    ctx: Context, read: Callable[[Connection, UUID | None, int], Awaitable[list[Stored]]], size: int
) -> AsyncIterator[list[Stored]]:
    """In order of id. No transaction is open while the caller works on a page."""
    after = None
    while True:
        async with ctx.store.transaction() as conn:
            page = await read(conn, after, size)
        if not page:
            return
        after = page[-1].id
        yield page


async def _mask_documents(ctx: Context) -> int:
    """Has each read again from its origin, which withdraws what was derived from it, as an edit does."""
    count = 0
    async for texts in _pages(ctx, queries.texts_after, _DOCUMENTS_AT_ONCE):
        if exposed := await asyncio.to_thread(_exposed, texts):
            count += len(exposed)
            await _read_again(ctx, exposed)
    return count


def _exposed(texts: list[queries.HeldText]) -> list[UUID]:
    return [each.id for each in texts if redact(each.text) != each.text]


async def _read_again(ctx: Context, ids: list[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        again = await outcomes.clear(conn, ids)
        changed = await queries.unstamp_notes(conn, ids)
        stale = [vault for vault in await vaults.read(conn) if vault.id in changed]
    await ctx.notifier.notify(again, live=False)
    for vault in stale:
        await vault_index.sync(ctx.store, vault)


async def _mask_episodes(ctx: Context) -> int:
    """An episode is kept only in its redacted form, so that itself is rewritten."""
    count = 0
    async for batch in _pages(ctx, queries.episodes_after, _EPISODES_AT_ONCE):
        for episode in batch:
            if row := await asyncio.to_thread(queries.masked, episode):
                count += 1
                await _ingest_again(ctx, episode.id, row)
    return count


async def _ingest_again(ctx: Context, episode_id: UUID, row: dict[str, str]) -> None:
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, [episode_id])
        await queries.rewrite_episode(conn, episode_id, row)
        turns = await episodes.remove_turns(conn, [episode_id])
        change = await documents.replace(conn, turns, [])
        again = await withdraw(ctx, conn, turns)
        await outcomes.clear(conn, [episode_id, *turns])
        await documents.count_terms(conn, change)
    await ctx.notifier.notify([*again, Row(episodes.FEED, episode_id)], live=False)


PASS = Pass(duties=[Duty(NAME, _SECONDS_BETWEEN, _remask)])
