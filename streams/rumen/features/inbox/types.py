"""Proposals as plain data, shared by the rules and the queries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID


@dataclass(frozen=True)
class Proposal:
    id: UUID
    hash: str
    text_hash: str
    state: Literal["open", "excluded", "early", "promoted", "rejected"]
    source_agent: str
    project_hint: str | None
    text: str | None
    """None if it is too large to be worth reading."""
    text_length: int
    metadata: str
    """As JSON."""
    verdict: Mapping[str, Any] | None = None
    embedded: bool = False
    """The embedder has been asked. It may have given no vector."""
    vector: str | None = None


@dataclass(frozen=True)
class Twin:
    id: UUID
    similarity: float
