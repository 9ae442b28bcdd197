"""Decides which connections deserve a person's attention."""

from collections.abc import Sequence
from dataclasses import dataclass

from rumen.search.ranking import Ranked
from rumen.settings import EmbedderName


@dataclass(frozen=True)
class Thresholds:
    floor: float
    lead: float


THRESHOLDS: dict[EmbedderName, Thresholds] = {
    "local": Thresholds(0.35, 0.2),
    "openai": Thresholds(0.35, 0.2),
    "none": Thresholds(0.25, 0.2),
}


def worth_telling(ranked: Sequence[Ranked], thresholds: Thresholds) -> list[Ranked]:
    background = ranked[5].score if len(ranked) > 5 else 0
    return [
        hit
        for hit in ranked[:3]
        if hit.score >= min(0.7, max(thresholds.floor, background + thresholds.lead))
    ]


def might_connect(similarity: float | None, keyword: float, thresholds: Thresholds) -> bool:
    return max(similarity or 0, keyword) >= thresholds.floor


def strength(hit: Ranked) -> float:
    return min(1.0, max(0.0, hit.score))


def confidence(similarities: Sequence[float], projects: int, days: float) -> float:
    mean = sum(similarities) / max(1, len(similarities))
    return max(0.15, min(1.0, 0.55 * mean + 0.3 * (projects > 1) + 0.15 * min(1, days / 14)))
