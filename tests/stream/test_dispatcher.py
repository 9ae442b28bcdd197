"""The dispatcher's rules for batching and acking. A stub stands where Faust's consumer does."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from faust.types import TP
from pydantic import BaseModel

from rumen.stream import dispatcher
from rumen.stream.dispatcher import Dispatcher, HoleError


class Notice(BaseModel):
    offset: int


class Event:
    def __init__(self, rig, offset, partition=0, *, at=None, value=None, generation=1):
        self.message = SimpleNamespace(
            tp=TP("work", partition),
            topic="work",
            partition=partition,
            offset=offset,
            timestamp=offset if at is None else at,
            generation_id=generation,
            key=None,
            value=value or json.dumps({"offset": offset}).encode(),
        )
        self.ack = lambda: rig.acked.append(offset)


class Rig:
    """The app, its consumer, the stream and the store in one. Each batch waits until the test finishes it."""

    consumer_generation_id = 1
    flow_active = True

    def __init__(self, *, most_per_batch=1, concurrency=1, committed=0, earliest=0):
        self.consumer = self.channel = self
        self.queue = asyncio.Queue()
        self._committed, self._earliest = committed, earliest
        self._buffered_partitions = set()
        self.on_buffer_full, self.on_buffer_drop = self._buffered_partitions.add, self._buffered_partitions.discard
        self.batches, self.acked, self.written, self.running = [], [], [], {}
        self.dispatcher = Dispatcher(
            self, self, Notice, self._handle, most_per_batch=most_per_batch, concurrency=concurrency
        )
        self.agent = asyncio.create_task(self.dispatcher.agent(self))
        self.run = asyncio.create_task(self.dispatcher.run())

    def committed(self, _):
        return self._committed

    def skip_to(self, _, offset):
        self._committed = offset

    async def earliest_offsets(self, partition):
        return {partition: self._earliest}

    def noack(self):
        return self

    async def events(self):
        while True:
            yield await self.queue.get()

    @asynccontextmanager
    async def transaction(self):
        yield self.written

    async def _handle(self, notices):
        self.batches.append([each.offset for each in notices])
        self.running[notices[0].offset] = outcome = asyncio.get_running_loop().create_future()
        if error := await outcome:
            raise error

    async def deliver(self, *events):
        for each in events:
            self.queue.put_nowait(each if isinstance(each, Event) else Event(self, each))
        await settle()

    async def finish(self, first_offset, error=None):
        self.running.pop(first_offset).set_result(error)
        await settle()


async def settle():
    for _ in range(30):
        await asyncio.sleep(0)


@pytest.fixture
async def start(monkeypatch):
    async def write(conn, value):
        conn.append(value)

    monkeypatch.setattr(dispatcher.dead_letters, "add", write)
    monkeypatch.setattr(dispatcher.workers, "make_due", write)
    rigs = []
    yield lambda **options: rigs.append(Rig(**options)) or rigs[-1]
    tasks = [task for rig in rigs for task in (rig.agent, rig.run)]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_a_lone_event_is_handled_at_once_and_a_backlog_in_batches(start):
    rig = start(most_per_batch=3)
    await rig.deliver(0)
    await rig.deliver(1, 2, 3, 4)
    assert (rig.batches, rig.acked) == ([[0]], [])
    for first in (0, 1, 4):
        await rig.finish(first)
    assert (rig.batches, rig.acked) == ([[0], [1, 2, 3], [4]], [0, 1, 2, 3, 4])
    assert not rig.dispatcher.busy_partitions()


async def test_the_oldest_event_of_any_partition_goes_first(start):
    rig = start(most_per_batch=3)
    await rig.deliver(Event(rig, 0, 0, at=30), Event(rig, 0, 1, at=10), Event(rig, 1, 1, at=20))
    assert rig.batches == [[0, 1, 0]]


@pytest.mark.parametrize("seed", range(5))
async def test_an_event_is_acked_exactly_when_all_up_to_it_are_done(start, seed):
    rig, chance, done = start(concurrency=4), random.Random(seed), set()
    await rig.deliver(*range(20))
    while rig.running:
        assert len(rig.running) == min(4, 20 - len(done))
        done.add(offset := chance.choice(sorted(rig.running)))
        await rig.finish(offset)
        assert rig.acked == list(range(min(set(range(21)) - done)))
    assert len(rig.acked) == 20


async def test_repeats_and_events_of_an_earlier_generation_are_dropped(start):
    rig = start(most_per_batch=9, committed=5)
    await rig.deliver(4, 5, 5, Event(rig, 6, generation=0))
    assert rig.batches == [[5]]


async def test_a_hole_stops_the_worker(start):
    rig = start()
    await rig.deliver(2)
    assert rig.run.exception().subgroup(HoleError)
    assert (rig.batches, rig.acked) == ([], [])


async def test_records_that_expired_unread_bring_a_sweep(start):
    rig = start(earliest=7)
    await rig.deliver(7)
    assert (rig.written, rig.committed(None), rig.batches) == (["sweep"], 7, [[7]])


async def test_an_undecodable_record_is_a_dead_letter_without_its_text(start):
    rig = start(most_per_batch=3)
    await rig.deliver(0, Event(rig, 1, value=b"a secret"), 2)
    await rig.finish(0)
    assert [each.reason for each in rig.written] == ["the record at work[0] offset 1 cannot be decoded"]
    assert (rig.batches, rig.acked) == ([[0, 2]], [0, 1, 2])


async def test_a_transient_error_repeats_the_batch_and_any_other_stops_the_worker(start):
    rig = start()
    await rig.deliver(0)
    await rig.finish(0, TimeoutError())
    while not rig.running:
        assert not rig.run.done()
        await asyncio.sleep(0.01)
    await rig.finish(0, ValueError())
    assert rig.run.exception().subgroup(ValueError)
    assert (rig.batches, rig.acked) == ([[0], [0]], [])


async def test_a_batch_that_spans_a_rebalance_is_not_acked_and_comes_again(start):
    rig = start()
    await rig.deliver(0, 1)
    rig.dispatcher.forget_partitions()
    await rig.deliver(0)
    await rig.finish(0)
    assert (rig.batches, rig.acked) == ([[0], [0]], [])
    await rig.finish(0)
    assert (rig.batches, rig.acked) == ([[0], [0]], [0])


async def test_a_full_partition_is_not_fetched_until_half_of_it_is_taken(start, monkeypatch):
    monkeypatch.setattr(dispatcher, "_MOST_WAITING", 4)
    rig = start()
    await rig.deliver(0, 1, 2, 3)
    assert rig._buffered_partitions == {TP("work", 0)}
    await rig.finish(0)
    assert not rig._buffered_partitions


async def test_a_drain_finishes_the_running_batch_and_starts_no_other(start):
    rig = start()
    await rig.deliver(0, 1)
    drained = asyncio.create_task(rig.dispatcher.drain())
    await settle()
    assert not drained.done()
    await rig.finish(0)
    await drained
    assert (rig.batches, rig.acked) == ([[0]], [0])


async def test_an_idle_worker_starts_on_its_own_notice_and_still_handles_the_copy(start):
    rig = start()
    assert rig.dispatcher.offer(Notice(offset=9)) is None
    await rig.deliver(Event(rig, 0, partition=3))
    assert rig.dispatcher.offer(Notice(offset=9)) is None
    await rig.finish(0)

    assert rig.dispatcher.offer(Notice(offset=1)) == 3
    assert rig.dispatcher.offer(Notice(offset=9)) is None
    await rig.deliver(Event(rig, 1, partition=3))
    assert (rig.batches, rig.acked) == ([[0], [1]], [0])
    await rig.finish(1)
    assert (rig.batches, rig.acked) == ([[0], [1], [1]], [0])
    await rig.finish(1)
    assert rig.acked == [0, 1]

    rig.dispatcher.forget_partitions()
    assert rig.dispatcher.offer(Notice(offset=9)) is None


async def test_a_stop_waits_for_a_notice_that_was_just_taken_and_takes_no_more(start):
    rig = start()
    await rig.deliver(0)
    await rig.finish(0)
    stop = asyncio.create_task(rig.dispatcher.drain())
    assert rig.dispatcher.offer(Notice(offset=1)) == 0
    await settle()
    assert not stop.done()
    await rig.finish(1)
    await stop
    assert rig.dispatcher.offer(Notice(offset=2)) is None
