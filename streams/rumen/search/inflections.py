"""Lets a query's words match their other forms, in whichever languages the space holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from rumen.db.connection import Connection
from rumen.search import documents
from rumen.search.bm25 import term_number
from rumen.search.queries import Retrieved
from rumen.search.types import HAS_STEMS, Statistics, Weights
from rumen.text.stems import possible_stems


@dataclass(frozen=True)
class Inflections:
    statistics: Statistics
    """Of the query's terms and stems. A term that no text spells that way is as common as its stem."""
    terms: Mapping[int, int]
    """For each stem that the space holds, the query's term that it stands for."""

    def widened(self, weights: Weights) -> Weights:
        return {stem: weights[term] for stem, term in self.terms.items() if term in weights} | dict(weights)

    def in_commonest_forms(self, weights: Weights) -> Weights:
        """One number for each word: its own, or its stem's if that leads to as many texts."""
        counts = self.statistics.counts
        stems = {term: stem for stem, term in self.terms.items() if counts[stem] >= counts.get(term, 0)}
        return {stems.get(term, term): weight for term, weight in weights.items()}

    def as_asked(self, candidate: Retrieved, widened: Weights) -> Retrieved:
        """As if it held the query's own terms. A word that matches in several ways counts once."""
        if self.terms.keys().isdisjoint(candidate.held):
            return candidate
        held = sorted({self.terms.get(term, term) for term in candidate.held})
        once = sum(widened[term] for term in held) / sum(widened[term] for term in candidate.held)
        return candidate._replace(held=held, keyword=candidate.keyword * once)


async def look_up(conn: Connection, space: str, query: str, counted: Weights) -> Inflections:
    known = (await documents.statistics(conn, [(space, [*counted, HAS_STEMS])]))[space]
    if not known.counts.get(HAS_STEMS):
        return Inflections(known, {})
    possible = {term_number(stem): term_number(term) for term, each in possible_stems(query).items() for stem in each}
    counts = (await documents.statistics(conn, [(space, possible)]))[space].counts
    held = {stem: possible[stem] for stem in sorted(possible, key=lambda stem: counts.get(stem, 0)) if counts.get(stem)}
    unseen = {term: counts[stem] for stem, term in held.items() if not known.counts.get(term)}
    return Inflections(Statistics(counts | known.counts | unseen, known.shared, known.documents), held)
