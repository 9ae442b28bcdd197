"""Entities and periods of validity, as a function of the set of observations: their order plays no part."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID, uuid5

from rumen.features.graph import predicates
from rumen.features.graph.facts import Entity, Fact
from rumen.features.graph.observations import Claim, Graph, Spelling
from rumen.features.graph.reflection import WE
from rumen.spaces import id_in
from rumen.text.terms import terms

_ENTITY_IDS = UUID("3d9a7f40-62c1-4e8b-b5d3-0c47e1a8f925")
# Of two claims at one place and moment, the change has the last word.
_LAST = {"holds": 0, "ends": 1, "resumes": 2, "replaces": 3}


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


@lru_cache(maxsize=1_000)
def _stems(purpose: str) -> frozenset[str]:
    return frozenset(terms(purpose))


@dataclass
class _Period:
    thing: Entity
    claims: list[Claim]
    closed_by: Claim | None = None

    @property
    def purpose(self) -> frozenset[str]:
        return _stems(self.claims[0].purpose)

    def may_serve(self, claim: Claim) -> bool:
        return not (self.purpose and claim.purpose) or bool(self.purpose & _stems(claim.purpose))


def facts_from(claims: Iterable[Claim], entities: Mapping[str, Entity]) -> list[Fact]:
    """The claims must be all those of some subjects."""
    timelines: dict[tuple[Entity, str], list[Claim]] = defaultdict(list)
    for claim in sorted(claims, key=lambda each: (each.at, each.place, _LAST[each.stance], *vars(each).values())):
        if entities[claim.subject] != entities[claim.object]:
            timelines[entities[claim.subject], claim.predicate].append(claim)
    return [fact for (subject, _), told in timelines.items() for fact in _facts(subject, _periods(told, entities))]


def _periods(timeline: Iterable[Claim], entities: Mapping[str, Entity]) -> list[_Period]:
    """Plays through what was said of one subject and predicate."""
    by_thing: dict[Entity, list[_Period]] = defaultdict(list)
    for claim in timeline:
        thing = entities[claim.object]
        own = [each for each in by_thing[thing] if each.may_serve(claim)]
        still_open = [each for each in own if not each.closed_by]
        if claim.stance == "ends":
            closing = still_open
        elif claim.stance == "holds" or any(told.stance != "holds" for each in still_open for told in each.claims):
            closing = []
        else:
            others = [each for other, periods in by_thing.items() if other != thing for each in periods]
            closing = _replaced(claim, own, [each for each in others if not each.closed_by and each.may_serve(claim)])
        for period in closing:
            period.closed_by = claim
        if claim.stance != "ends":
            same = [each for each in still_open if each.purpose or not claim.purpose]
            for period in same:
                period.claims.append(claim)
            if not same:
                by_thing[thing].append(_Period(thing, [claim]))
    return [period for periods in by_thing.values() for period in periods]


def _replaced(claim: Claim, own: list[_Period], rivals: list[_Period]) -> list[_Period]:
    """What gave way, where the text does not say. In doubt, nothing did."""
    if own and (ended := own[-1].closed_by):
        successors = [
            each
            for each in rivals
            if any((told.source, told.place) == (ended.source, ended.place) for told in each.claims)
        ]
        if successors:
            return successors
    if claim.stance == "resumes":
        return []
    alike = [each for each in rivals if len({claim.object_type, each.claims[0].object_type} - {"other"}) < 2]
    chosen = [each for each in rivals if each.purpose & _stems(claim.purpose)] or alike
    return chosen if len({each.thing for each in chosen}) == 1 else []


def _facts(subject: Entity, periods: Iterable[_Period]) -> Iterator[Fact]:
    seen: Counter[Entity] = Counter()
    for period in periods:
        first, thing, end = period.claims[0], period.thing, period.closed_by
        seen[thing] += 1
        verb = predicates.for_we(first.predicate) if first.subject == WE else first.predicate
        yield Fact(
            id=uuid5(subject.id, f"{first.predicate}|{thing.id}|{seen[thing]}"),
            space=subject.space,
            project=subject.project,
            subject=subject.id,
            predicate=first.predicate,
            object=thing.id,
            text=f"{subject.name} {verb} {thing.name}" + (f" for {first.purpose}" if first.purpose else ""),
            t_valid=first.at,
            t_invalid=end.at if end else None,
            sources=list(dict.fromkeys(claim.source for claim in period.claims)),
            closed_by=end.source if end else None,
        )
