"""Joins what the index matched with what the graph knows, without letting the graph crowd it out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.search.hits import Hit

_PLACES_PER_GRAPH_HIT = 5
_PER_STEP = 0.5
_AGREEMENT = 0.1
# Below `_PER_STEP`, so that the fact that replaced a statement comes before it.
_OUTDATED = 0.4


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


def fuse(direct: Sequence[Hit], from_graph: Sequence[Hit], limit: int) -> list[Hit]:
    """Both come best first. The graph fills spare places, and may win one in five of the rest.

    A fact then takes the place of the turn or memory that it cites, if that is listed, so no evidence is lost.
    """
    kept, added = list(direct), list[Hit]()
    listed = {hit.id for hit in direct}
    for hit in from_graph:
        if hit.id in listed:
            continue
        if len(kept) + len(added) >= limit:
            if not kept or len(added) >= max(1, limit // _PLACES_PER_GRAPH_HIT):
                break
            if any(each.sources[0] == hit.sources[0] for each in added):
                continue
            loser = next((each for each in kept if each.id == hit.sources[0]), kept[-1])
            if hit.score <= loser.score:
                continue
            kept.remove(loser)
        added.append(hit)
    return best_first([*kept, *added])
