"""Reads the change topics again, with a consumer of its own, so that the workers' offsets stay put."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from uuid import UUID

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from pydantic import ValidationError

from rumen.engine.plugin import Feed, Show
from rumen.engine.redo_queries import ReplayScope
from rumen.settings import Settings
from rumen.stream.kafka.admin import started
from rumen.stream.kafka.notices import Change
from rumen.stream.kafka.producer import KafkaNotifier
from rumen.stream.kafka.topics import Topics

_SILENCE_SECONDS = 30


@dataclass
class History:
    """What one topic still says about a stretch of time."""

    notices: int = 0
    ids: set[UUID] = field(default_factory=set)
    cut_short: bool = False
    """Notices from that time may have expired."""


async def read_history(settings: Settings, feeds: Sequence[Feed], scope: ReplayScope, show: Show) -> dict[str, History]:
    topics = Topics(settings.namespace)
    histories = {feed.name: History(cut_short=True) for feed in feeds}
    async with started(settings, AIOKafkaConsumer, auto_offset_reset="earliest", fetch_max_wait_ms=10) as consumer:
        existing = await consumer.topics()
        for feed in feeds:
            if (name := topics.changes(feed.table).name) in existing:
                histories[feed.name] = await _read(consumer, TopicPartition(name, 0), feed, scope, show)
    return histories


async def _read(
    consumer: AIOKafkaConsumer, partition: TopicPartition, feed: Feed, scope: ReplayScope, show: Show
) -> History:
    consumer.assign([partition])
    first = (await consumer.beginning_offsets([partition]))[partition]
    last = (await consumer.end_offsets([partition]))[partition]

    async def offset_at(milliseconds: int) -> int:
        # Negative times have meanings of their own to the broker.
        found = (await consumer.offsets_for_times({partition: max(milliseconds, 0)}))[partition]
        return int(min(found.offset, last) if found else last)

    start = await offset_at(int(scope.since.timestamp() * 1000)) if scope.since else first
    end = await offset_at(int(scope.until.timestamp() * 1000) + 1) if scope.until else last
    history = History(cut_short=0 < first == start)
    consumer.seek(partition, start)
    while (position := await consumer.position(partition)) < end:
        show(f"Reading {partition.topic}", position - start, end - start)
        records = (await consumer.getmany(partition, timeout_ms=_SILENCE_SECONDS * 1000)).get(partition)
        if not records:
            raise TimeoutError
        for record in (each for each in records if each.offset < end):
            history.notices += 1
            # The workers have made a dead letter of a record that cannot be decoded.
            with suppress(ValidationError):
                if row_id := Change.model_validate_json(record.value or b"").subject(feed.subject):
                    history.ids.add(row_id)
        show(f"Reading {partition.topic}", history.notices, end - start)
    return history


@asynccontextmanager
async def open_outbox(settings: Settings) -> AsyncIterator[KafkaNotifier]:
    """For a process that is not a worker."""
    async with started(settings, AIOKafkaProducer, acks="all") as producer:
        yield KafkaNotifier(
            Topics(settings.namespace),
            lambda topic, value, partition, at_ms: producer.send(topic, value, partition=partition, timestamp_ms=at_ms),
        )
