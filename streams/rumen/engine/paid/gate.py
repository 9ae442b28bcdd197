"""Admits paid work, space by space and best first, or parks it with the reason."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from rumen.db import workers
from rumen.db.connection import Connection
from rumen.engine.paid import budget, ledger, tasks
from rumen.engine.paid.budget import Share
from rumen.engine.paid.ledger import LedgerDay, Pause
from rumen.engine.paid.spend_table import SpendTable
from rumen.engine.paid.tasks import InFlight, Lane, Rotation
from rumen.engine.plugin import Context, Duty, PaidWork, Pass
from rumen.logs import logger

log = logger("budget")

# Until the ledger has refused a lane's call, the gate only asks whether any money is left.
_ANY_COST = "0.000001"
# Parking holds `lock_derived`, and the gate admits nothing meanwhile.
_PARKED_AT_ONCE = 64


class _Line(NamedTuple):
    """One space's waiting tasks in one lane."""

    lane: Lane
    space: str
    priority: float


async def admit(ctx: Context, table: SpendTable, rotation: Rotation, ticks: Collection[str | None]) -> list[UUID]:
    """Returns the calls to make. `ticks` has the incarnation, or None, of each tick that woke the gate."""
    async with ctx.store.transaction(durable=False, live=True) as conn:
        today = await table.reconcile(conn, ticks)
        if not ticks:
            return []
        await tasks.requeue_abandoned(conn)
        if not (lanes := await tasks.waiting_lanes(conn)):
            return []
        slots = await _slots(ctx, conn)
        lines = [
            _Line(lane, space, priority)
            for lane in lanes
            for space, priority in (await rotation.next_spaces(conn, lane, slots)).items()
        ]
        if not lines:
            return []
        flights = await tasks.in_flight(conn)
        shares = await ledger.shares(conn, {each.space for each in lines} | {each.space for each in flights})
        admission = _Admission(ctx, today, shares, (await ledger.pauses(conn)).get("writer"), slots)
        for flight in flights:
            admission.count(flight)
        await admission.serve(conn, lines)

    for (lane, reason), spaces in admission.refused.items():
        await _park(ctx, lane, spaces, admission.work[lane.pass_name], reason)
    return admission.calls


async def _slots(ctx: Context, conn: Connection) -> int:
    """The calls at a time, for live work and for bulk work each. While all are busy, tasks gather into fuller calls."""
    callers = sum(each.ready and each.model is not None for each in await workers.running(conn))
    return ctx.settings.calls_in_flight * max(1, min(callers, ctx.settings.partitions))


class _Admission:
    """One look at the queue, with what is spent and in flight as it goes."""

    def __init__(
        self, ctx: Context, today: LedgerDay, shares: Mapping[str, Share], pause: Pause | None, slots: int
    ) -> None:
        self.work = {each.name: each for one in ctx.passes for each in one.paid}
        self.calls: list[UUID] = []
        self.refused: defaultdict[tuple[Lane, str], list[str]] = defaultdict(list)
        self._settings, self._shares = ctx.settings, shares
        self._spent, self._refused_usd = today.spent, today.refused_usd
        self._stopped = ctx.why_no_writer or (pause.reason if pause and pause.active else None)
        # After a failure, one call finds out whether the provider is back.
        self._slots = 1 if pause else slots
        self._flying: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}

    def count(self, flight: InFlight) -> None:
        unreserved = budget.charge(flight.unreserved, Decimal(0), live=flight.live)
        self._spent += unreserved
        self._shares[flight.space].spent += unreserved
        self._flying[flight.live][flight.space] += flight.calls

    async def serve(self, conn: Connection, lines: Collection[_Line]) -> None:
        """Gives each line a call in turn, until none can have more. A store's only space takes all at once."""
        served, held_up = [], set()
        for line in sorted(lines, key=self._place):
            if reason := self._refusal(line):
                self.refused[line.lane, reason].append(line.space)
            elif (room := self._room(line)) or line.lane not in held_up:
                # One line that has no room is unparked too, to show that its lane moves.
                await tasks.unpark(conn, line.lane, line.space, room * self.work[line.lane.pass_name].per_call)
                if not room:
                    held_up.add(line.lane)
                elif await self._take(conn, line) and self._shares[line.space].contested:
                    served.append(line)
        while served := [line for line in sorted(served, key=self._place) if await self._take(conn, line)]:
            pass

    def _place(self, line: _Line) -> tuple[bool, int, float]:
        return not line.lane.live, self._shares[line.space].spent.calls, -line.priority

    def _caps(self, line: _Line) -> budget.DailyCaps:
        return budget.caps_for(self._settings, soft=self.work[line.lane.pass_name].stops_at_soft_cap)

    def _refusal(self, line: _Line) -> str | None:
        share = self._shares[line.space]
        cost = Decimal((self._refused_usd | share.refused_usd).get(str(line.lane), _ANY_COST))
        one_call = budget.charge(1, cost, live=line.lane.live)
        return self._stopped or budget.refusal(self._spent, one_call, self._caps(line), share.held_back)

    def _room(self, line: _Line) -> int:
        flying, left = self._flying[line.lane.live], self._caps(line).most - self._spent
        free = self._slots - flying.total()
        if self._shares[line.space].contested:
            # As with the caps, a space leaves as many free as it has taken.
            free = int(free > flying[line.space])
        return max(0, min(free, left.calls, left.calls if line.lane.live else left.bulk_calls))

    async def _take(self, conn: Connection, line: _Line) -> bool:
        if self._refusal(line) or not (room := self._room(line)):
            return False
        per_call = self.work[line.lane.pass_name].per_call
        calls = await tasks.admit(conn, line.lane, line.space, calls=room, per_call=per_call)
        self.calls += calls
        self.count(InFlight(line.space, line.lane.live, len(calls), len(calls)))
        return bool(calls)


async def _park(ctx: Context, lane: Lane, spaces: list[str], work: PaidWork, reason: str) -> None:
    async with ctx.store.transaction(durable=False, live=True) as conn:
        await tasks.update_reasons(conn, lane, spaces, reason)
        if not await tasks.any_queued(conn, lane, spaces):
            return
    async with ctx.store.transaction(live=lane.live) as conn:
        await work.lock(conn, spaces)
        # Work that has a stand-in result meanwhile comes back as an upgrade, on the bulk share.
        keys = await tasks.park(conn, lane, spaces, reason, most=_PARKED_AT_ONCE, stay_live=work.on_parked is None)
        if keys and work.on_parked:
            await work.on_parked(ctx, conn, keys)
        more = await tasks.any_due(conn, parked_too=False)
    log.info("parked", work=work.name, tasks=len(keys), reason=reason)
    if keys and more:
        await ctx.notifier.wake_gate()


async def _tick(ctx: Context) -> None:
    """Nothing else announces that a pause has ended, a day has begun or a worker has died in mid-call."""
    async with ctx.store.transaction(live=True) as conn:
        today = await ledger.today(conn)
        due = await tasks.any_due(conn, parked_too=ctx.writer is not None)
    if due or today.unreported_usd or not today.reconciled:
        await ctx.notifier.wake_gate(today.incarnation)


PASS = Pass(duties=[Duty("gate tick", 1, _tick)])
