"""Removes what was derived from documents that have left the index."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.passes.context import Context
from rumen.store import outcomes, patterns, replies
from rumen.store.database import Connection
from rumen.store.outcomes import Row
from rumen.store.pool import lock_derived


async def withdraw(ctx: Context, conn: Connection, removed: Sequence[UUID]) -> list[Row]:
    """Returns the rows to handle again, after the commit, so as to derive from what is left."""
    await lock_derived(conn)
    await replies.drop_derived_from(conn, removed)
    # What is left of a pattern may have been held together by the member that went.
    members = await dissolve(ctx, conn, set((await patterns.containing(conn, removed)).values()))
    await _tell_passes(ctx, conn, removed)
    again = await outcomes.clear(conn, set(members) - set(removed), "relate")
    return again + await outcomes.clear_resting_on(conn, removed)


async def dissolve(ctx: Context, conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """Removes these patterns and their insights. Returns their members."""
    if not pattern_ids:
        return []
    members = await patterns.dissolve(conn, pattern_ids)
    await _tell_passes(ctx, conn, list(pattern_ids))
    return members


async def _tell_passes(ctx: Context, conn: Connection, gone: Sequence[UUID]) -> None:
    for each in ctx.passes:
        if each.on_withdrawn:
            await each.on_withdrawn(ctx, conn, gone)
