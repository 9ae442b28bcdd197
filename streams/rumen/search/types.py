"""The index's plain data, which rules can import without reaching the database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

TERM_SPACE = 1_000_000_000
"""The most dimensions that a sparsevec may have."""
HAS_STEMS = TERM_SPACE
"""A term with no weight. Its count tells a query whether the space has any text that is not English."""
Weights = Mapping[int, float]


@dataclass(frozen=True)
class Document:
    id: UUID
    kind: str
    hash: str
    project: str
    created_at: datetime
    text: str
    category: str | None = None
    source_type: str | None = None
    session: str | None = None
    space: str = field(kw_only=True)

    @property
    def is_session(self) -> bool:
        return self.kind == "session"


@dataclass(frozen=True)
class Entry:
    """A document, ready to be indexed."""

    document: Document
    copy_key: UUID
    weights: Weights
    shapes: frozenset[int] = frozenset()
    """Of a memory's lines. They are counted and found as terms are, but weigh nothing."""
    routine: bool = False
    has_stems: bool = False

    @property
    def terms(self) -> set[int]:
        return self.weights.keys() | self.shapes | ({HAS_STEMS} if self.has_stems else set())


@dataclass(frozen=True)
class Statistics:
    """Of one space."""

    counts: dict[int, int]
    """How many documents hold each term."""
    shared: set[int]
    """The terms that more than one project has used."""
    documents: int


class Match(NamedTuple):
    """A memory that a signal could share an insight with."""

    id: UUID
    project: str
    score: float
