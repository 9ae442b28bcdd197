"""Sends what the sweep has found, once the workers are past the notices that may already name those rows."""

import asyncio

from rumen.engine import sweep
from rumen.engine.plugin import Context, Duty
from rumen.registry import CAPTURED_TABLES
from rumen.settings import Settings
from rumen.stream.kafka.offsets import Unread, read_offsets
from rumen.stream.kafka.topics import Topics
from rumen.stream.retry import ANSWER_SECONDS

# The sweep makes it due.
_SECONDS_BETWEEN = 86_400
# A notice crosses two topics, and Debezium may still be sending a burst. More would chase a steady stream for ever.
_ROUNDS = 3
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10


async def _send_in_turn(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        if not await sweep.any_to_send(conn):
            return
    await until_worked_off(ctx.settings)
    await sweep.send(ctx)


async def until_worked_off(settings: Settings) -> None:
    """Waits for the records that are now on their way through the bulk lane, and not for later ones."""
    partitions, pause = await _unread(settings), _SHORTEST_PAUSE
    for _ in range(_ROUNDS):
        ends = {(each.topic, each.partition): each.committed + each.count for each in partitions}
        while any(each.count and each.committed < ends.get((each.topic, each.partition), 0) for each in partitions):
            await asyncio.sleep(pause)
            partitions, pause = await _unread(settings), min(1.2 * pause, _LONGEST_PAUSE)


async def _unread(settings: Settings) -> list[Unread]:
    topics = Topics(settings.namespace)
    offsets = await read_offsets(settings, ANSWER_SECONDS, heads=False)
    return offsets.of([topic.name for topic in (*topics.captured(CAPTURED_TABLES), topics.bulk)])


SEND_SWEPT = Duty(sweep.SEND, _SECONDS_BETWEEN, _send_in_turn)
