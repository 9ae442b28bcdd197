"""Withdraws what came from an erased memory at once, so that its text does not wait in the index for a worker."""

from dataclasses import replace

from rumen.passes import sweep
from rumen.passes.context import outside_worker
from rumen.passes.registry import FEEDS, PASSES
from rumen.settings import Settings
from rumen.store import decisions, items, sessions, workers
from rumen.store.forgetting import Erased
from rumen.store.pool import open_store


async def withdraw_now(settings: Settings, erased: Erased) -> None:
    async with open_store(settings) as store:
        ctx = replace(outside_worker(settings, store, lambda _: None), passes=PASSES)
        await FEEDS[items.FEED].handle(ctx, [erased.id], False)
        if erased.sessions:
            await FEEDS[sessions.FEED].handle(ctx, erased.sessions, False)
        async with store.transaction() as conn:
            await decisions.follow_forgets(conn, [erased.id])
            # A command sends no events, so the sweep finds what is to be derived or scanned again.
            await workers.make_due(conn, sweep.NAME)
