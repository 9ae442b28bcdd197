"""Waits until the store's changes have been handled, by the same comparison as the sweep."""

import asyncio
import math
import time
from collections.abc import Callable, Collection, Sequence
from uuid import UUID

from rumen.db import queue, workers
from rumen.db.connection import Connection
from rumen.db.outcomes import Row
from rumen.engine import replay_steps, sweep
from rumen.engine.paid import tasks
from rumen.engine.sweep import outstanding
from rumen.registry import FEEDS
from rumen.search.vectors import PIECES
from rumen.source.keys import note_all

_POLL_SECONDS = 0.1
_ROWS_PER_LOOK = 200
# Handling a change can call for more work, as a forget does for the memories that shared its insight.
# Later rounds find that, but must not chase a steady stream of new changes for ever.
_ROUNDS = 3
# On a large store, the sweep's timer takes hours to reach a row that no notice names.
_PATIENCE_SECONDS = 30


async def until_handled(conn: Connection, show: Callable[[int], None]) -> None:
    """`show` is called with how many rows and tasks are left."""
    # A replay that is held up waits like parked work.
    while left := sum(each.left for each in (await replay_steps.progress(conn)).values() if not each.blocked):
        show(left)
        await asyncio.sleep(5 * _POLL_SECONDS)
    await note_all(conn)
    for _ in range(_ROUNDS):
        rows = await outstanding(conn, FEEDS.values())
        await until_rows_handled(conn, rows, show)
        keys = await tasks.unsettled(conn)
        if not rows and not keys:
            break
        await until_tasks_settled(conn, keys, show)
    await _until_pieces_embedded(conn, show)


async def _until_pieces_embedded(conn: Connection, show: Callable[[int], None]) -> None:
    left = await queue.waiting(conn, PIECES)
    while left:
        show(len(left))
        await asyncio.sleep(_POLL_SECONDS if len(left) <= _ROWS_PER_LOOK else 20 * _POLL_SECONDS)
        left &= await queue.waiting(conn, PIECES)


async def until_rows_handled(conn: Connection, rows: Sequence[Row], show: Callable[[int], None]) -> None:
    left, ask_at = list(rows), time.monotonic() + _PATIENCE_SECONDS
    while left:
        # Work goes roughly in this order, so looking at the head is enough.
        head = await outstanding(conn, FEEDS.values(), left[:_ROWS_PER_LOOK])
        if len(head) < len(left[:_ROWS_PER_LOOK]):
            ask_at = max(ask_at, time.monotonic() + _PATIENCE_SECONDS)
        elif time.monotonic() > ask_at:
            await workers.make_due(conn, sweep.NAME)
            ask_at = math.inf
        left[:_ROWS_PER_LOOK] = head
        show(len(left))
        if head:
            # Each poll takes time from the work that it waits for.
            await asyncio.sleep(_POLL_SECONDS if len(left) <= _ROWS_PER_LOOK else 5 * _POLL_SECONDS)


async def until_tasks_settled(conn: Connection, keys: Collection[UUID], show: Callable[[int], None]) -> None:
    left = set(keys)
    while left:
        await asyncio.sleep(_POLL_SECONDS)
        left &= set(await tasks.unsettled(conn))
        show(len(left))
