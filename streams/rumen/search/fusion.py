"""Joins what the index matched with what the graph knows, without letting the graph crowd it out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.search.graph_queries import Stated
from rumen.search.hits import Hit
from rumen.text.terms import is_weak, terms

_PLACES_PER_GRAPH_HIT = 5
_PER_STEP = 0.5
_AGREEMENT = 0.1
# Below `_PER_STEP`, so that what a walk reaches from a statement comes before it.
_OUTDATED = 0.4
# Missing a change is worse than showing one that was not asked about.
_CLOSE_CALL = 1.1
_NEARLY = 0.9


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)


def with_walk(matched: Mapping[UUID, float], depths: Mapping[UUID, int]) -> dict[UUID, float]:
    """Scores for what a walk reached: a share of the best match, and a little more if it matched too."""
    best = max(matched.values(), default=0)
    pairs = {key: (matched.get(key, 0), best * _PER_STEP**depth) for key, depth in depths.items()}
    return {key: min(1, max(pair) + _AGREEMENT * min(pair)) for key, pair in pairs.items()}


def demoted(hits: Iterable[Hit], outdated: Collection[UUID]) -> list[Hit]:
    return best_first(
        replace(hit, score=hit.score * _OUTDATED, outdated=True) if hit.id in outdated else hit for hit in hits
    )


def replacements(
    stated: Mapping[UUID, Sequence[Stated]], matched: Mapping[UUID, float], query: str
) -> dict[UUID, UUID | None]:
    """Each source that is outdated, with the one that said so.

    A source may give several facts. The one that matches the query best decides, or else all must be closed.
    """
    asked = {term for term in terms(query) if not is_weak(term)}

    def bearing(fact: Stated) -> tuple[float, int, bool]:
        return _match(fact, matched), len(asked.intersection(terms(fact.text))), not fact.closed

    changed = {source: max(facts, key=bearing) for source, facts in stated.items() if any(f.closed for f in facts)}
    return {source: best.closed_by for source, best in changed.items() if best.closed}


def most_asked_about(stated: Mapping[UUID, Sequence[Stated]], matched: Mapping[UUID, float]) -> UUID | None:
    """The source of the fact that matches best, if that fact is closed and is nearly the best match of all."""
    best = max((fact for facts in stated.values() for fact in facts), key=lambda f: _match(f, matched), default=None)
    return best.source if best and best.closed and _match(best, matched) >= _NEARLY * max(matched.values()) else None


def _match(fact: Stated, matched: Mapping[UUID, float]) -> float:
    return matched.get(fact.fact, 0) * (_CLOSE_CALL if fact.closed else 1)


def with_successors(
    listed: Sequence[Hit], replaced: Mapping[UUID, UUID | None], known: Mapping[UUID, Hit], limit: int
) -> list[Hit]:
    """An outdated hit hands its score to the latest word on its subject, and falls behind that."""
    hits = {hit.id: hit for hit in listed}
    for hit in listed:
        chain = [hit.id]
        while (successor := replaced.get(chain[-1])) and successor in known and successor not in chain:
            chain.append(successor)
        latest = hits.get(chain[-1]) or known[chain[-1]]
        if latest.id in hits or len(hits) < limit + _places_to_win(limit):
            hits[latest.id] = replace(latest, score=max(latest.score, hit.score))
    # Cut first, so that being outdated costs a hit its rank but not its place.
    kept = sorted(hits.values(), key=lambda hit: (-hit.score, hit.id in replaced))[:limit]
    return demoted(kept, replaced)


def fuse(direct: Sequence[Hit], from_graph: Sequence[Hit], limit: int) -> list[Hit]:
    """Both come best first. What the graph leads to fills spare places, and may win one in five of the rest."""
    listed = {hit.id for hit in direct}
    others = [hit for hit in from_graph if hit.id not in listed]
    return best_first([*direct, *others[: max(limit - len(direct), _places_to_win(limit))]])[:limit]


def _places_to_win(limit: int) -> int:
    return max(1, limit // _PLACES_PER_GRAPH_HIT)
