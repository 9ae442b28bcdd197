"""A new question as plain data, shared by the rules and the queries."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

Kind = Literal["disagreement", "recurring", "open"]


@dataclass(frozen=True)
class Asking:
    id: UUID
    kind: Kind
    question: str
    context: str
    space: str
    projects: list[str]
    sources: list[UUID]
