"""Withdraws what is forgotten in bulk. The bulk lane would make that wait, and it would block the live one."""

from more_itertools import chunked

from rumen.passes import forgotten, memories, sweep
from rumen.passes.context import Context, Duty
from rumen.passes.registry import FEEDS
from rumen.pipeline.handlers import handle_rows
from rumen.pipeline.outbox import ROWS_PER_RECORD
from rumen.store import capture, items, workers

# The router and the sweep make it due when there is a need.
_SECONDS_BETWEEN = 3_600


async def withdraw_forgotten(ctx: Context) -> None:
    """The rows' notices stay in the bulk lane, which derives from an edited row's new text."""
    async with ctx.store.transaction() as conn:
        feeds = await sweep.present(conn, FEEDS.values())
        found = {feed.name: await forgotten.find(conn, feed.name, None) for feed in feeds}
    for name, ids in found.items():
        handle = memories.only_extract if name == items.FEED else None
        # Live work waits for the locks of one batch at most.
        for batch in chunked(ids, ROWS_PER_RECORD):
            await handle_rows(ctx, name, batch, live=False, handle=handle)


async def _notice_truncation(ctx: Context) -> None:
    """Debezium has no ids to send for a TRUNCATE. The catalog shows it, and reading that locks no table."""
    async with ctx.store.transaction() as conn:
        if await capture.files_changed(conn, [feed.table for feed in FEEDS.values()]):
            await forgotten.hasten(conn)
            await workers.make_due(conn, sweep.NAME)


TRUNCATION = Duty("notice truncation", 1, _notice_truncation)
WITHDRAW = Duty(forgotten.DUTY, _SECONDS_BETWEEN, withdraw_forgotten)
