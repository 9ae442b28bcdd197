"""Admits paid work, best first, or parks it with the reason."""

from collections.abc import Collection
from decimal import Decimal
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.paid import budget, ledger, tasks
from rumen.engine.paid.spend_table import SpendTable
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Duty, PaidWork, Pass
from rumen.engine.totals import Totals
from rumen.logs import logger
from rumen.models.gateway import missing_key_reason

log = logger("budget")

# For live work and for bulk work each. While these are busy, tasks gather into fuller calls.
CALLS_IN_FLIGHT = 8
# Until the ledger has refused a lane's call, the gate only asks whether any money is left.
_ANY_COST = "0.000001"
# Parking holds `lock_derived`, and the gate admits nothing meanwhile.
_PARKED_AT_ONCE = 64


async def admit(ctx: Context, table: SpendTable, ticks: Collection[str | None]) -> list[UUID]:
    """Returns the calls to make. `ticks` has the incarnation, or None, of each tick that woke the gate."""
    work = {each.name: each for one in ctx.passes for each in one.paid}
    admitted: list[UUID] = []
    refused: list[tuple[Lane, str]] = []
    async with ctx.store.transaction(durable=False, live=True) as conn:
        today = await table.reconcile(conn, ticks)
        if not ticks:
            return []
        await tasks.requeue_abandoned(conn)
        spent = today.spent
        pause = (await ledger.pauses(conn)).get("writer")
        # After a failure, one call finds out whether the provider is back.
        free = dict.fromkeys((True, False), 1 if pause else CALLS_IN_FLIGHT)
        for flight in await tasks.in_flight(conn):
            free[flight.live] -= flight.calls
            spent += budget.charge(flight.unreserved, Decimal(0), live=flight.live)
        stopped = pause.reason if pause and pause.active else None
        if ctx.writer is None:
            stopped = missing_key_reason(ctx.settings)

        for lane in await tasks.waiting_lanes(conn):
            caps = budget.caps_for(ctx.settings, soft=work[lane.pass_name].stops_at_soft_cap)
            one_call = budget.charge(1, Decimal(today.refused_usd.get(str(lane), _ANY_COST)), live=lane.live)
            if reason := stopped or budget.refusal(spent, one_call, caps):
                refused.append((lane, reason))
                continue
            calls = await _admit_lane(conn, lane, work[lane.pass_name], spent, caps, free[lane.live])
            admitted += calls
            free[lane.live] -= len(calls)
            spent += budget.charge(len(calls), Decimal(0), live=lane.live)

    for lane, reason in refused:
        await _park(ctx, lane, work[lane.pass_name], reason)
    return admitted


async def _admit_lane(
    conn: Connection, lane: Lane, work: PaidWork, spent: Totals, caps: budget.DailyCaps, free: int
) -> list[UUID]:
    room = min(free, caps.most.calls - spent.calls)
    if not lane.live:
        room = min(room, caps.most.bulk_calls - spent.bulk_calls)
    await tasks.unpark(conn, lane)
    return await tasks.admit(conn, lane, calls=room, per_call=work.per_call) if room > 0 else []


async def _park(ctx: Context, lane: Lane, work: PaidWork, reason: str) -> None:
    async with ctx.store.transaction(durable=False, live=True) as conn:
        await tasks.update_reasons(conn, lane, reason)
        if not await tasks.any_queued(conn, lane):
            return
    async with ctx.store.transaction() as conn:
        await work.lock(conn)
        # Work that has a stand-in result meanwhile comes back as an upgrade, on the bulk share.
        keys = await tasks.park(conn, lane, reason, most=_PARKED_AT_ONCE, stay_live=work.on_parked is None)
        if keys and work.on_parked:
            await work.on_parked(ctx, conn, keys)
    log.info("parked", work=work.name, tasks=len(keys), reason=reason)
    if len(keys) == _PARKED_AT_ONCE:
        await ctx.notifier.wake_gate()


async def _tick(ctx: Context) -> None:
    """Nothing else announces that a pause has ended, a day has begun or a worker has died in mid-call."""
    async with ctx.store.transaction(live=True) as conn:
        today = await ledger.today(conn)
        due = await tasks.any_due(conn, parked_too=ctx.writer is not None)
    if due or today.unreported_usd or not today.reconciled:
        await ctx.notifier.wake_gate(today.incarnation)


PASS = Pass(duties=[Duty("gate tick", 1, _tick)])
