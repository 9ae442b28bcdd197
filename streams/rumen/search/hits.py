"""What a search returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from rumen.source.keys import Key


@dataclass(frozen=True)
class AttachedFact:
    id: UUID
    text: str
    t_valid: datetime
    t_invalid: datetime | None


@dataclass(frozen=True)
class Hit:
    id: UUID
    kind: str
    """memory, summary, insight, doctrine, turn, fact, entity or note."""
    tier: int
    """1: a known name. 2: the index and the graph. 3: a vault."""
    text: str
    score: float
    """From 0 to 1."""
    sources: list[UUID]
    project: str
    """`global` for a text that is drawn from several projects."""
    created_at: datetime
    message_id: str | None = None
    """The caller's own id for a turn, or for the first turn that a fact cites."""
    t_valid: datetime | None = None
    """When a fact became true."""
    t_invalid: datetime | None = None
    """When a fact was replaced."""
    outdated: bool = False
    """What this turn or memory says on the subject is known to have changed since."""
    path: str | None = None
    """A note's file, within its vault."""
    projects: list[str] = field(default_factory=list)
    """Every project that the text is drawn from."""
    source_keys: list[Key | None] = field(default_factory=list)
    """The owner's key for each source, or None for one that is no row of theirs. Empty unless the store is mapped."""
    facts: list[AttachedFact] = field(default_factory=list)
    """The valid facts that this turn or memory gave, those that match best first."""
    truncated: bool = False
    """The text is only the passage that matched. `GET /memory/sources` gives all of it."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """What the caller stored with a memory, redacted."""


@dataclass(frozen=True)
class Results:
    results: list[Hit]
    near_projects: list[str] = field(default_factory=list)
    """If the project asked for is unknown, those whose names are close to it."""
    notice: str | None = None
    """Says that the project is unknown, or that only keywords were searched for want of a key."""
