"""Reads the change topics again, with a consumer of its own, so that the workers' offsets stay put."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from pydantic import ValidationError

from rumen.db.connection import Connection
from rumen.engine.plugin import Feed, Show
from rumen.engine.redo_queries import ReplayScope
from rumen.settings import Settings
from rumen.source import installing, items, keys
from rumen.stream.kafka.admin import started
from rumen.stream.kafka.markers import is_marker
from rumen.stream.kafka.notices import Change, KeyedChange
from rumen.stream.kafka.producer import KafkaNotifier
from rumen.stream.kafka.topics import Topic, Topics

Notice = TypeVar("Notice", Change, KeyedChange)

_SILENCE_SECONDS = 30


@dataclass
class History:
    """What one topic still says about a stretch of time."""

    notices: int = 0
    ids: set[UUID] = field(default_factory=set)
    cut_short: bool = False
    """Notices from that time may have expired."""


async def read_history(
    settings: Settings, conn: Connection, feeds: Sequence[Feed], scope: ReplayScope, show: Show
) -> dict[str, History]:
    topics, mapping = Topics(settings.namespace), await installing.installed(conn)
    async with started(settings, AIOKafkaConsumer, auto_offset_reset="earliest", fetch_max_wait_ms=10) as consumer:
        existing = await consumer.topics()
        histories = {feed.name: History() for feed in feeds}
        for feed in feeds:
            history = histories[feed.name]
            async for records in _read(consumer, existing, topics.changes(feed.table), history, scope, show):
                history.ids.update(filter(None, (each.subject(feed.subject) for each in _decoded(Change, records))))
            if mapping and feed.name == items.FEED:
                async for records in _read(consumer, existing, topics.source, history, scope, show):
                    named = [key for each in _decoded(KeyedChange, records) for key in each.keys(mapping.key)]
                    history.ids.update(filter(None, await keys.ids_of(conn, named)))
    return histories


def _decoded(notice: type[Notice], records: Sequence[bytes]) -> Iterator[Notice]:
    for record in records:
        # The workers have made a dead letter of a record that cannot be decoded.
        with suppress(ValidationError):
            yield notice.model_validate_json(record)


async def _read(
    consumer: AIOKafkaConsumer,
    existing: Collection[str],
    topic: Topic,
    history: History,
    scope: ReplayScope,
    show: Show,
) -> AsyncIterator[list[bytes]]:
    """The topic's records in scope, which it counts in `history`."""
    if topic.name not in existing:
        history.cut_short = True
        return
    partition = TopicPartition(topic.name, 0)
    consumer.assign([partition])
    first = (await consumer.beginning_offsets([partition]))[partition]
    last = (await consumer.end_offsets([partition]))[partition]

    async def offset_at(milliseconds: int) -> int:
        # Negative times have meanings of their own to the broker.
        found = (await consumer.offsets_for_times({partition: max(milliseconds, 0)}))[partition]
        return int(min(found.offset, last) if found else last)

    start = await offset_at(int(scope.since.timestamp() * 1000)) if scope.since else first
    end = await offset_at(int(scope.until.timestamp() * 1000) + 1) if scope.until else last
    history.cut_short |= 0 < first == start
    consumer.seek(partition, start)
    while (position := await consumer.position(partition)) < end:
        show(f"Reading {partition.topic}", position - start, end - start)
        records = (await consumer.getmany(partition, timeout_ms=_SILENCE_SECONDS * 1000)).get(partition)
        if not records:
            raise TimeoutError
        values = [each.value or b"" for each in records if each.offset < end and not is_marker(each.key)]
        history.notices += len(values)
        yield values
        show(f"Reading {partition.topic}", position - start + len(values), end - start)


@asynccontextmanager
async def open_outbox(settings: Settings) -> AsyncIterator[KafkaNotifier]:
    """For a process that is not a worker. It may not know how wide the topics are, so the producer picks partitions."""
    async with started(settings, AIOKafkaProducer, acks="all") as producer:
        yield KafkaNotifier(
            Topics(settings.namespace),
            lambda topic, value, _, at_ms, key, headers: producer.send(
                topic, value, timestamp_ms=at_ms, key=key, headers=headers
            ),
        )
