"""One ranking, by meaning and by keywords, for relate and search."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

_KEYWORD_SHARE = 0.4


@dataclass(frozen=True)
class Ranked:
    id: UUID
    similarity: float | None
    """Cosine, or None when either side has no vector."""
    keyword: float
    """BM25, as a share of the query's score against its own text."""
    score: float
    """From 0 to 1, and independent of the other candidates, so that a threshold can be put on it."""


def rank(candidates: Iterable[tuple[UUID, float | None, float]]) -> list[Ranked]:
    """Takes ids with their two scores. Best first; ties go to the better keyword match, then to the smaller id."""
    ranked = (Ranked(key, cosine, keyword, hybrid_score(cosine, keyword)) for key, cosine, keyword in candidates)
    return sorted(ranked, key=lambda hit: (-hit.score, -hit.keyword, hit.id))


def hybrid_score(similarity: float | None, keyword: float) -> float:
    # A text that repeats the query's terms more than the query does scores above 1.
    keyword = _within_unit(keyword)
    # pgvector gives NaN as the cosine of a zero vector.
    if similarity is None or math.isnan(similarity):
        # Roughly the cosine that goes with so much shared wording: a text with no vector competes fairly.
        similarity = math.sqrt(keyword)
    return (1 - _KEYWORD_SHARE) * _within_unit(similarity) + _KEYWORD_SHARE * keyword


def _within_unit(value: float) -> float:
    # Three times as fast as min and max, and a search calls it 400 times.
    return 1.0 if value > 1 else value if value > 0 else 0.0
