"""Records what happens to insights, questions and doctrine, publishes and counts it, and sends it to webhooks."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from uuid import UUID

from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Deferred, Duty, Pass
from rumen.features.delivery import deliveries, events, tallies, webhooks

_EVENTS_PER_COMMIT = 500
_WEBHOOKS_AT_ONCE = 256
# How often a worker looks for the events of one that died, or of a command.
_LOOK_SECONDS = 2
# Publishing at once would take the event loop from the insight's other readers and hooks.
_LINGER_SECONDS = 0.05


async def publish(ctx: Context) -> None:
    """Goes on until no event is left. They stay locked until the broker has them, so a crash only repeats some."""
    while True:
        # Live, so that a backfill cannot keep it waiting for a connection.
        async with ctx.store.transaction(live=True) as conn:
            if not (taken := await events.take(conn, _EVENTS_PER_COMMIT)):
                return
            namespace = ctx.settings.namespace
            await ctx.notifier.publish([(each.subject, events.as_cloud_event(each, namespace)) for each in taken])
            await tallies.count_events(conn, [each.id for each in taken])
            await deliveries.add(conn, taken)
            await events.drop_forgotten(conn, taken)


async def _keep_publishing(ctx: Context) -> None:
    while True:
        ctx.events_recorded.clear()
        await publish(ctx)
        with suppress(TimeoutError):
            await asyncio.wait_for(ctx.events_recorded.wait(), _LOOK_SECONDS)
        await asyncio.sleep(_LINGER_SECONDS)


async def _send(ctx: Context, webhook_ids: Sequence[UUID]) -> None:
    """Commands load the registry too, and need no HTTP client."""
    from rumen.features.delivery.sending import send_due

    await send_due(ctx, webhook_ids)


async def _resume(ctx: Context, _: object) -> None:
    """`rumen failed --retry` starts a sweep. That is long, so the webhooks are locked in a transaction of their own."""
    async with ctx.store.transaction() as conn:
        await deliveries.schedule(conn)


PASS = Pass(
    deferred=[Deferred(webhooks.KIND, _send, _WEBHOOKS_AT_ONCE, apart=True)],
    for_webhooks={"insight": load_sql("features/delivery/messages")["insight"]},
    on_sweep=_resume,
    duties=[Duty("publish events", 0, _keep_publishing), Duty("merge tallies", 60, tallies.merge)],
    on_surfaced=partial(events.record, "surfaced"),
    on_withdrawn=partial(events.record, "withdrawn"),
    on_drafted=partial(events.record, "drafted"),
    retention={"published_events": events.PRUNE, "undelivered_messages": deliveries.PRUNE},
)
