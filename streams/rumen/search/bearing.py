"""Which texts clearly bear on a prompt. Nobody asked for them, so the bar is far higher than a search's."""

from collections.abc import Sequence
from heapq import nlargest
from uuid import UUID

from rumen.search.queries import Retrieved
from rumen.search.relevance import Asked, chance_cosine

# A long prompt shares some words with any text, so only its most telling ones count.
_TELLING_TERMS = 10
_LEAST_SHARED, _MOST_SHARED = 2, 5
_PER_SHARED_TERM = 0.05
_ABOVE_CHANCE = 0.22
# A small store's texts are no better, only fewer.
_LEAST_DOCUMENTS = 1_000
_LEAST_SHARED_WITHOUT_VECTOR = 4
_LEAST_SHARE_WITHOUT_VECTOR = 0.5


def clearly_bearing(asked: Asked, found: Sequence[Retrieved]) -> list[UUID]:
    """Best first. A share of the prompt's words proves little, since "run the tests" is wholly in many texts."""
    telling = set(nlargest(_TELLING_TERMS, asked.weights, asked.weights.__getitem__))
    bar, scores = chance_cosine(max(asked.documents, _LEAST_DOCUMENTS)) + _ABOVE_CHANCE, {}
    for each in found:
        shared = min(len(telling.intersection(each.held)), _MOST_SHARED)
        if each.cosine is None:
            if shared >= _LEAST_SHARED_WITHOUT_VECTOR and asked.share(each.held) >= _LEAST_SHARE_WITHOUT_VECTOR:
                scores[each.id] = bar
        elif shared >= _LEAST_SHARED and (score := each.cosine + _PER_SHARED_TERM * shared) >= bar:
            scores[each.id] = score
    return [UUID(key) for key in sorted(scores, key=lambda key: (-scores[key], key))]
