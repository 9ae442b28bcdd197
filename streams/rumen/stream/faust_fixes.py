"""Corrections to Faust 0.15.3, which as shipped loses events whenever the app has a table."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from typing import Any, cast

import faust
from aiokafka.errors import ConsumerStoppedError
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, TransportT
from mode import ServiceT

# A partition left out of a fetch waits for that fetch to end, which stock Faust allows 1.5 s.
_FETCH_WAIT_MS = 500
# How soon a partition that was held back for being too far ahead is read again.
_THROTTLED_POLL_SECONDS = 0.02


class _Fetchable:
    """The partitions that may be read right now. aiokafka takes an empty set to mean all of them."""

    def __init__(self, consumer: "Consumer") -> None:
        self._consumer = consumer

    def __contains__(self, partition: TP) -> bool:
        return self._consumer.flow_active and partition in (self._consumer._active_partitions or ())


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        """Each commit carries its time, which Kafka does not tell. Health goes by it to see that a lane moves."""
        consumer = super()._create_worker_consumer(transport)
        commit = consumer.commit
        consumer.commit = lambda offsets: commit({tp: (at.offset, f"{time.time():.0f}") for tp, at in offsets.items()})
        return consumer

    async def _fetch_records(self, consumer: Any, *args: Any, **kwargs: Any) -> Any:
        consumer._fetcher._fetch_max_wait_ms = _FETCH_WAIT_MS
        return await super()._fetch_records(consumer, *args, **kwargs)


class Consumer(driver.Consumer):
    held: set[TP] | None = None
    """While not None, partitions that Faust resumes are collected here instead."""

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        if self.held is None:
            super().resume_partitions(tps)
        else:
            self.held.update(tps)

    def on_buffer_drop(self, tp: TP) -> None:
        # A message carries aiokafka's kind of partition, and Faust asserts that its active set holds only its own.
        super().on_buffer_drop(TP(*tp))

    async def _drain_messages(self, fetcher: ServiceT) -> None:
        """Stock Faust starts four tasks for each record, and papers over holes. The dispatcher checks offsets."""
        try:
            while not (self.should_stop or fetcher.should_stop):
                async for _, message in self.getmany(timeout=1.0):
                    await self.callback(message)
                await asyncio.sleep(0)
        except (ConsumerStoppedError, asyncio.CancelledError):
            if not self.app.should_stop:
                raise

    async def _wait_next_records(self, timeout: float) -> Any:
        # With every partition paused, as just after a rebalance, stock Faust sleeps a second.
        while not (self.flow_active and self._get_active_partitions()) and not self.should_stop:
            await asyncio.sleep(_THROTTLED_POLL_SECONDS)
        records, _ = await super()._wait_next_records(timeout)
        # A rebalance during the fetch replaces this set. By the old one, the records would be dropped.
        return records, self._get_active_partitions()

    async def seek_to_committed(self) -> Mapping[TP, int]:
        committed = dict(await super().seek_to_committed())
        # aiokafka leaves a partition that has no commit where it is, past whatever a rebalance has dropped.
        changelogs = self.app.tables.changelog_topics
        if fresh := [tp for tp, offset in committed.items() if not offset and tp.topic not in changelogs]:
            await self.seek_wait(await self.earliest_offsets(*fresh))
        # A commit can outlive its records. Stock Faust then drops new ones until their offsets pass it.
        if started := [tp for tp, offset in committed.items() if offset and offset > 0]:
            ends = await self.highwaters(*started)
            if lost := [tp for tp in started if committed[tp] > ends[tp]]:
                committed |= await self.earliest_offsets(*lost)
                await self.seek_wait({tp: committed[tp] for tp in lost})
        return committed

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        timeout = _THROTTLED_POLL_SECONDS if self._buffered_partitions else timeout
        return await super()._getmany(cast(set[TP], _Fetchable(self)), timeout)

    def committed(self, partition: TP) -> int:
        return self._committed_offset.get(partition) or 0

    def skip_to(self, partition: TP, offset: int) -> None:
        """Lets commits go on past records that the broker no longer has."""
        self._committed_offset[partition] = offset


class _Transport(driver.Transport):
    Consumer = Consumer


class OrderedRecovery(Recovery):
    async def on_recovery_completed(self, generation_id: int = 0) -> None:
        """Stock Faust resumes the source partitions, then seeks and empties the queues, losing what came between."""
        consumer = cast(Consumer, self.app.consumer)
        held = consumer.held = set()
        try:
            await super().on_recovery_completed(generation_id)
        finally:
            consumer.held = None
        if self.app.consumer_generation_id == generation_id and consumer.flow_active:
            consumer.resume_partitions(held)


class Tables(TableManager):
    recovery_class: type[Recovery] = OrderedRecovery

    @property
    def recovery(self) -> Recovery:
        if self._recovery is None:
            self._recovery = self.recovery_class(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._recovery

    async def on_start(self) -> None:
        # Stock Faust first sleeps a second, in case more tables are declared. Ours all are by now.
        await asyncio.sleep(0)
        await self._update_channels()
        await self.recovery.start()


class App(faust.App):
    def _new_transport(self) -> TransportT:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """The tables are in memory, so a worker needs no folder to write in."""
