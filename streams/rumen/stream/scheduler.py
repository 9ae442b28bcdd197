"""A worker's heartbeat, and its share of the periodic duties and of the queue."""

import asyncio
import os
import socket
from collections.abc import Callable, Collection, Sequence
from functools import partial

from rumen.db import migrate, queue, workers
from rumen.db.workers import Worker
from rumen.engine import sweep
from rumen.engine.plugin import Context, Duty
from rumen.logs import describe, logger
from rumen.stream.poller import poll
from rumen.stream.retry import until_it_works
from rumen.stream.urgent_forgets import WITHDRAWALS

log = logger()

_BEAT_SECONDS = 1


async def report(ctx: Context, *, ready: bool) -> None:
    settings = ctx.settings
    async with ctx.store.transaction(durable=False, live=True) as conn:
        writes: Sequence[str] = settings.writes or ()
        if settings.writes is None and await migrate.owns_store(conn):
            writes = [each.name for one in ctx.passes for each in one.abilities if each.write and each.embedded]
        elif writes and await migrate.is_mapped(conn):
            writes = ()
        me = Worker(
            id=ctx.worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            model=ctx.writer.model if ctx.writer else None,
            excluded_projects=list(settings.exclude_projects),
            writes=sorted(set(writes) - {"none"}),
            ready=ready,
        )
        await workers.report(conn, me)
        # A worker may have died between a commit and the notices that should have followed.
        if await workers.merge_rules(conn) | await workers.notice_deaths(conn):
            await workers.make_due(conn, sweep.NAME)


async def keep_up(ctx: Context, duties: Sequence[Duty], is_ready: Callable[[], bool]) -> None:
    """The heartbeat renews all of this worker's leases."""
    deferred = [*WITHDRAWALS, *(work for each in ctx.passes for work in each.deferred)]
    jobs = {duty.name: duty.run for duty in duties} | {work.kind: partial(poll, work) for work in deferred}
    unleased = [duty.name for duty in duties if not duty.seconds_between]
    leased = {duty.name: duty.seconds_between for duty in duties if duty.seconds_between}
    running: dict[str, asyncio.Task[None]] = {}

    async def beat(busy: Collection[str]) -> set[str]:
        await report(ctx, ready=is_ready())
        idle = {name: seconds for name, seconds in leased.items() if name not in busy}
        async with ctx.store.transaction(durable=False, live=True) as conn:
            held = await workers.claim_duties(conn, ctx.worker_id, idle)
            due = await queue.due_kinds(conn, ctx.worker_id, {work.kind: work.needs for work in deferred})
        return jobs.keys() & {*held, *unleased, *due}

    async def do(name: str) -> None:
        try:
            await until_it_works(jobs[name], ctx)
        except Exception as error:
            log.error("duty failed; it runs again when next due", duty=name, error=describe(error))

    async with asyncio.TaskGroup() as group:
        while True:
            await ctx.store.give_way()
            was_ready = is_ready()
            running = {name: task for name, task in running.items() if not task.done()}
            wanted = await until_it_works(beat, running)
            for name in running.keys() & leased.keys() - wanted:
                log.warning("another worker has taken over a duty", duty=name)
                running[name].cancel()
            running |= {name: group.create_task(do(name)) for name in wanted - running.keys()}
            # `rumen up` is waiting to hear that this worker is ready.
            await asyncio.sleep(_BEAT_SECONDS if was_ready else _BEAT_SECONDS / 10)
