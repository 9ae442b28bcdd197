"""Puts any embedder's cosines on the default embedder's scale, which every threshold was tuned on.

Embedders agree that equal texts score 1, and differ in how far below that unrelated texts lie: 0.95 for one, 0.2 for
another. So each cosine's distance from 1 is stretched by one factor. That changes no order, and suits a mean too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rumen.models.vectors import Vector

Cosines = TypeVar("Cosines", float, "NDArray[np.float32]")

PROBES = (
    "The nightly export now writes one file for each customer.",
    "Water the lemon tree twice a week in summer.",
    "Maria prefers an aisle seat on long flights.",
    "The lease for the warehouse ends in March.",
    "A null pointer crashed the parser on empty input.",
    "The choir rehearses on Thursdays in the old chapel.",
    "Sourdough needs eighteen hours in the cold room.",
    "We chose a serif typeface for the annual report.",
    "The dentist moved the appointment to half past nine.",
    "Rotate the signing certificate before it expires.",
    "The goalkeeper was injured in the second half.",
    "Interest rates rose by a quarter of a point.",
)
"""Unrelated to each other, and no user's text. They give the scale of a store that is too small to be measured."""

SAMPLE_SIZES = (32, 128, 512)
"""A store is measured when it has so many vectors, and not in between."""

# The default embedder's median cosine among the probes, and its lowest tenth's in a store.
_AMONG_PROBES = 0.05
_LOW_IN_STORE = 0.0
# A low quantile, since a store is full of texts that are somewhat related.
_LOW = 0.1
# A store that is all about one thing must not pass for an embedder with a narrow range.
_MOST_CORRECTION = 1.25
_LEAST_DISTANCE = 0.01


@dataclass(frozen=True)
class Scale:
    stretch: float = 1.0

    def of(self, cosine: Cosines) -> Cosines:
        return cosine if self.stretch == 1 else 1 - (1 - cosine) * self.stretch

    def maybe(self, cosine: float | None) -> float | None:
        return None if cosine is None else self.of(float(cosine))

    def back(self, scaled: float) -> float:
        """The embedder's own cosine that comes to this."""
        return scaled if self.stretch == 1 else 1 - (1 - scaled) / self.stretch


UNSCALED = Scale()


def stretch_among_probes(vectors: Sequence["Vector"]) -> float:
    return round((1 - _AMONG_PROBES) / _distance(vectors, 0.5), 2)


def stretch_in_store(sample: Sequence["Vector"], probed: float) -> float:
    measured = (1 - _LOW_IN_STORE) / _distance(sample, _LOW)
    return round(min(max(measured, probed / _MOST_CORRECTION), probed * _MOST_CORRECTION), 2)


def _distance(vectors: Sequence["Vector"], quantile: float) -> float:
    import numpy as np

    cosines = np.einsum("id,jd->ij", np.array(vectors), np.array(vectors))
    return max(_LEAST_DISTANCE, 1 - float(np.quantile(cosines[~np.eye(len(vectors), dtype=bool)], quantile)))
