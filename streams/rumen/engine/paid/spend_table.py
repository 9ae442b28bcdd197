"""The day's spend as Kafka has it: adds up spend events, and reconciles the sum with the ledger."""

from collections.abc import Collection, MutableMapping
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from uuid import uuid4

from rumen.db.connection import Connection
from rumen.engine.paid import ledger
from rumen.engine.paid.ledger import LedgerDay
from rumen.engine.totals import Charge, Totals

# Stands for all that the ledger held when the table first saw the day.
_OPENING = "opening"


class SpendTable:
    """Keeps one entry for each request, so an event is idempotent and is applied by a single changelog record."""

    def __init__(self, entries: MutableMapping[str, list[Any]]) -> None:
        self._entries = entries
        self._sums: dict[tuple[date, bool], Totals] = {}

    async def on_recover(self) -> None:
        self._sums.clear()

    def add(self, charge: Charge) -> None:
        key = f"{charge.day}/{charge.call}"
        old = self._entries.get(key)
        if old and (old[-1] or not charge.settled):
            return
        if old:
            self._sums[charge.day, False] = self._sum(charge.day, settled=False) - _amount(old)
        self._sums[charge.day, charge.settled] = self._sum(charge.day, settled=charge.settled) + charge.amount
        self._entries[key] = [*map(str, vars(charge.amount).values()), charge.settled]

    def total(self, day: date) -> Totals:
        return self._sum(day, settled=True) + self._sum(day, settled=False)

    async def reconcile(self, conn: Connection, caught_up_in: Collection[str | None]) -> LedgerDay:
        """Gives the table and the ledger what each lacks. Returns the day with the spend to decide by.

        `caught_up_in` holds the incarnations that the batch's ticks were sent in. Every event from before a restore
        is ahead of a tick that was sent after it.
        """
        row = await ledger.today(conn)
        day, unreported = row.day, Totals(usd=row.unreported_usd)
        if f"{day}/{_OPENING}" not in self._entries:
            self._open(day, row.spent - unreported)
        if row.unreported_usd:
            self.add(Charge(day, str(uuid4()), unreported, settled=True))
        total, reconciles = self.total(day), not row.reconciled and row.incarnation in caught_up_in
        # The ledger may already have settled a worst case that is still open here.
        least = total if reconciles else total - replace(self._sum(day, settled=False), calls=0, bulk_calls=0)
        if reconciles or row.unreported_usd or row.spent.combine(least, max) != row.spent:
            await ledger.raise_to(conn, row, least, reconciled=reconciles)
        # The ledger is ahead by the events that are on their way.
        return replace(row, spent=total.combine(row.spent, max))

    def _open(self, day: date, booked: Totals) -> None:
        # Version 0.2.0 kept a day's totals under the bare date.
        if earlier := self._entries.get(str(day)):
            booked = booked.combine(_amount(earlier), max)
        self.add(Charge(day, _OPENING, (booked - self.total(day)).combine(Totals(), max), settled=True))
        for key in [key for key in self._entries if key < str(day - timedelta(days=1))]:
            del self._entries[key]

    def _sum(self, day: date, *, settled: bool) -> Totals:
        if (day, settled) not in self._sums:
            found = (each for key, each in self._entries.items() if key.startswith(f"{day}/") and each[-1] == settled)
            self._sums[day, settled] = sum(map(_amount, found), Totals())
        return self._sums[day, settled]


def _amount(entry: list[Any]) -> Totals:
    return Totals(int(entry[0]), int(entry[1]), Decimal(entry[2]), Decimal(entry[3]))
