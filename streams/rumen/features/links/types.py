"""A link as plain data, which rules can import without reaching the database."""

from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class Link:
    low: UUID
    high: UUID
    weight: float
    opposed: bool = False
