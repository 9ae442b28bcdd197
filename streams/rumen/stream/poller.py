"""Hands the queue's due rows to their handlers."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from rumen.db import queue
from rumen.engine.plugin import Context, Deferred
from rumen.logs import describe, logger
from rumen.stream.retry import until_it_works

log = logger()

_AFTER_A_FAILURE_SECONDS = 60


async def poll(work: Deferred, ctx: Context) -> None:
    if not await drain(work, ctx):
        await asyncio.sleep(queue.RETRY_SECONDS)


async def drain(work: Deferred, ctx: Context) -> bool:
    """Goes on until nothing is due. False if a full batch was parked again, since the rest would be too."""
    while True:
        async with ctx.store.transaction(durable=False) as conn:
            ids = await queue.claim(conn, ctx.worker_id, work.kind, work.batch, newest_first=work.newest_first)
        if not ids:
            return True
        await _handle(work, ctx, ids)
        async with ctx.store.transaction(durable=False) as conn:
            if await queue.finish(conn, ctx.worker_id, work.kind, ids) == work.batch:
                return False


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
