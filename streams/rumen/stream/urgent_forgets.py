"""Withdraws what is forgotten in bulk. The bulk lane would make that wait, and it would block the live one."""

from more_itertools import chunked

from rumen.db import publication, workers
from rumen.engine import sweep
from rumen.engine.plugin import Context, Duty
from rumen.registry import CAPTURED_TABLES, FEEDS
from rumen.source import installing
from rumen.stream.capture.mapped_table import keep_published
from rumen.stream.handlers import handle_rows
from rumen.stream.kafka.producer import ROWS_PER_RECORD

# The router and the sweep make it due when there is a need.
_SECONDS_BETWEEN = 3_600


async def withdraw_forgotten(ctx: Context) -> None:
    """The rows' notices stay in the bulk lane, which derives from an edited row's new text."""
    async with ctx.store.transaction() as conn:
        feeds = await sweep.present(conn, FEEDS.values())
        found = [(feed, await feed.forgotten(conn, None)) for feed in feeds if feed.forgotten]
    for feed, ids in found:
        # Live work waits for the locks of one batch at most.
        for batch in chunked(ids, ROWS_PER_RECORD):
            await handle_rows(ctx, feed.name, batch, live=False, handle=feed.withdraw)


async def _notice_truncation(ctx: Context) -> None:
    """Debezium has no ids to send for a TRUNCATE or a DROP. The catalog shows it, and reading that locks no table."""
    async with ctx.store.transaction() as conn:
        mapped = await publication.mapped_table(conn)
        if await publication.files_changed(conn, [*CAPTURED_TABLES, *([mapped.name] if mapped else [])]):
            await installing.follow_key_types(conn)
            await workers.make_due(conn, sweep.WITHDRAW_FORGOTTEN)
            await workers.make_due(conn, sweep.NAME)
    if mapped:
        async with ctx.store.transaction() as conn:
            await keep_published(conn, ctx.settings.namespace, mapped)


TRUNCATION = Duty("notice truncation", 1, _notice_truncation)
WITHDRAW = Duty(sweep.WITHDRAW_FORGOTTEN, _SECONDS_BETWEEN, withdraw_forgotten)
