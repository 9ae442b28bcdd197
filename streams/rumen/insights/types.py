"""Patterns as plain data, which rules can import without reaching the database."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

Method = Literal["model", "extractive"]
Kind = Literal["lesson", "duplicate", "change"]


@dataclass(frozen=True)
class Membership:
    id: UUID
    pattern_id: UUID
    strength: float
    dismissed: bool
    seen: bool
    by_person: bool = False
    """The insight was itself dismissed, and is not merely like one that was."""


@dataclass(frozen=True)
class Pattern:
    id: UUID
    signal_id: UUID
    method: Method | None
    kind: Kind
    dismissed: bool
    shown: list[UUID]
    written_for: int
    # One entry per member, oldest first.
    members: list[UUID]
    kinds: list[str]
    projects: list[str]
    dates: list[datetime]
    strengths: list[float]

    @property
    def memories(self) -> list[UUID]:
        """The members that can be cited, which sessions cannot."""
        return [member for member, kind in zip(self.members, self.kinds, strict=True) if kind == "memory"]
