"""What every embedder returns."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


def unit_length(vector: Vector) -> Vector | None:
    """None for a vector with no direction."""
    length = np.linalg.norm(vector)
    return vector / length if 0 < length < np.inf else None
