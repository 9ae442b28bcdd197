"""Withdraws what came from an erased memory at once, so that its text does not wait in the index for a worker."""

from dataclasses import replace

from rumen.db import workers
from rumen.db.pool import open_store
from rumen.engine import decisions, sweep
from rumen.engine.plugin import outside_worker
from rumen.registry import FEEDS, PASSES
from rumen.settings import Settings
from rumen.source import items, sessions
from rumen.source.forgetting import Erased


async def withdraw_now(settings: Settings, erased: Erased) -> None:
    async with open_store(settings) as store:
        ctx = replace(outside_worker(settings, store.deriving(), lambda _: None), passes=PASSES)
        await FEEDS[items.FEED].handle(ctx, [erased.id], False)
        if erased.sessions:
            await FEEDS[sessions.FEED].handle(ctx, erased.sessions, False)
        async with ctx.store.transaction() as conn:
            await decisions.follow_forgets(conn, [erased.id])
            # A command sends no events, so the sweep finds what is to be derived or scanned again.
            await workers.make_due(conn, sweep.NAME)
