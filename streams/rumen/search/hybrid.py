"""Hybrid retrieval: candidates by vector and by keywords, in one ranking."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from rumen.db.connection import Connection
from rumen.search import documents
from rumen.search.bm25 import query_weights
from rumen.search.neighbours import Neighbour
from rumen.search.ranking import Ranked, rank
from rumen.search.types import Statistics, Weights

_MOST_ENTRY_TERMS = 24
_MOST_PAIRED = 5


@dataclass(frozen=True)
class Keywords:
    weights: Weights
    entry_terms: Sequence[int]
    documents: int
    """The size of the space that it was weighed against."""


async def weigh(
    conn: Connection, texts: Sequence[tuple[str, Weights]], *, postings: int, indexed: bool = False
) -> list[Keywords]:
    """Turns each text's space and term weights into a query, whose entry terms lead to about `postings` documents."""

    def keywords(counted: Weights, space: Statistics) -> Keywords:
        weights = query_weights(counted, space.counts, space.documents)
        # A term of an indexed text that only that text holds leads nowhere.
        others = {term: space.counts.get(term, 0) - indexed for term in weights}
        return Keywords(weights, entry_terms(weights, others, postings), space.documents)

    statistics = await documents.statistics(conn, texts)
    return [keywords(counted, statistics[space]) for space, counted in texts]


def entry_terms(weights: Weights, frequencies: Mapping[int, int], postings: int) -> list[int]:
    """The most telling terms that fit the budget. The best one is taken whatever it costs."""
    chosen: list[int] = []
    for term in sorted(weights, key=weights.__getitem__, reverse=True):
        frequency = frequencies.get(term, 0)
        if frequency > 0 and (frequency <= postings or not chosen):
            chosen.append(term)
            postings -= frequency
            if len(chosen) == _MOST_ENTRY_TERMS:
                break
    return chosen


def entry_pairs(
    weights: Weights, statistics: Statistics, entries: Collection[int], postings: int
) -> list[tuple[int, int]]:
    """Of the terms that are too common to enter by, the most telling pairs that are expected to fit the budget."""
    common = sorted((term for term in weights if term not in entries), key=weights.__getitem__, reverse=True)
    chosen, left = [], float(postings)
    for one, other in sorted(
        combinations(common[:_MOST_PAIRED], 2), key=lambda pair: -sum(map(weights.__getitem__, pair))
    ):
        expected = statistics.counts.get(one, 0) * statistics.counts.get(other, 0) / max(statistics.documents, 1)
        if 0 < expected <= left:
            chosen.append((one, other))
            left -= expected
    return chosen


def ranked(found: Sequence[Neighbour]) -> list[Ranked]:
    return rank((each.id, each.cosine, each.keyword) for each in found)
