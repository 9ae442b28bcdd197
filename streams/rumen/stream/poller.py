"""Hands the queue's due rows to their handlers."""

import asyncio
from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.db import queue
from rumen.engine.plugin import Context, Deferred
from rumen.logs import describe, logger
from rumen.stream.retry import until_it_works

log = logger()

_AFTER_A_FAILURE_SECONDS = 60
_LOOK_SECONDS = 1


async def poll(work: Deferred, ctx: Context) -> None:
    if not await drain(work, ctx):
        await asyncio.sleep(queue.RETRY_SECONDS)


async def drain(work: Deferred, ctx: Context) -> bool:
    """Goes on until nothing is due. False if a full batch was parked again, since the rest would be too."""
    if work.apart:
        await _drain_apart(work, ctx)
        return True
    while ids := await _claim(work, ctx):
        if await _carry_out(work, ctx, ids) == work.batch:
            return False
    return True


async def _drain_apart(work: Deferred, ctx: Context) -> None:
    running: dict[UUID, asyncio.Task[int]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            running = {key: task for key, task in running.items() if not task.done()}
            for key in await _claim(work, ctx, running.keys()):
                running[key] = group.create_task(_carry_out(work, ctx, [key]))
            if not running:
                return
            await asyncio.wait(running.values(), timeout=_LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED)


async def _claim(work: Deferred, ctx: Context, busy: Collection[UUID] = ()) -> list[UUID]:
    async with ctx.store.transaction(durable=False) as conn:
        room = work.batch - len(busy)
        return await queue.claim(conn, ctx.worker_id, work.kind, room, newest_first=work.newest_first, busy=busy)


async def _carry_out(work: Deferred, ctx: Context, ids: Sequence[UUID]) -> int:
    """Returns how many were parked again."""
    await _handle(work, ctx, ids)
    async with ctx.store.transaction(durable=False) as conn:
        return await queue.finish(conn, ctx.worker_id, work.kind, ids)


async def _handle(work: Deferred, ctx: Context, ids: Sequence[UUID]) -> None:
    """Narrows a failure down to its row, which holds up no other."""
    try:
        await until_it_works(work.handle, ctx, ids)
    except Exception as error:
        if len(ids) > 1:
            await _handle(work, ctx, ids[: len(ids) // 2])
            await _handle(work, ctx, ids[len(ids) // 2 :])
            return
        log.error("queued work failed", kind=work.kind, id=ids[0], error=describe(error))
        async with ctx.store.transaction() as conn:
            await queue.park(conn, work.kind, ids, f"failed with {describe(error)}", _AFTER_A_FAILURE_SECONDS)
