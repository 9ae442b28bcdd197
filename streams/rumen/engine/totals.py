"""Amounts of calls and dollars, shared by the caps and the ledger."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Totals:
    """A day's spend, a charge or a set of caps. The bulk figures are part of the plain ones."""

    calls: int = 0
    bulk_calls: int = 0
    usd: Decimal = Decimal(0)
    bulk_usd: Decimal = Decimal(0)

    def combine(self, other: "Totals", operation: Callable[[Any, Any], Any]) -> "Totals":
        return Totals(*map(operation, vars(self).values(), vars(other).values()))

    def __add__(self, other: "Totals") -> "Totals":
        return self.combine(other, operator.add)

    def __sub__(self, other: "Totals") -> "Totals":
        return self.combine(other, operator.sub)


@dataclass(frozen=True)
class Charge:
    """A spend event: a request's worst case when it is reserved, or its real cost when it is settled."""

    day: date
    call: str
    amount: Totals
    settled: bool
