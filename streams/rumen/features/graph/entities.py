"""Entities, as a function of the set of mentions: their order plays no part."""

from collections import Counter, defaultdict
from collections.abc import Collection
from uuid import UUID, uuid5

from rumen.features.graph.facts import Entity
from rumen.features.graph.observations import Graph, Spelling
from rumen.spaces import id_in

_ENTITY_IDS = UUID("3d9a7f40-62c1-4e8b-b5d3-0c47e1a8f925")


def entities_from(graph: Graph, spellings: Collection[Spelling]) -> dict[str, Entity]:
    """The entity of each key. The spellings must be all those of some keys and their aliases."""
    groups = {each.key: {each.key} for each in spellings}
    for one, other in _unambiguous({(each.key, each.same_as) for each in spellings if each.same_as}):
        merged = groups[one] | groups[other]
        groups.update(dict.fromkeys(merged, merged))
    members: dict[str, list[Spelling]] = defaultdict(list)
    for each in spellings:
        members[min(groups[each.key])].append(each)
    found = {first: _entity(graph, group) for first, group in members.items()}
    return {key: found[min(group)] for key, group in groups.items()}


def _unambiguous(aliases: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
    """Bob Smith and Bob Jones may both go by Bob, which must not make them one person."""
    pairs = {(one, other) if (len(one), one) < (len(other), other) else (other, one) for one, other in aliases}
    longer: dict[str, list[str]] = defaultdict(list)
    for short, long in pairs:
        longer[short].append(long)

    def is_clear(short: str) -> bool:
        full = [each for each in longer[short] if " " in each]
        return all(set(each.split()) <= set(max(full, key=len).split()) for each in full)

    return [(short, long) for short, long in pairs if " " not in long or is_clear(short)]


def _entity(graph: Graph, spellings: Collection[Spelling]) -> Entity:
    # Not the commonest name, or the id would change back and forth.
    best = min(spellings, key=lambda each: (each.same_as is not None, -len(each.key), each.key, each.name))
    votes: Counter[str] = Counter()
    for each in spellings:
        votes[each.type] += each.times
    kind = min(votes, key=lambda each: (each == "other", -votes[each], each))
    return Entity(id_in(graph.space, uuid5(uuid5(_ENTITY_IDS, graph.project), best.key)), *graph, best.name, kind)
