"""What the machinery beneath Rumen takes by itself."""

import asyncio
import time
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks.lab import Running
from rumen.models.embedders import open_embedder
from rumen.stream.kafka.admin import client_options


def embedder_rate(stack: Running, texts: Sequence[str]) -> float:
    """Texts per second, with every core to itself."""

    async def run() -> float:
        embedder = open_embedder("local", stack.settings)
        await embedder.warm()
        started = time.perf_counter()
        await embedder.embed(texts, None, urgent=False)
        seconds = time.perf_counter() - started
        await embedder.close()
        return len(texts) / seconds

    return asyncio.run(run())


def commit_to_consumer(stack: Running, samples: int) -> list[float]:
    """Milliseconds from a commit to a bare Kafka consumer having Debezium's notice of it."""

    async def run() -> list[float]:
        partition = TopicPartition(f"{stack.settings.namespace}.public.memory_items", 0)
        delays = []
        async with AIOKafkaConsumer(**client_options(stack.settings)) as consumer:
            consumer.assign([partition])
            await consumer.seek_to_end()
            with stack.connect() as conn:
                for number in range(samples):
                    await asyncio.sleep(0.05 + number % 7 / 300)
                    conn.execute("INSERT INTO memory_items (content, is_active) VALUES ('', false)")
                    started = time.perf_counter()
                    await consumer.getone()
                    delays.append((time.perf_counter() - started) * 1000)
        return delays

    return asyncio.run(run())
