"""Writes an insight without a model, by quoting its sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID


@dataclass(frozen=True)
class Quoted:
    id: UUID
    project: str
    created_at: datetime
    text: str


def extractive_text(
    shown: Sequence[Quoted], *, total: int, projects: Sequence[str], first: datetime, last: datetime
) -> str:
    lead = f"Came up {total} times in {', '.join(projects)}, {first:%Y-%m-%d} to {last:%Y-%m-%d}."
    quotes = (f"“{excerpt(s.text, 200).replace('[#', '(#')}” [#{s.id.hex[:8]}]" for s in shown)
    return " ".join([lead.replace("[#", "(#"), *quotes])


def excerpt(text: str, limit: int) -> str:
    return " ".join(text.split())[:limit]
