"""Removes what was derived from documents that have left the index, or that no longer count."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Row
from rumen.db.pool import lock_derived
from rumen.engine.paid import replies
from rumen.engine.plugin import Context
from rumen.insights import patterns
from rumen.insights.publish import surface


async def withdraw(
    ctx: Context, conn: Connection, removed: Sequence[UUID], spaces: Collection[str] | None
) -> list[Row]:
    """Returns the rows to handle again, after the commit, so as to derive from what is left.

    It takes `lock_derived` for `spaces`, which must include those that the documents were in.
    """
    if not removed:
        return []
    await lock_derived(conn, spaces)
    await replies.drop_derived_from(conn, removed)
    await _run_hooks(ctx, conn, removed)
    loose = await take_out(ctx, conn, removed)
    again = await outcomes.clear(conn, loose - set(removed), "relate")
    return again + await outcomes.clear_resting_on(conn, removed)


async def take_out(ctx: Context, conn: Connection, removed: Sequence[UUID]) -> set[UUID]:
    """An insight goes on with its other members. Returns all that are now in none."""
    touched = set((await patterns.containing(conn, removed)).values())
    if not touched:
        return set()
    # The rest of a large forget is still to come, and must not be quoted meanwhile.
    leaving = {*removed, *await patterns.changed_members(conn, touched)}
    reworded = await patterns.leave(conn, leaving)
    too_small = {each.id for each in await patterns.read(conn, touched) if len(each.members) < 2 or not each.memories}
    loose = await dissolve(ctx, conn, too_small)
    if reworded := [key for key in reworded if key not in too_small]:
        await _run_hooks(ctx, conn, reworded)
    if touched - too_small:
        await surface(ctx, conn, touched - too_small, live=False, must_write=True)
    return leaving.union(loose)


async def dissolve(ctx: Context, conn: Connection, pattern_ids: Collection[UUID]) -> list[UUID]:
    """Removes these patterns and their insights. Returns their members."""
    if not pattern_ids:
        return []
    members = await patterns.dissolve(conn, pattern_ids)
    await _run_hooks(ctx, conn, list(pattern_ids))
    return members


async def _run_hooks(ctx: Context, conn: Connection, gone: Sequence[UUID]) -> None:
    for each in ctx.passes:
        if each.on_withdrawn:
            await each.on_withdrawn(ctx, conn, gone)
