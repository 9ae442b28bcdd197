"""Hands a topic's events to a handler in batches, and acks each only once all before it are durable."""

import asyncio
import time
import weakref
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar, cast
from uuid import NAMESPACE_URL, uuid5

import faust.streams
from faust.types import TP, AppT, ChannelT, EventT, StreamT
from pydantic import BaseModel, ValidationError

from rumen.db import dead_letters, workers
from rumen.db.dead_letters import Letter
from rumen.db.pool import Store
from rumen.errors import RumenError, UnfitMappingError
from rumen.logs import logger
from rumen.stream.faust_fixes import Consumer
from rumen.stream.kafka.markers import is_marker
from rumen.stream.retry import until_it_works

log = logger()

Event: TypeAlias = "EventT[Any]"
Notice = TypeVar("Notice", bound=BaseModel)

# Past this many waiting events a partition is not fetched, so that the other topics still are.
_MOST_WAITING = 4_000


class HoleError(RumenError):
    """Events were skipped. Only a fresh start from the committed offset gets them back."""


@dataclass
class _Partition:
    expected: int
    latest: Event
    waiting: deque[Event] = field(default_factory=deque)
    started: deque[Event] = field(default_factory=deque)
    finished: set[int] = field(default_factory=set)


class Dispatcher(Generic[Notice]):
    def __init__(
        self,
        app: AppT,
        store: Store,
        notice_type: type[Notice],
        handle: Callable[[Sequence[Notice]], Awaitable[None]],
        *,
        most_per_batch: int,
        concurrency: int = 1,
    ) -> None:
        self._app = app
        self._store = store
        self._notice_type = notice_type
        self._handle = handle
        self._most_per_batch = most_per_batch
        self._concurrency = concurrency
        self._partitions: dict[TP, _Partition] = {}
        self._arrived = asyncio.Event()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._busy_since: dict[int, float] = {}
        self._stopping = False
        self._offered: tuple[Notice, Event] | None = None

    @property
    def _consumer(self) -> Consumer:
        return cast(Consumer, self._app.consumer)

    @property
    def seconds_on_oldest_batch(self) -> float:
        return time.monotonic() - min(self._busy_since.values(), default=time.monotonic())

    def reached(self) -> dict[TP, int]:
        """The offset that each partition has been read up to."""
        return {tp: state.expected for tp, state in self._partitions.items()}

    def busy_partitions(self) -> set[TP]:
        return {tp for tp, state in self._partitions.items() if state.waiting or state.started}

    def offer(self, notice: Notice) -> int | None:
        """Starts on this worker's own notice at once, if idle, which spares it the way to the broker and back.

        Returns a partition that this worker reads, or None if it declines. A copy that is sent there is handled as any
        record is, and finds the work done.
        """
        if self._stopping or self._offered or self._busy_since or self.busy_partitions():
            return None
        # It has had a record from each of these since the last rebalance.
        for partition, state in self._partitions.items():
            self._offered = notice, state.latest
            self._arrived.set()
            return partition.partition
        return None

    async def agent(self, stream: StreamT[Any]) -> None:
        """The Faust agent. It never waits for a handler, since a full queue would stall every topic."""
        try:
            queue = cast("ChannelT[Any]", stream.channel).queue
            async for event in cast("faust.Stream[Any]", stream).noack().events():
                await self._accept(event)
                # A stream yields once per turn of the loop, which would make a backlog into tiny batches.
                while not queue.empty():
                    await self._accept(queue.get_nowait())
        except Exception as error:
            # Faust would restart the agent at the next event and carry on.
            if not self._failure.done():
                self._failure.set_exception(error)
            await asyncio.Event().wait()

    async def run(self) -> None:
        """Ends only by raising, and the worker must then exit."""
        async with asyncio.TaskGroup() as group:
            for slot in range(self._concurrency):
                group.create_task(self._work(slot))
            await self._failure

    def forget_partitions(self) -> None:
        """On a rebalance all that is uncommitted comes again. Running batches finish, unacked."""
        for partition in self._partitions:
            self._consumer._buffered_partitions.discard(partition)
        self._partitions = {}

    async def drain(self) -> None:
        self._stopping = True
        while self._busy_since or self._offered:
            await asyncio.sleep(0.02)

    async def _accept(self, event: Event) -> None:
        message = event.message
        if message.generation_id != self._app.consumer_generation_id or not self._consumer.flow_active:
            return
        state = self._partitions.get(message.tp)
        if state is None:
            state = self._partitions[message.tp] = _Partition(self._consumer.committed(message.tp), event)
        if message.offset < state.expected:
            return
        if message.offset > state.expected:
            await self._explain_hole(message.tp, state.expected, message.offset)
        state.expected, state.latest = message.offset + 1, event
        state.waiting.append(event)
        if len(state.waiting) >= _MOST_WAITING:
            self._consumer.on_buffer_full(message.tp)
        self._arrived.set()

    async def _explain_hole(self, partition: TP, expected: int, found: int) -> None:
        where = f"{partition.topic}[{partition.partition}]"
        if (await self._consumer.earliest_offsets(partition))[partition] < found:
            raise HoleError(f"Offsets {expected} to {found - 1} of {where} were skipped. Start the worker again.")
        log.warning("records expired unread; sweeping the store", partition=where, records=found - expected)
        async with self._store.transaction() as conn:
            await workers.make_due(conn, "sweep")
        self._consumer.skip_to(partition, found)

    async def _work(self, slot: int) -> None:
        while True:
            if self._offered:
                (notice, latest), self._offered = self._offered, None
                await self._run(slot, latest, partial(self._handle, [notice]))
            elif batch := [] if self._stopping else self._take():
                events = [event for _, event in batch]
                await self._run(slot, events[-1], partial(self._process, events))
                self._ack(batch)
            else:
                self._arrived.clear()
                await self._arrived.wait()

    async def _run(self, slot: int, latest: Event, action: Callable[[], Awaitable[None]]) -> None:
        self._busy_since[slot] = time.monotonic()
        # A Faust table takes the changelog's partition from the current event.
        faust.streams._current_event.set(weakref.ref(latest))
        await until_it_works(self._attempt, slot, action)
        del self._busy_since[slot]

    async def _attempt(self, slot: int, action: Callable[[], Awaitable[None]]) -> None:
        try:
            await action()
        except UnfitMappingError:
            # It waits for a person, so the watchdog must not take it for stuck.
            self._busy_since[slot] = time.monotonic()
            raise

    def _take(self) -> list[tuple[_Partition, Event]]:
        """Oldest first across partitions, which keeps a backfill close to its order."""
        batch: list[tuple[_Partition, Event]] = []
        while len(batch) < self._most_per_batch:
            ready = [state for state in self._partitions.values() if state.waiting]
            if not ready:
                break
            state = min(ready, key=lambda each: each.waiting[0].message.timestamp)
            event = state.waiting.popleft()
            state.started.append(event)
            batch.append((state, event))
            if len(state.waiting) == _MOST_WAITING // 2:
                self._consumer.on_buffer_drop(event.message.tp)
        return batch

    async def _process(self, events: Sequence[Event]) -> None:
        notices = []
        for event in events:
            if is_marker(event.message.key):
                continue
            try:
                notices.append(self._notice_type.model_validate_json(event.message.value or b""))
            except ValidationError:
                await self._bury(event)
        if notices:
            await self._handle(notices)

    async def _bury(self, event: Event) -> None:
        message = event.message
        where = f"{message.topic}[{message.partition}] offset {message.offset}"
        letter = Letter(uuid5(NAMESPACE_URL, where), None, "decode", f"the record at {where} cannot be decoded")
        async with self._store.transaction() as conn:
            await dead_letters.add(conn, letter)
        log.error("dead letter", id=letter.id, reason=letter.reason)

    def _ack(self, batch: Sequence[tuple[_Partition, Event]]) -> None:
        for state, event in batch:
            if self._partitions.get(event.message.tp) is not state:
                continue
            state.finished.add(event.message.offset)
            while state.started and state.started[0].message.offset in state.finished:
                head = state.started.popleft()
                state.finished.remove(head.message.offset)
                head.ack()
