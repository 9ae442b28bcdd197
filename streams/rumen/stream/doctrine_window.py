"""The tumbling table that collects link events, so that a burst of them costs one doctrine scan."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from faust.types import TP, AppT
from more_itertools import chunked

from rumen.engine.plugin import Context
from rumen.features.doctrine import queries as doctrine
from rumen.logs import describe, logger
from rumen.stream.kafka.notices import LinksChanged
from rumen.stream.kafka.producer import MEMORIES_PER_RECORD, KafkaNotifier
from rumen.stream.kafka.topics import DOCTRINE_TABLE, Topic
from rumen.stream.retry import TRANSIENT, until_it_works

_CHECK_SECONDS = 0.25


class DoctrineWindow:
    """An entry lists memories, each standing for its cluster, under the first of them and their window."""

    def __init__(self, app: AppT, notifier: KafkaNotifier, topic: Topic, seconds: int) -> None:
        self._app, self._outbox, self._topic, self._seconds = app, notifier, topic, seconds
        self._table: Any = app.Table(DOCTRINE_TABLE, partitions=1)
        # By processing time, so that a backlog is one window. Faust's `relative_to_now` is not the time.
        self._current = self._table.tumbling(seconds).clone(lambda _: time.time())

    async def close_when_idle(self) -> None:
        """A table can be written only while an event is handled, so an empty event closes the last window.

        Faust's `on_window_close` drops an entry before its callback has finished, and writes no tombstone.
        """
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            if TP(self._topic.name, 0) in self._app.assignor.assigned_actives() and self._closed():
                await until_it_works(self._outbox.send, self._topic, [LinksChanged()])
                await asyncio.sleep(1)

    async def collect(self, ctx: Context, events: Sequence[LinksChanged]) -> None:
        collected = {memory for entry in self._table.values() for memory in entry}
        new = {str(memory) for event in events for memory in event.memories} - collected
        for entry in chunked(new, MEMORIES_PER_RECORD):
            self._current[entry[0]] = entry

        closed = self._closed()
        # Entries from 0.2.0 hold the numbers of marks instead, and the sweep sends those marks again.
        if memories := {UUID(each) for key in closed for each in self._table[key] if isinstance(each, str)}:
            await _scan(ctx, memories)
        for key in closed:
            # A rebalance may have taken the table away during the scan.
            if key in self._table:
                del self._table[key]

    def _closed(self) -> list[tuple[str, tuple[float, float]]]:
        return [key for key in self._table if key[1][0] + self._seconds <= time.time()]


async def _scan(ctx: Context, memories: set[UUID]) -> None:
    from rumen.features.doctrine.scan import scan

    try:
        await scan(ctx, memories)
    except TRANSIENT:
        raise
    except Exception as error:
        logger("doctrine").error("scan failed; the next sweep sends its clusters again", error=describe(error))
        async with ctx.store.transaction() as conn:
            await doctrine.record_job(conn, doctrine.Job(error_message=describe(error)))
