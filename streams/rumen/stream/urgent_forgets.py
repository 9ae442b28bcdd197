"""Withdraws what is forgotten in bulk. The bulk lane would make that wait, and it would block the live one."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from rumen.db import publication, workers
from rumen.engine import sweep
from rumen.engine.plugin import Context, Deferred, Duty, Feed
from rumen.registry import CAPTURED_TABLES, FEEDS
from rumen.source import installing
from rumen.stream.capture.mapped_table import keep_published
from rumen.stream.handlers import handle_rows


async def _withdraw(feed: Feed, ctx: Context, ids: Sequence[UUID]) -> None:
    """The rows' notices stay in the bulk lane, which derives from an edited row's new text."""
    async with ctx.store.transaction() as conn:
        # The lane may have got there first.
        left = await feed.forgotten(conn, ids) if feed.forgotten else []
    if left:
        await handle_rows(ctx, feed.name, left, live=False, handle=feed.withdraw)


async def _notice_truncation(ctx: Context) -> None:
    """Debezium has no ids to send for a TRUNCATE or a DROP. The catalog shows it, and reading that locks no table."""
    async with ctx.store.transaction() as conn:
        mapped = await publication.mapped_table(conn)
        if await publication.files_changed(conn, [*CAPTURED_TABLES, *([mapped.name] if mapped else [])]):
            await installing.follow_key_types(conn)
            await workers.make_due(conn, sweep.NAME)
    if mapped:
        async with ctx.store.transaction() as conn:
            await keep_published(conn, ctx.settings.namespace, mapped)


TRUNCATION = Duty("notice truncation", 1, _notice_truncation)
# Live work waits for the locks of one batch at most, and a new forget does not wait for an earlier mass edit.
WITHDRAWALS = [
    Deferred(sweep.withdrawal_of(feed), partial(_withdraw, feed), newest_first=True)
    for feed in FEEDS.values()
    if feed.forgotten
]
