"""Lag per stage, from Postgres and the broker alone, so that it is right when every worker is dead."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import ConsumerRecord
from pydantic import BaseModel, ValidationError

from rumen.db import migrate, publication
from rumen.db.connection import Connection, connect
from rumen.db.publication import Slot
from rumen.errors import NotRunningError
from rumen.settings import Settings
from rumen.stream.kafka.markers import is_marker
from rumen.stream.kafka.notices import Origin
from rumen.stream.kafka.offsets import Offsets, Unread, read_offsets
from rumen.stream.kafka.topics import Topics
from rumen.stream.monitor import health_queries
from rumen.stream.monitor.health_queries import Backlog, Gauges
from rumen.stream.retry import ANSWER_SECONDS

# Debezium sends a heartbeat every 5 s. Two missed in a row mean that changes are not getting through.
_HEARTBEAT_OVERDUE_SECONDS = 12


@dataclass(frozen=True)
class Lag:
    stage: str
    events: int | None
    """None for a slot that is behind, since it cannot be read while Debezium has it."""
    seconds: float
    """The age of the oldest waiting event."""
    handled: int | None = None
    """Records committed so far, for the stages that read topics. Two samples give a rate."""
    records: int | None = None
    """Records waiting. One may hold many events."""
    still_seconds: float = 0
    """How long records have waited with no commit on any of the stage's partitions."""

    def public(self) -> dict[str, object]:
        return {"stage": self.stage, "events": self.events, "seconds": round(self.seconds, 3)}


class _Notice(BaseModel):
    """What any topic's record may say about its size and age."""

    ids: list[str] = [""]
    since_ms: int | None = None
    source: Origin | None = None


@asynccontextmanager
async def answering_store(settings: Settings) -> AsyncIterator[Connection]:
    try:
        async with asyncio.timeout(ANSWER_SECONDS), connect(settings) as conn:
            await migrate.require_schema(conn)
            yield conn
    except TimeoutError:
        raise NotRunningError(f"The store did not answer in {ANSWER_SECONDS} s. See its log.") from None


async def measure_lag(settings: Settings) -> list[Lag]:
    offsets = await read_offsets(settings, ANSWER_SECONDS)
    async with answering_store(settings) as conn:
        return await stream_lags(conn, settings, offsets) + task_lags(await health_queries.backlog(conn))


async def stream_lags(conn: Connection, settings: Settings, offsets: Offsets) -> list[Lag]:
    slot = await publication.slot(conn, settings.namespace)
    tables = await publication.published(conn, settings.namespace)
    clock = await health_queries.gauges(conn, settings.namespace)
    return topic_lags(Topics(settings.namespace), tables, offsets, clock, slot)


def topic_lags(topics: Topics, tables: Iterable[str], offsets: Offsets, clock: Gauges, slot: Slot | None) -> list[Lag]:
    """`tables` are the publication's. Loading the registry for them would take a quarter of a second."""
    stages = {
        "route": [topic.name for topic in topics.captured(tables)],
        "live": [topics.live.name],
        "bulk": [topics.bulk.name],
    }
    return [
        _capture_lag(offsets.of([topics.heartbeat.name]), clock, streaming=bool(slot and slot.streaming)),
        *(unread_lag(stage, offsets.of(names), clock.now) for stage, names in stages.items()),
    ]


def task_lags(backlog: Sequence[Backlog]) -> list[Lag]:
    names = ["gate", "calls", "parked", *sorted({each.stage for each in backlog} & {"replay", "delivery"})]
    stages = {stage: [each for each in backlog if each.stage == stage] for stage in names}
    return [
        Lag(stage, sum(each.events for each in parts), max([0.0, *(each.seconds for each in parts)]))
        for stage, parts in stages.items()
    ]


def unread_lag(stage: str, partitions: Sequence[Unread], now: float) -> Lag:
    events, oldest = 0.0, now
    for partition in partitions:
        if sample := [_size_and_time(record) for record in partition.head]:
            events += sum(size for size, _ in sample) * partition.count / len(sample)
            oldest = min(oldest, *(at for _, at in sample))
    handled, records = sum(each.committed for each in partitions), sum(each.count for each in partitions)
    waiting_since = min((each.head[0].timestamp / 1000 for each in partitions if each.head), default=now)
    moved_at = max([waiting_since, *(each.committed_at for each in partitions)])
    return Lag(stage, round(events), now - oldest, handled, records, now - moved_at)


def _capture_lag(heartbeats: Sequence[Unread], clock: Gauges, *, streaming: bool) -> Lag:
    """All that was committed before the last heartbeat on the topic has reached Kafka."""
    through = next((_size_and_time(record)[1] for each in heartbeats for record in each.head), clock.heartbeat_at)
    age = max(0.0, clock.now - through)
    return Lag("capture", 0, 0.0) if streaming and age < _HEARTBEAT_OVERDUE_SECONDS else Lag("capture", None, age)


def _size_and_time(record: "ConsumerRecord[bytes, bytes]") -> tuple[int, float]:
    try:
        notice = _Notice.model_validate_json(record.value or b"")
    except ValidationError:
        notice = _Notice()
    at_ms = notice.source.committed_ms if notice.source else notice.since_ms or record.timestamp
    return 0 if is_marker(record.key) else len(notice.ids), at_ms / 1000


def pace(before: Lag, after: Lag, seconds_between: float) -> tuple[float | None, float | None]:
    """Events handled a second, and the seconds until the stage has caught up. None where it is unknown."""
    if before.events is None or after.events is None or seconds_between <= 0:
        return None, None
    shrinking = (before.events - after.events) / seconds_between
    rate = max(0.0, shrinking)
    if before.handled is not None and after.handled is not None:
        per_record = (before.events + after.events) / ((before.records or 0) + (after.records or 0) or 1) or 1
        rate = max(0, after.handled - before.handled) * per_record / seconds_between
    return rate, after.events / shrinking if after.events and shrinking > 0 else None
