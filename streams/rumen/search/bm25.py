"""BM25 as two sparse vectors, whose inner product is the score.

Document weights are stored, so a change to them needs a new `RULES_VERSION` in `text/terms.py`.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from rumen.search.types import TERM_SPACE
from rumen.text.sentences import title_of
from rumen.text.stems import stems
from rumen.text.terms import is_weak, terms

MOST_TERMS = 16_000
"""The most entries that a sparsevec may have."""

_K1 = 2.0
_B = 0.75
_PIVOT_TERMS = 60
"""Stands in for the mean length, which would move with the store: about a paragraph."""
_WEAK_WEIGHT = 0.25
_UNSEEN_DOCUMENTS = 1_000
"""Added to the store's size. Without it, what the only two memories share would count as common."""


def document_weights(text: str) -> dict[int, float]:
    """Each term's number, from 1 to `TERM_SPACE`, with its saturated, length-normalised frequency.

    A title counts twice.
    """
    return saturated(Counter(terms(text)), terms(title_of(text)))


def stem_weights(text: str) -> dict[int, float]:
    """The same for the stems of a text that is not English, which it holds beside its terms."""
    found = Counter(stems(text))
    # Stems repeat the text's words, and do not make it longer.
    return _weights(found, len(terms(text))) if found else {}


def saturated(counts: Counter[str], stressed: Iterable[str]) -> dict[int, float]:
    """The `stressed` terms count once more, without making the text longer."""
    length = counts.total()
    counts.update(stressed)
    return _weights(counts, length)


def _weights(counts: Counter[str], length: int) -> dict[int, float]:
    damping = _K1 * (1 - _B + _B * length / _PIVOT_TERMS)
    weights = {}
    for term, count in counts.most_common(MOST_TERMS):
        number, worth = _number_and_worth(term)
        weights[number] = worth * count * (_K1 + 1) / (count + damping)
    return weights


@lru_cache(maxsize=20_000)
def _number_and_worth(term: str) -> tuple[int, float]:
    return term_number(term), _WEAK_WEIGHT if is_weak(term) else 1


def query_weights(weights: Mapping[int, float], frequencies: Mapping[int, int], documents: int) -> dict[int, float]:
    """Turns a text's document weights into a query that scores 1 against that text.

    `frequencies` says how many of the index's `documents` hold each term. Rarity counts twice, for the query
    and for the document as in a tf-idf cosine, so that a shared template cannot outweigh a shared subject.
    """
    unscaled = {term: weight * _rarity(frequencies.get(term, 0), documents) ** 2 for term, weight in weights.items()}
    own_score = sum(unscaled[term] * weight for term, weight in weights.items())
    return {term: weight / own_score for term, weight in unscaled.items()}


def _rarity(frequency: int, documents: int) -> float:
    # The two counts may be read at different moments, so neither is trusted to bound the other.
    return math.log((max(documents, frequency) + _UNSEEN_DOCUMENTS) / max(frequency, 1))


@lru_cache(maxsize=20_000)
def term_number(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest()) % TERM_SPACE + 1
