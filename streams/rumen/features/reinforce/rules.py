"""How much a memory's use lifts it in the store's search. No earlier boost enters, so a replay gives the same."""

import math
from dataclasses import dataclass

from rumen.settings import Settings

# Less than this changes no ranking, and would take months more to decay.
_LEAST_LIFT = 0.005


@dataclass(frozen=True)
class Use:
    recalls: int
    """Of all time."""
    surfaced: int
    """Within the window, cited or not."""
    cited: int
    idle_days: float
    """Since the last recall; infinite if there was none."""


def boost_for(use: Use, settings: Settings) -> float:
    weighted = (
        settings.reinforce_cited_weight * use.cited
        + settings.reinforce_surfaced_weight * max(0, use.surfaced - use.cited)
        + settings.reinforce_alltime_weight * max(0, use.recalls - use.surfaced)
    )
    earned = 1 - math.exp(-weighted / settings.reinforce_usage_scale)
    left = math.exp2(-max(0, use.idle_days) / settings.reinforce_halflife_days)
    lift = (settings.reinforce_max_boost - 1) * earned * left
    return round(1 + lift, 3) if lift >= _LEAST_LIFT else 1.0
