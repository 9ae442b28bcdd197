"""The memories before and after an indexed document that are most like it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from rumen.db.connection import Connection
from rumen.search import neighbours
from rumen.search.hybrid import Keywords, ranked, weigh
from rumen.search.neighbours import IndexedQuery, Neighbour, NeighbourScope, Place, Query
from rumen.search.ranking import Ranked
from rumen.search.types import Match
from rumen.settings import EmbedderName
from rumen.source import sessions

_PER_ARM = 20
_PER_ARM_FORWARD = 20
_POSTINGS = 400
_EXACT_BELOW = 200
_EXACT_BELOW_FORWARD = 80


@dataclass(frozen=True)
class Finding:
    signal: IndexedQuery
    keywords: Keywords
    hits: Sequence[Ranked]
    """Best first."""
    neighbours: Mapping[UUID, Neighbour]
    """Each hit as it was when it was scored."""
    summaries: Sequence[UUID] = ()
    """For a session, the memories that hold its summary."""

    @property
    def citable(self) -> list[Ranked]:
        """Routine is found, but connects nothing."""
        return [] if self.signal.routine else [hit for hit in self.hits if self.neighbours[hit.id].citable]

    @property
    def matches(self) -> list[Match]:
        return [Match(hit.id, self.neighbours[hit.id].project, hit.score) for hit in self.citable]

    def with_more(self, found: Sequence[Neighbour]) -> "Finding":
        if not found:
            return self
        together = {**self.neighbours, **{each.id: each for each in found}}
        return replace(self, hits=ranked(list(together.values())), neighbours=together)


async def earlier(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> list[Finding]:
    """Oldest signal first. An id that is not in the index has no finding."""
    signals = await neighbours.probes(conn, embedder, ids)
    if not signals:
        return []
    keywords = await _weigh(conn, signals)
    queries = [_query(signal, words, before=signal.place) for signal, words in zip(signals, keywords, strict=True)]
    # A session's own memories are left out before the best are taken, so it needs a search to itself.
    own = await sessions.own_memories(conn, ids)
    searches: dict[frozenset[UUID], dict[UUID, Query]] = {}
    for signal, query in zip(signals, queries, strict=True):
        searches.setdefault(frozenset(own.get(signal.id, ())), {})[signal.id] = query
    found: dict[UUID, list[Neighbour]] = {}
    for left_out, asked in searches.items():
        scope = NeighbourScope(["memory"], _PER_ARM, _EXACT_BELOW, without=left_out)
        found.update(zip(asked, await neighbours.find(conn, embedder, list(asked.values()), scope), strict=True))
    return [
        Finding(
            signal,
            words,
            ranked(found[signal.id]),
            {each.id: each for each in found[signal.id]},
            [key for key, is_summary in own.get(signal.id, {}).items() if is_summary and signal.kind == sessions.KIND],
        )
        for signal, words in zip(signals, keywords, strict=True)
    ]


async def later(conn: Connection, embedder: EmbedderName, findings: Sequence[Finding]) -> dict[UUID, list[Neighbour]]:
    """For each memory, later memories and sessions outside this batch; none if the batch came in order."""
    batch = [finding.signal.id for finding in findings]
    memories = [each for each in findings if each.signal.kind != sessions.KIND and not each.signal.routine]
    oldest = {each.signal.space: each.signal.place for each in reversed(memories)}
    if not memories or not (overtaken := await neighbours.maybe_overtaken(conn, oldest, batch)):
        return {}
    signals = {each.signal.id: each for each in memories if each.signal.space in overtaken}
    queries = [_query(each.signal, each.keywords, after=each.signal.place) for each in signals.values()]
    # Only a close one matters. To find a few distant ones, each old memory of an import would walk the whole graph.
    scope = NeighbourScope(
        ["memory", sessions.KIND], _PER_ARM_FORWARD, _EXACT_BELOW_FORWARD, without=batch, thorough=False
    )
    return dict(zip(signals, await neighbours.find(conn, embedder, queries, scope), strict=True))


async def around(conn: Connection, embedder: EmbedderName, ids: Collection[UUID]) -> set[UUID]:
    """The memories that are near any of these, earlier or later."""
    signals = await neighbours.probes(conn, embedder, ids)
    queries = list(map(_query, signals, await _weigh(conn, signals)))
    found = await neighbours.find(
        conn, embedder, queries, NeighbourScope(["memory"], _PER_ARM, _EXACT_BELOW, without=ids)
    )
    return {each.id for near in found for each in near}


async def _weigh(conn: Connection, signals: Sequence[IndexedQuery]) -> list[Keywords]:
    return await weigh(conn, [(each.space, each.weights) for each in signals], postings=_POSTINGS, indexed=True)


def _query(signal: IndexedQuery, words: Keywords, before: Place | None = None, after: Place | None = None) -> Query:
    return Query(signal.space, words.weights, words.entry_terms, signal.vector, signal.project, before, after)
