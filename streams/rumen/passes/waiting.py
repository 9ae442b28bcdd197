"""Waits until the store's changes have been handled, by the same comparison as the sweep."""

import asyncio
from collections.abc import Callable

from rumen.passes.registry import FEEDS
from rumen.passes.sweep import outstanding
from rumen.store import tasks
from rumen.store.database import Connection

_POLL_SECONDS = 0.1
_ROWS_PER_LOOK = 200
# Handling a change can call for more work, as a forget does for the memories that shared its insight.
# Later rounds find that, but must not chase a steady stream of new changes for ever.
_ROUNDS = 3


async def until_handled(conn: Connection, show: Callable[[int], None]) -> None:
    """`show` is told how many rows and tasks are left."""
    for _ in range(_ROUNDS):
        rows = await outstanding(conn, FEEDS.values())
        was_idle = not rows
        while rows:
            show(len(rows))
            # Work goes roughly in this order, so looking at the head is enough.
            head = await outstanding(conn, FEEDS.values(), rows[:_ROWS_PER_LOOK])
            rows[:_ROWS_PER_LOOK] = head
            if head:
                await asyncio.sleep(_POLL_SECONDS)
        keys = set(await tasks.unsettled(conn))
        if was_idle and not keys:
            return
        while keys:
            show(len(keys))
            await asyncio.sleep(_POLL_SECONDS)
            keys &= set(await tasks.unsettled(conn))
