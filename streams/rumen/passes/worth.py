"""Decides which connections deserve a person's attention. `docs/relating.md` gives the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from uuid import UUID

from rumen.search.ranking import Ranked, hybrid_score
from rumen.settings import EmbedderName

_MOST_TOLD = 3
_BACKGROUND_PLACE = 8
"""The hit in this place shows what merely being on the same subject scores."""
_LEAST_CONFIDENCE = 0.15
_LASTING_DAYS = 14


@dataclass(frozen=True)
class Thresholds:
    """Each is on the scale of `Ranked.score`."""

    floor: float
    """Below this two memories are unrelated, however empty the store."""
    lead: float
    """How far above the background a hit must stand."""
    certain: float
    """From here on two memories say the same thing, however crowded their subject."""


THRESHOLDS: dict[EmbedderName, Thresholds] = {
    "local": Thresholds(floor=0.4, lead=0.26, certain=0.8),
    # Reasoned, not measured. The original Rumen takes this model's cosine of 0.88 for a near-duplicate.
    "openai": Thresholds(floor=0.4, lead=0.26, certain=0.85),
    # Wording alone makes more chance leads, and cannot see past a shared template.
    "none": Thresholds(floor=0.4, lead=0.35, certain=0.85),
}


def worth_telling(
    ranked: Sequence[Ranked], thresholds: Thresholds, insight_of: Mapping[UUID, UUID] | None = None
) -> list[Ranked]:
    """The few hits that stand out from the rest, best first. None of them means: stay quiet.

    `insight_of` gives the insight of each hit that is in one. Without it, a lesson that keeps coming up soon
    looks like a crowded subject, and only its near-copies still connect.
    """
    needed = _background(ranked, insight_of or {}) + thresholds.lead
    needed = min(max(needed, thresholds.floor), thresholds.certain)
    return [hit for hit in ranked[:_MOST_TOLD] if hit.score >= needed]


def _background(ranked: Sequence[Ranked], insight_of: Mapping[UUID, UUID]) -> float:
    # The members of an insight take one place between them, or a pattern would drown its own next instance.
    places: set[UUID] = set()
    for hit in ranked:
        places.add(insight_of.get(hit.id, hit.id))
        if len(places) == _BACKGROUND_PLACE:
            return hit.score
    return 0.0


def might_connect(similarity: float | None, keyword: float, thresholds: Thresholds) -> bool:
    """False rules a pair out. The keyword score may be the one taken from the other memory's side."""
    # A short memory finds more of itself in a long one than the long one finds in it.
    return hybrid_score(similarity, 2 * keyword) >= thresholds.floor


def strength(hit: Ranked) -> float:
    """How closely a member matched, from 0 to 1, with or without a vector."""
    return hit.score


def confidence(similarities: Sequence[float], projects: int, days: float) -> float:
    """From 0.15 to 1. How closely the members match sets the limit, and the evidence how much of it counts.

    `similarities` holds the `strength` of each match behind the insight.
    """
    if not similarities:
        return _LEAST_CONFIDENCE
    repeated = 1 - 1 / len(similarities)
    lasting = min(max(days / _LASTING_DAYS, 0), 1)
    evidence = 0.5 + 0.2 * (projects > 1) + 0.2 * repeated + 0.1 * lasting
    closeness = min(fmean(similarities) / THRESHOLDS["local"].certain, 1)
    return round(max(closeness * evidence, _LEAST_CONFIDENCE), 3)
