"""Looks at what the workers have not yet committed, without joining their group."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from rumen.settings import Settings
from rumen.stream.kafka.admin import admin_client, plain_errors, started
from rumen.stream.kafka.topics import Topics

# Of each partition. A longer backlog is estimated from this much of its head.
_SAMPLE_BYTES = 256 * 1024
_NO_COMMIT = OffsetAndMetadata(0, "")


@dataclass
class Unread:
    """One partition's uncommitted records."""

    topic: str
    partition: int
    count: int
    committed: int
    committed_at: int
    """In seconds since 1970, or 0 if no worker made the commit."""
    head: "list[ConsumerRecord[bytes, bytes]]" = field(default_factory=list)


@dataclass(frozen=True)
class Offsets:
    partitions: list[Unread]
    topics: set[str]
    """All that the broker has."""

    def of(self, topics: Collection[str]) -> list[Unread]:
        return [each for each in self.partitions if each.topic in topics]


async def read_offsets(settings: Settings, seconds: float, *, heads: bool = True) -> Offsets:
    """Nobody consumes the heartbeat topic, so its last record counts as unread."""
    topics = Topics(settings.namespace)
    with plain_errors(settings):
        async with asyncio.timeout(seconds), admin_client(settings) as admin:
            # Asking about a missing topic by name would have some brokers create it, wrongly.
            described, commits = await asyncio.gather(
                admin.describe_topics(), admin.list_consumer_group_offsets(settings.namespace)
            )
            # Topics that carry no work for the group have a dash in their names, or start with an underscore.
            ours = [topic for topic in described if topic["topic"].startswith(f"{settings.namespace}.")]
            ours = [topic for topic in ours if topic["topic"] != topics.events.name]
            partitions = [TopicPartition(one["topic"], each["partition"]) for one in ours for each in one["partitions"]]
            unread = await _unread(settings, topics, partitions, commits, heads)
    return Offsets(unread, {topic["topic"] for topic in described if topic["partitions"]})


async def _unread(
    settings: Settings,
    topics: Topics,
    partitions: list[TopicPartition],
    commits: dict[TopicPartition, OffsetAndMetadata],
    heads: bool,
) -> list[Unread]:
    if not partitions:
        return []
    async with started(
        settings,
        AIOKafkaConsumer,
        auto_offset_reset="earliest",
        # aiokafka waits this long for each offset that it is asked for, even when nothing has failed.
        retry_backoff_ms=2,
        max_partition_fetch_bytes=_SAMPLE_BYTES,
        fetch_max_wait_ms=10,
    ) as consumer:
        firsts, ends = await asyncio.gather(consumer.beginning_offsets(partitions), consumer.end_offsets(partitions))
        unread = {}
        for tp in partitions:
            offset, stamp = commits.get(tp, _NO_COMMIT)
            at = ends[tp] - 1 if tp.topic == topics.heartbeat.name else offset
            at = min(max(at, firsts[tp]), ends[tp])
            unread[tp] = Unread(tp.topic, tp.partition, ends[tp] - at, at, int(stamp) if stamp.isdecimal() else 0)
        if behind := [tp for tp, each in unread.items() if each.count and heads]:
            consumer.assign(behind)
            for tp in behind:
                consumer.seek(tp, unread[tp].committed)
        while behind := [tp for tp in behind if not unread[tp].head]:
            for tp, records in (await consumer.getmany(*behind, timeout_ms=500)).items():
                unread[tp].head = records[: unread[tp].count]
                consumer.pause(tp)
        return list(unread.values())
