"""BM25 as two sparse vectors, whose inner product is the score."""

import math
import zlib
from collections import Counter
from collections.abc import Mapping

from rumen.text.terms import terms

TERM_SPACE = 1_000_000_000


def document_weights(text: str) -> dict[int, float]:
    counts = Counter(zlib.crc32(term.encode()) % TERM_SPACE + 1 for term in terms(text))
    damping = 1.2 * (0.25 + 0.75 * counts.total() / 60)
    return {term: count * 2.2 / (count + damping) for term, count in counts.most_common(16_000)}


def query_weights(
    weights: Mapping[int, float], frequencies: Mapping[int, int], documents: int
) -> dict[int, float]:
    raw = {t: w * math.log((documents + 200) / max(1, frequencies.get(t, 1))) for t, w in weights.items()}
    own_score = sum(raw[term] * weight for term, weight in weights.items())
    return {term: weight / own_score for term, weight in raw.items()}
