"""Withdraws what is forgotten in bulk. The bulk lane would make that wait, and it would block the live one."""

from more_itertools import chunked

from rumen.passes import forgotten, sweep
from rumen.passes.context import Context, Duty
from rumen.passes.registry import FEEDS
from rumen.pipeline.handlers import handle_rows
from rumen.pipeline.outbox import ROWS_PER_RECORD

# The router and the sweep make it due when there is a need.
_SECONDS_BETWEEN = 3_600


async def withdraw_forgotten(ctx: Context) -> None:
    """The rows' notices stay in the bulk lane, and find nothing left to do."""
    async with ctx.store.transaction() as conn:
        feeds = await sweep.present(conn, FEEDS.values())
        found = {feed.name: await forgotten.find(conn, feed.name, None) for feed in feeds}
    for name, ids in found.items():
        # Live work waits for the locks of one batch at most.
        for batch in chunked(ids, ROWS_PER_RECORD):
            await handle_rows(ctx, name, batch, live=False)


WITHDRAW = Duty(forgotten.DUTY, _SECONDS_BETWEEN, withdraw_forgotten)
