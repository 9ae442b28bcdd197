"""`rumen worker`, changed from outside so that a sweep cannot hide a lost event.

With --stock-recovery it also goes without Rumen's corrections to Faust's recovery.
"""

import asyncio
import sys

from faust.tables.recovery import Recovery

from rumen import registry
from rumen.cli.pipeline import worker
from rumen.db.connection import fetch_column
from rumen.engine import sweep
from rumen.engine.plugin import Duty
from rumen.source import items
from rumen.stream import faust_fixes

_NEVER = 10**6


def unmask():
    """A sweep may finish a change whose notice arrived, and find those that a fault was meant to lose."""
    outstanding = sweep.outstanding

    async def noticed_or_excused(conn, feeds, among=None):
        rows = await outstanding(conn, feeds, among)
        unseen = {row.id for row in await items.unfinished(conn, [row.id for row in rows]) if not row.extracted}
        unseen -= set(await fetch_column(conn, "SELECT id FROM public.excused"))
        return [row for row in rows if row.feed != items.FEED or row.id not in unseen]

    sweep.outstanding = noticed_or_excused
    registry.DUTIES[:] = [
        Duty(duty.name, _NEVER, duty.run) if duty.name == sweep.NAME else duty for duty in registry.DUTIES
    ]


def slow_down_seeking():
    """As a broker across a network would. It widens the moment in which stock Faust loses events."""
    perform_seek = faust_fixes.Consumer.perform_seek

    async def slowly(consumer):
        # Longer than a fetch may wait, so that one ends in between.
        await asyncio.sleep(1.5)
        await perform_seek(consumer)

    faust_fixes.Consumer.perform_seek = slowly


if __name__ == "__main__":
    unmask()
    if "--stock-recovery" in sys.argv:
        faust_fixes.Tables.recovery_class = Recovery
    if "--slow-seek" in sys.argv:
        slow_down_seeking()
    worker()
