"""Ends a worker that is stuck. A fresh start goes on from the committed offsets, so nothing is lost."""

import asyncio
import faulthandler
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from faust.types import TP, AppT

from rumen.db import migrate, workers
from rumen.engine import sweep
from rumen.engine.plugin import Context
from rumen.errors import RumenError
from rumen.stream.dispatcher import Dispatcher
from rumen.stream.kafka.offsets import Unread, read_offsets
from rumen.stream.retry import ANSWER_SECONDS, TRANSIENT

# Each check logs in to the broker afresh, which is much of an idle stack's work.
CHECK_SECONDS = 15.0
JOIN_SECONDS = 45.0
UNREAD_SECONDS = 45.0
BLOCKED_SECONDS = 45.0
# On top of the time that a model call may take.
BATCH_SECONDS = 300.0


class StuckError(RumenError):
    def __init__(self, symptom: str) -> None:
        super().__init__(f"The worker is stuck: {symptom}. Nothing is lost: start it again.")


@dataclass
class Standstill:
    """Counts the checks in a row that found a thing unchanged, so that time spent suspended does not count."""

    _checks: dict[object, int] = field(default_factory=dict)

    def longest(self, unchanged: Sequence[object]) -> tuple[object, float]:
        self._checks = {each: self._checks.get(each, -1) + 1 for each in unchanged}
        thing, checks = max(self._checks.items(), key=lambda pair: pair[1], default=(None, 0))
        return thing, checks * CHECK_SECONDS


async def watch(app: AppT, ctx: Context, dispatchers: Sequence[Dispatcher[Any]]) -> NoReturn:
    joining, unread = Standstill(), Standstill()
    most_per_batch = BATCH_SECONDS + ctx.settings.llm_timeout_ms / 1000
    while True:
        started = time.monotonic()
        if (seconds := max(each.seconds_on_oldest_batch for each in dispatchers)) > most_per_batch:
            raise StuckError(f"one batch has run for {seconds:.0f} s")
        is_member = app.rebalancing_count and not app.rebalancing
        if joining.longest([] if is_member else ["group"])[1] >= JOIN_SECONDS:
            raise StuckError(f"it has not joined its group in {JOIN_SECONDS:g} s")
        # A service that is away is no sign that this worker is stuck.
        with suppress(*TRANSIENT):
            where, seconds = unread.longest(await _untouched(app, ctx, dispatchers) if is_member else [])
            if seconds >= UNREAD_SECONDS:
                raise StuckError(f"records have waited for {seconds:g} s at {where} with no commit")
        with suppress(*TRANSIENT):
            async with asyncio.timeout(ANSWER_SECONDS), ctx.store.transaction() as conn:
                await migrate.require_schema(conn)
        await asyncio.sleep(CHECK_SECONDS - (time.monotonic() - started))


async def watch_event_loop() -> NoReturn:
    """The timer is a thread outside Python, so it fires whatever holds the loop. It logs where that is."""
    try:
        while True:
            faulthandler.dump_traceback_later(BLOCKED_SECONDS, exit=True)
            await asyncio.sleep(1)
    finally:
        faulthandler.cancel_dump_traceback_later()


async def _untouched(app: AppT, ctx: Context, dispatchers: Sequence[Dispatcher[Any]]) -> list[str]:
    """Where this worker's partitions have records that it is not working on."""
    # Read before the broker is asked, so that an end that is lower really has gone back.
    reached = {tp: offset for each in dispatchers for tp, offset in each.reached().items()}
    # On a connection of its own, since Faust's may be what is stuck.
    offsets = await read_offsets(ctx.settings, ANSWER_SECONDS, heads=False)
    partitions = {TP(each.topic, each.partition): each for each in offsets.partitions}
    await _refuse_rewound(ctx, reached, partitions)
    idle = app.consumer.assignment() - {tp for each in dispatchers for tp in each.busy_partitions()}
    return [
        f"{tp.topic}[{tp.partition}] offset {each.committed}"
        for tp, each in partitions.items()
        if each.count and tp in idle
    ]


async def _refuse_rewound(ctx: Context, reached: Mapping[TP, int], partitions: Mapping[TP, Unread]) -> None:
    """Faust would drop new records unseen until their offsets passed the ones that the broker has lost."""
    for tp, offset in reached.items():
        if tp in partitions and partitions[tp].committed + partitions[tp].count < offset:
            async with ctx.store.transaction() as conn:
                await workers.make_due(conn, sweep.NAME)
            raise RumenError(
                f"Kafka has lost records of {tp.topic}. Start the worker again: it finds those changes in the store."
            )
