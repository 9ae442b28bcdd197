"""The contract between paid calls and the budget: reserve the worst case, then settle what was used."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    usd: Decimal


NOTHING_BILLED = Usage(0, 0, Decimal(0))

Settle = Callable[[Usage], Awaitable[None]]
"""Replaces a reservation with the real cost. It is called at most once, and never if the cost is unknown."""


class Meter(Protocol):
    async def reserve(self, usd: Decimal, *, calls: int) -> Settle:
        """Set this much aside before a request goes out, or raise `OverBudgetError`."""
