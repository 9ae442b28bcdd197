"""Finds a query's matches in one part of the index, looking as hard as that part's size allows."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from rumen.db.connection import Connection
from rumen.search import exact, inflections, queries
from rumen.search.bm25 import document_weights, query_weights
from rumen.search.hybrid import entry_pairs, entry_terms
from rumen.search.inflections import Inflections
from rumen.search.queries import QueryPlan, Retrieved, Scope
from rumen.search.relevance import Asked, SearchMatch, matches
from rumen.settings import EmbedderName
from rumen.text.periods import Period

SPARE_MATCHES = 10
"""Beyond the limit, for those that a boost lifts and in place of those whose sources have gone."""

_PER_ARM = 30
_POSTINGS = 2_000
_PAIRED_POSTINGS = 1_000
_MOST_POSTINGS = 20_000
_MOST_TERMS = 64
# Below these sizes every vector in scope is scored. A filter makes the graph walk slower and less sure.
_EXACT_BELOW = 3_000
_EXACT_BELOW_FILTERED = 12_000
# A walk of the graph has to be broader in a larger one to find as many of the nearest.
_LEAST_BREADTH, _MOST_BREADTH, _BREADTH_PER_ROOT_OF_SIZE = 100, 1_000, 0.3


@dataclass(frozen=True)
class SearchRequest:
    text: str
    """Redacted."""
    space: str
    projects: list[str] | None
    as_of: datetime | None
    since: datetime | None
    until: datetime | None
    limit: int
    period: Period | None
    """The one that the text names."""
    is_personal: bool
    """The asker speaks of their own affairs."""

    def scope(self, kinds: list[str]) -> Scope:
        return Scope(kinds, self.projects, self.as_of, self.since, self.until)

    def covers(self, at: datetime) -> bool:
        return (self.since or at) <= at <= (self.as_of or at) and not (self.until and at >= self.until)


@dataclass(frozen=True)
class Meaning:
    embedder: EmbedderName
    vector: str | None
    """None searches by keywords alone."""


@dataclass(frozen=True)
class Prepared:
    """All of a search that needs no vector, and so can be done while the query is embedded."""

    asked: Asked
    scope: Scope
    plan: QueryPlan
    forms: Inflections


async def find(conn: Connection, prepared: Prepared, meaning: Meaning, most: int) -> list[SearchMatch]:
    return matches(prepared.asked, await retrieve(conn, prepared, meaning), most)


async def retrieve(conn: Connection, prepared: Prepared, meaning: Meaning) -> list[Retrieved]:
    await queries.prefer_indexes(conn, _breadth(prepared.forms.statistics.documents))
    in_pieces = meaning.embedder == "local" and meaning.vector is not None and prepared.scope.kinds != ["note"]
    plan = replace(prepared.plan, vector=meaning.vector, in_pieces=in_pieces)
    found = await queries.candidates(conn, meaning.embedder, prepared.scope, plan)
    return [prepared.forms.as_asked(each, plan.weights) for each in found]


def _breadth(documents: int) -> int:
    return min(max(int(_BREADTH_PER_ROOT_OF_SIZE * math.sqrt(documents)), _LEAST_BREADTH), _MOST_BREADTH)


async def prepare(conn: Connection, request: SearchRequest, scope: Scope, *, is_small: bool) -> Prepared:
    counted = document_weights(request.text)
    forms = await inflections.look_up(conn, request.space, request.text, counted)
    frequencies, total = forms.statistics.counts, forms.statistics.documents
    weights = dict(sorted(query_weights(counted, frequencies, total).items(), key=lambda term: -term[1])[:_MOST_TERMS])
    widened = forms.widened(weights)
    await queries.prefer_indexes(conn, _breadth(total))
    filtered = bool(scope.projects or scope.as_of or scope.since or scope.until or len(scope.kinds) == 1)
    most = _EXACT_BELOW_FILTERED if filtered else _EXACT_BELOW
    reach = await queries.reach(conn, scope, most) if filtered and total >= _EXACT_BELOW else total
    is_exact = reach < most or is_small
    # Only the postings in scope cost anything. Derived documents are not counted, so any term may lead to one.
    postings = _POSTINGS * total // max(reach, 1) if is_exact else _POSTINGS
    entries = entry_terms(widened, frequencies, postings) + [term for term in weights if not frequencies.get(term)]
    pairs = entry_pairs(forms.in_commonest_forms(weights), forms.statistics, entries, _PAIRED_POSTINGS)
    per_arm = max(_PER_ARM, request.limit * 2)
    things, named = await exact.holders(conn, request.text, scope, per_arm)
    plan = QueryPlan(widened, is_exact, per_arm, most, request.period)
    plan = replace(plan, also=[*things, *await queries.by_keywords(conn, scope, plan, entries, pairs, _MOST_POSTINGS)])
    asked = Asked(
        request.text,
        weights,
        reach if is_exact else total,
        request.period,
        things,
        named,
        request.projects,
        request.is_personal,
    )
    return Prepared(asked, scope, plan, forms)
