"""Reads and writes a site's topics from outside."""

import asyncio
from contextlib import nullcontext

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from rumen.registry import CAPTURED_TABLES
from rumen.stream.kafka.admin import client_options
from rumen.stream.kafka.topics import Topics


def records(site, topics=None) -> list:
    """All that is on these topics, or on all of them."""

    async def read():
        partitions = [
            TopicPartition(topic.name, number)
            for topic in topics or Topics(site.settings.namespace).all(CAPTURED_TABLES)
            for number in range(topic.partitions)
        ]
        found = []
        async with AIOKafkaConsumer(**client_options(site.settings), auto_offset_reset="earliest") as consumer:
            consumer.assign(partitions)
            ends = await consumer.end_offsets(partitions)
            while any([await consumer.position(partition) < end for partition, end in ends.items()]):
                found += [each for batch in (await consumer.getmany(timeout_ms=200)).values() for each in batch]
        return found

    return asyncio.run(read())


def produce(site, topic: str, values, *, in_transactions=False):
    async def send():
        name = site.settings.namespace if in_transactions else None
        async with AIOKafkaProducer(**client_options(site.settings), transactional_id=name) as producer:
            for value in values:
                async with producer.transaction() if in_transactions else nullcontext():
                    await producer.send_and_wait(topic, value, key=b"k", partition=0)

    asyncio.run(send())
