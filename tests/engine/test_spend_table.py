import random
from datetime import date
from decimal import Decimal

from rumen.engine.paid.spend_table import SpendTable
from rumen.engine.totals import Charge, Totals

DAY = date(2026, 5, 1)


def test_the_total_does_not_depend_on_order_redelivery_or_restarts():
    worst, cost = Totals(1, 0, Decimal("0.05")), Totals(1, 0, Decimal("0.01"))
    events = [Charge(DAY, str(call), worst, settled=False) for call in range(10)]
    events += [Charge(DAY, str(call), cost, settled=True) for call in range(7)]
    events += [Charge(date(2026, 4, 30), "yesterday", cost, settled=True)]
    for seed in range(50):
        chance, entries = random.Random(seed), {}
        table = SpendTable(entries)
        for event in chance.sample(events * 2, 2 * len(events)):
            table = SpendTable(entries) if chance.random() < 0.1 else table
            table.add(event)
        assert table.total(DAY) == Totals(10, 0, Decimal("0.22"))
