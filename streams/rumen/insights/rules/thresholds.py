"""How close memories must be to belong together. `docs/architecture.md` gives the reasons."""

from dataclasses import dataclass, replace

from rumen.search.ranking import hybrid_score
from rumen.settings import EmbedderName

# In a store of this size the floor is halfway between its two ends.
_HALF_SETTLED = 40


@dataclass(frozen=True)
class Thresholds:
    floor: float
    """Below this no match stands out, however empty the store. It and the next three apply to `Ranked.score`."""
    settled_floor: float
    """What the floor rises to as the store grows, and chance matches become likely."""
    lead: float
    """How far above the runners-up a match must be to stand out."""
    certain: float
    """From here on two memories say the same thing, however crowded their subject."""
    lesson_lead: float = 0.095
    """How much more alike than usual two memories of different projects must be, on the scale of `similarities`."""

    def floor_at(self, documents: int) -> float:
        return self.floor + (self.settled_floor - self.floor) * documents / (documents + _HALF_SETTLED)


THRESHOLDS: dict[EmbedderName, Thresholds] = {
    # Every other embedder's cosines are put on this one's scale.
    "local": Thresholds(floor=0.4, settled_floor=0.55, lead=0.2, certain=0.8),
    # Wording alone makes more chance leads.
    "none": Thresholds(floor=0.4, settled_floor=0.45, lead=0.35, certain=0.85),
}


def thresholds_for(embedder: EmbedderName, lead: float | None) -> Thresholds:
    """One setting moves both leads, in proportion."""
    usual = THRESHOLDS.get(embedder, THRESHOLDS["local"])
    return usual if lead is None else replace(usual, lead=lead, lesson_lead=usual.lesson_lead * lead / usual.lead)


def might_stand_out(similarity: float | None, keyword: float, thresholds: Thresholds) -> bool:
    """False rules a pair out. The keyword score may be the one taken from the other memory's side."""
    # A short memory finds more of itself in a long one than the long one finds in it.
    return hybrid_score(similarity, 2 * keyword) >= thresholds.floor
