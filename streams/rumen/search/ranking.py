"""One ranking, by meaning and by keywords, for relate and search."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class Candidate:
    id: UUID
    similarity: float | None
    keyword: float


@dataclass(frozen=True)
class Ranked:
    id: UUID
    similarity: float | None
    keyword: float
    score: float


def rank(candidates: Iterable[Candidate]) -> list[Ranked]:
    ranked = [
        Ranked(
            c.id,
            c.similarity,
            c.keyword,
            c.keyword if c.similarity is None else (c.similarity + c.keyword) / 2,
        )
        for c in candidates
    ]
    return sorted(ranked, key=lambda hit: (-hit.score, hit.id))
