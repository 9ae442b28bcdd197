"""Which texts clearly bear on a prompt. Nobody asked for them, so the bar is far higher than a search's."""

import math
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
# Among ten times as many texts, one is likelier to share both a subject and a few words by chance.
_PER_TENFOLD = 0.07
_LEAST_SHARED_WITHOUT_VECTOR = 4
_LEAST_SHARE_WITHOUT_VECTOR = 0.5


def clearly_bearing(asked: Asked, found: Sequence[Retrieved]) -> list[UUID]:
    """Best first. A share of the prompt's words proves little, since "run the tests" is wholly in many texts."""
    telling = set(nlargest(_TELLING_TERMS, asked.weights, asked.weights.__getitem__))
    documents, scores = max(asked.documents, _LEAST_DOCUMENTS), {}
    bar = chance_cosine(documents) + _ABOVE_CHANCE + _PER_TENFOLD * math.log10(documents / _LEAST_DOCUMENTS)
    for each in found:
        shared = min(len(telling.intersection(each.held)), _MOST_SHARED)
        if each.cosine is None:
            if shared >= _LEAST_SHARED_WITHOUT_VECTOR and asked.share(each.held) >= _LEAST_SHARE_WITHOUT_VECTOR:
                scores[each.id] = bar
        elif shared >= _LEAST_SHARED and (score := each.cosine + _PER_SHARED_TERM * shared) >= bar:
            scores[each.id] = score
    return [UUID(key) for key in sorted(scores, key=lambda key: (-scores[key], key))]
