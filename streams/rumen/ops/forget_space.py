"""Removes all that Rumen holds for a space. Each step commits a little, and any of them may be repeated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from more_itertools import chunked

from rumen.db import space_rows
from rumen.db.pool import lock_derived, lock_rows, open_store
from rumen.db.space_rows import SpacedTable
from rumen.engine.paid import ledger
from rumen.engine.plugin import Context, outside_worker
from rumen.errors import RumenError
from rumen.features.delivery import events
from rumen.insights.withdraw import withdraw
from rumen.registry import PASSES
from rumen.search import documents
from rumen.settings import Settings
from rumen.source import forgetting_spaces
from rumen.source.forgetting_spaces import StoredRow

_LOCKED_AT_ONCE = 256
# This many hold `lock_derived` at a time.
_WITHDRAWN_AT_ONCE = 64
_MOST_ROUNDS = 6
# Without these, nothing more is written through the API or sent to a model or a webhook.
_EMPTIED_FIRST = ("rumen.tokens", "rumen.tasks", "rumen.deliveries", "rumen.webhooks")
_LONG_STATEMENT_MS = 3_600_000


@dataclass(frozen=True)
class ForgottenSpace:
    space: str
    changed: bool
    """False if Rumen held nothing for it."""
    erased: int
    """Memories that were deleted."""
    left: int
    """Rows that are still in the owner's tables, which Rumen now leaves out."""


async def forget_space(settings: Settings, space: str) -> ForgottenSpace:
    # Finding a space's rows reads whole tables, though it locks no others.
    settings = settings.model_copy(update={"space": space, "db_query_timeout_ms": _LONG_STATEMENT_MS})
    async with open_store(settings) as opened:
        store = opened.deriving()
        ctx = replace(outside_worker(settings, store, lambda _: None), passes=PASSES)
        async with store.transaction() as conn:
            tables = await space_rows.tables(conn, [f"public.{name}" for each in PASSES for name in each.shared_tables])
        erased = removed = 0
        # Work in flight may write behind a round, so the last round is one that finds nothing.
        for _ in range(_MOST_ROUNDS):
            before = erased + removed
            async with store.transaction() as conn:
                rows = await forgetting_spaces.rows_in(conn, space)
                await space_rows.note(conn, space, [row.id for row in rows if row.id])
                await space_rows.note_all(conn, space, tables)
            removed += await _delete(ctx, space, [each for each in tables if each.name in _EMPTIED_FIRST])
            erased += await _close_sources(ctx, space, rows)
            removed += await _withdraw_documents(ctx, space)
            async with store.transaction() as conn:
                await space_rows.note_all(conn, space, tables)
            removed += await _delete(ctx, space, tables)
            async with store.transaction() as conn:
                removed += await events.forget_space(conn, space)
                removed += await ledger.drop_name(conn, space)
                if erased + removed == before:
                    await space_rows.drop_notes(conn, space)
                    return ForgottenSpace(space, before > 0, erased, sum(row.mark is not None for row in rows))
    raise RumenError("Something is still writing to this space. Stop it, and run the command again.")


async def _close_sources(ctx: Context, space: str, rows: Sequence[StoredRow]) -> int:
    """From here on readers find nothing of the space, and workers derive nothing for it."""
    async with ctx.store.transaction() as conn:
        noted = await space_rows.noted(conn, space)
    for ids in chunked(noted, _LOCKED_AT_ONCE):
        async with ctx.store.transaction() as conn:
            # Also waits for the handlers that have read these rows.
            await lock_rows(conn, ids)
            await space_rows.mark_erased(conn, ids)
            for statement in filter(None, (each.close_sources for each in ctx.passes)):
                await conn.execute(statement, {"ids": ids})
    erased = 0
    for batch in chunked(rows, _LOCKED_AT_ONCE):
        async with ctx.store.transaction() as conn:
            await lock_rows(conn, [row.id for row in batch if row.id])
            erased += await forgetting_spaces.take_away(conn, space, batch)
    return erased


async def _withdraw_documents(ctx: Context, space: str) -> int:
    """As for any forget, which also takes back what the features have written outside their own tables."""
    async with ctx.store.transaction() as conn:
        held = await documents.sources_in(conn, space)
    for ids in chunked(held, _WITHDRAWN_AT_ONCE):
        async with ctx.store.transaction() as conn:
            await lock_rows(conn, ids)
            change = await documents.replace(conn, await documents.sources_in(conn, space, among=ids), [])
            await withdraw(ctx, conn, change.removed, [space])
            await documents.count_terms(conn, change)
    async with ctx.store.transaction() as conn:
        # Whatever was being derived from them has now been committed, and is found.
        await lock_derived(conn, [space])
    return len(held)


async def _delete(ctx: Context, space: str, tables: Sequence[SpacedTable]) -> int:
    removed = 0
    for table in tables:
        async with ctx.store.transaction() as conn:
            removed += await space_rows.delete(conn, space, table)
    return removed
