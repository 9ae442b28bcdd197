"""Links and a cluster's members as plain data, shared by the rules and the queries."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

LEAST_MEMBERS = 3


@dataclass(frozen=True)
class Member:
    id: UUID
    hash: str
    space: str
    project: str
    created_at: datetime
    source_type: str
    text: str
    """Only its opening."""
    vector: bytes | None
    weights: bytes | None
    """Both in pgvector's binary form. Only an index with no embedder gives the weights."""


@dataclass(frozen=True)
class Link:
    low: UUID
    high: UUID
    weight: float
    opposed: bool = False
