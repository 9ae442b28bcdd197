from dataclasses import dataclass, field
from decimal import Decimal

from pydantic import BaseModel, Field

from rumen.errors import OverBudgetError
from rumen.models.metering import Settle, Usage
from rumen.models.prompts import Prompt

MEMORY_TEXT = "The pool ran dry under load"


class Insight(BaseModel):
    key: str
    text: str = Field(min_length=3)


@dataclass
class Reservation:
    usd: Decimal
    calls: int
    settled: Usage | None = None


@dataclass
class Ledger:
    reservations: list[Reservation] = field(default_factory=list)
    exhausted: bool = False

    async def reserve(self, usd: Decimal, *, calls: int) -> Settle:
        if self.exhausted:
            raise OverBudgetError("The cap is reached.")
        reservation = Reservation(usd, calls)
        self.reservations.append(reservation)

        async def settle(usage: Usage) -> None:
            assert reservation.settled is None, "settled twice"
            reservation.settled = usage

        return settle

    @property
    def only(self) -> Reservation:
        (reservation,) = self.reservations
        return reservation


def insight_prompt(keys: str = "a", text: str = MEMORY_TEXT, max_output_tokens: int = 500) -> Prompt:
    """An item for each letter of `keys`."""
    memories = [
        {"id": "1a2b3c4d", "project": "shop", "date": "2026-03-01", "text": text},
        {"id": "5e6f7a8b", "project": "blog", "date": "2026-04-02", "text": "Connections leaked in a retry"},
    ]
    items = [{"key": key, "memories": memories} for key in keys]
    return Prompt("insight", "Say what these have in common.", items, max_output_tokens)
