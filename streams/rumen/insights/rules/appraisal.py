"""What kind of insight a pattern gives, and how much it deserves attention."""

import math
from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean

from rumen.insights.types import Kind, Pattern

_ONE_EVENT = timedelta(days=3)
_LEAST_CONFIDENCE = 0.15
_BROAD_PROJECTS = 5


def kind_of(pattern: Pattern, titles: Sequence[str], *, contradicts: bool) -> Kind:
    """`titles` are the first lines of some members. A commit and its merge have the same one, however far apart."""
    if contradicts:
        return "change"
    is_one_event = pattern.dates[-1] - pattern.dates[0] <= _ONE_EVENT or len(set(titles)) == 1 < len(titles)
    return "duplicate" if len(set(pattern.projects)) == 1 and is_one_event else "lesson"


def confidence(strengths: Sequence[float], projects: int, kind: Kind) -> float:
    """From 0.15 to 1. How well the members fit sets the limit, and the evidence how much of it counts."""
    repeated = 1 - 1 / max(len(strengths) - 1, 1)
    if projects > 1 or kind == "change":
        evidence = 0.8 + 0.15 * repeated + 0.05 * min(math.log(max(projects - 1, 1), _BROAD_PROJECTS - 1), 1)
    else:
        evidence = (0.35 if kind == "lesson" else 0.25) + 0.05 * repeated
    return round(max(fmean(strengths or [0]) * evidence, _LEAST_CONFIDENCE), 3)
