"""Sends notices, and waits until the broker has them."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from more_itertools import chunked, map_reduce
from pydantic import BaseModel

from rumen.db.outcomes import Row
from rumen.engine.plugin import ReplayStep
from rumen.engine.totals import Charge
from rumen.logs import describe, logger
from rumen.stream.kafka.notices import Admitted, BudgetEvent, LinksChanged, Work
from rumen.stream.kafka.topics import Topic, Topics
from rumen.stream.retry import until_it_works

# One record is one batch for a bulk handler: large enough to amortise its queries, short enough to interleave.
ROWS_PER_RECORD = 64
MEMORIES_PER_RECORD = 2_000
_DELIVERY_SECONDS = 30
# Handling an event that nobody waits for would take the event loop from the insight that caused it.
_LINGER_SECONDS = 0.05
# The structured mode of CloudEvents' Kafka binding.
_CLOUD_EVENT = [("content-type", b"application/cloudevents+json; charset=UTF-8")]

Headers = list[tuple[str, bytes]]
Produce = Callable[[str, bytes, int, int, bytes | None, Headers], Awaitable[Awaitable[object]]]
"""Takes a topic, a value, a partition, a time in ms, a key and headers; enqueues; and returns the delivery."""
Offer = Callable[[Any], int | None]
"""`Dispatcher.offer`."""


class KafkaNotifier:
    def __init__(self, topics: Topics, produce: Produce) -> None:
        self._topics = topics
        self._produce = produce
        self._turns: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        self._last_ms = 0
        self._sending: set[asyncio.Task[None]] = set()
        self.shortcuts: dict[str, Offer] = {}
        """By topic, the dispatchers in this process."""

    async def notify(self, rows: Sequence[Row], *, live: bool, since_ms: int | None = None) -> None:
        by_feed = map_reduce(dict.fromkeys(rows), lambda row: row.feed, lambda row: row.id)
        since_ms = since_ms or round(time.time() * 1000)
        notices = [
            Work(feed=feed, ids=batch, since_ms=since_ms)
            for feed, ids in by_feed.items()
            for batch in chunked(ids, ROWS_PER_RECORD)
        ]
        if live:
            # Sent even if it is taken, since only the topic holds it should this worker die.
            await self.send(self._topics.live, notices, self._offer(self._topics.live, notices))
        else:
            await self.send(self._topics.bulk, notices)

    def _offer(self, topic: Topic, notices: Sequence[BaseModel]) -> int | None:
        """Only a lone one: several are better spread over the workers."""
        offer = self.shortcuts.get(topic.name)
        return offer(notices[0]) if offer and len(notices) == 1 else None

    async def _wake(self, topic: Topic, notices: Sequence[BaseModel]) -> None:
        """For work that Postgres holds, and that the gate's timer finds again if this worker dies."""
        if self._offer(topic, notices) is None:
            await self.send(topic, notices)

    async def send_steps(self, steps: Sequence[ReplayStep]) -> None:
        now_ms = round(time.time() * 1000)
        notices = (Work(feed=step.name, ids=step.ids, since_ms=now_ms, step=step.id) for step in steps)
        await self.send(self._topics.bulk, notices)

    async def wake_gate(self, incarnation: str | None = None) -> None:
        if incarnation:
            # The table is trusted to hold every charge from before such a tick.
            await self.flush()
            await self.send(self._topics.budget, [BudgetEvent(incarnation=incarnation)])
        else:
            await self._wake(self._topics.budget, [BudgetEvent()])

    def report_spend(self, charge: Charge) -> None:
        """The request does not wait for the broker: the ledger holds the charge meanwhile."""
        self._send_later(self._topics.budget, [BudgetEvent(charge=charge)])

    def links_changed(self, memories: Collection[UUID]) -> None:
        events = [LinksChanged(memories=batch) for batch in chunked(memories, MEMORIES_PER_RECORD)]
        self._send_later(self._topics.doctrine, events)

    def _send_later(self, topic: Topic, events: Sequence[BaseModel]) -> None:
        async def linger_and_send() -> None:
            await asyncio.sleep(_LINGER_SECONDS)
            await until_it_works(self.send, topic, events)

        task = asyncio.create_task(linger_and_send())
        self._sending.add(task)
        task.add_done_callback(self._sent)

    async def flush(self) -> None:
        """Waits for the events that are being sent in the background."""
        if self._sending:
            await asyncio.wait(self._sending)

    def _sent(self, task: asyncio.Task[None]) -> None:
        self._sending.remove(task)
        if not task.cancelled() and (error := task.exception()):
            logger().warning("events were not sent; Postgres holds what they say", error=describe(error))

    async def start_calls(self, calls: Sequence[UUID]) -> None:
        await self._wake(self._topics.calls, [Admitted(call=call) for call in calls])

    async def publish(self, events: Sequence[tuple[UUID, bytes]]) -> None:
        topic, now_ms = self._topics.events.name, round(time.time() * 1000)
        await _delivered(
            [await self._produce(topic, event, 0, now_ms, str(key).encode(), _CLOUD_EVENT) for key, event in events]
        )

    async def send(self, topic: Topic, notices: Iterable[BaseModel], only_to: int | None = None) -> None:
        """To each partition in turn, unless one is named."""
        deliveries = []
        for notice in notices:
            # No two records share a time, so that a reader can restore their order across partitions.
            self._last_ms = max(self._last_ms + 1, round(time.time() * 1000))
            partition = next(self._turns[topic.name]) % topic.partitions if only_to is None else only_to
            value = notice.model_dump_json().encode()
            deliveries.append(await self._produce(topic.name, value, partition, self._last_ms, None, []))
        await _delivered(deliveries)


async def _delivered(deliveries: Sequence[Awaitable[object]]) -> None:
    if deliveries:
        await asyncio.wait_for(asyncio.gather(*deliveries), _DELIVERY_SECONDS)
