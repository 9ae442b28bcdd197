"""A memory's way through the stages: extract, index, relate."""

from collections.abc import Collection, Sequence
from functools import partial
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.embed import index, retry_parked
from rumen.engine.plugin import Context, Deferred, Duty, Feed, Pass, Redo, Walk
from rumen.features.memories import redo
from rumen.features.memories.extract import extract
from rumen.insights import routine
from rumen.insights.relate import relate
from rumen.source import installing, items, keys, sessions


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    """Takes each row on from the last stage that has an outcome for its present version."""
    async with ctx.store.transaction(live=live) as conn:
        unfinished = await items.unfinished(conn, ids)
    if not unfinished:
        return
    changed = [row.id for row in unfinished if not row.extracted]
    skipped = await extract(ctx, changed, live=live) if changed else set()
    if unindexed := [row.id for row in unfinished if not row.indexed and row.id not in skipped]:
        await index(ctx, unindexed, items.FEED, live=live)
    if signals := [row.id for row in unfinished if row.id not in skipped]:
        await relate(ctx, signals, live=live)


async def _only_extract(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    """Withdraws what came from earlier versions, and leaves the slow stages to the rows' own notices."""
    await extract(ctx, ids, live=live)


async def _unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return [row.id for row in await items.unfinished(conn, ids)]


async def _expire(ctx: Context, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await keys.await_expiry(conn, ids)
    # Afterwards, so that no row expires between the two unseen.
    await handle(ctx, ids, False)


async def _foresee_expiry(ctx: Context, ids: Collection[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        if (mapping := await installing.installed(conn)) and installing.follows_the_clock(mapping):
            await keys.await_expiry(conn, ids)


PASS = Pass(
    feeds=[
        Feed(
            items.FEED, handle, _unfinished, listings=items.LISTINGS, forgotten=items.forgotten, withdraw=_only_extract
        )
    ],
    deferred=[Deferred("index", retry_parked), Deferred(keys.EXPIRY, _expire)],
    duties=[Duty("count shapes", 30, routine.catch_up)],
    walks=[Walk("foresee expiry", keys.LISTING, _foresee_expiry)],
    retention={"keys_of_deleted_rows": keys.PRUNE},
    redos=[
        Redo("extract", [items.FEED, sessions.FEED], partial(redo.plan, handle), redo.select),
        Redo("index", [items.FEED, sessions.FEED, "episodes"]),
    ],
)
