"""Facts and their periods of validity, as a function of the set of claims: their order plays no part."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import uuid5

from rumen.features.graph import predicates
from rumen.features.graph.facts import Entity, Fact
from rumen.features.graph.observations import UNNAMED, WE, Claim
from rumen.features.graph.predicates import HAS_VALUE, ONE_OBJECT, family
from rumen.text.names import name_key
from rumen.text.terms import terms

# Of the claims of one place and moment, a new fact displaces others before it opens, and an end has the last word.
_ORDER = {"replaces": 0, "takes_over": 1, "holds": 2, "ends": 3}
# What we give up, these need not.
_NOT_OURS = ("person", "organization")


@lru_cache(maxsize=1_000)
def _stems(purpose: str) -> frozenset[str]:
    return frozenset(terms(purpose))


@dataclass
class _Period:
    thing: Entity
    claims: list[Claim]
    closed_by: Claim | None = None

    @property
    def first(self) -> Claim:
        return self.claims[0]

    def serves(self, claim: Claim) -> bool:
        """Both name a purpose, and one is within the other, as `limit` is in `rate limit`."""
        own, other = _stems(self.first.purpose), _stems(claim.purpose)
        return bool(own and other) and (own <= other or other <= own)

    def may_serve(self, claim: Claim) -> bool:
        return not (self.first.purpose and claim.purpose) or self.serves(claim)


def facts_from(claims: Iterable[Claim], reaching: Iterable[Claim], entities: Mapping[str, Entity]) -> list[Fact]:
    """Takes all the claims of some subjects, and all that reach their objects from any subject."""
    from_others: defaultdict[tuple[Entity, str], set[Claim]] = defaultdict(set)
    for claim in reaching:
        from_others[entities[claim.object], family(claim.predicate)].add(claim)
    told: defaultdict[tuple[Entity, str], set[Claim]] = defaultdict(set)
    for claim in claims:
        if (thing := entities.get(claim.object)) != entities[claim.subject]:
            relation = family(claim.predicate)
            told[entities[claim.subject], relation] |= {claim, *(from_others[thing, relation] if thing else ())}
    return [fact for (subject, _), each in told.items() for fact in _Timeline(subject, entities, each).facts()]


@dataclass
class _Timeline:
    """Plays through what was said of one subject and one family of predicates."""

    subject: Entity
    entities: Mapping[str, Entity]
    claims: Collection[Claim]
    periods: list[_Period] = field(default_factory=list)

    def facts(self) -> Iterator[Fact]:
        # Where a turn names what gave way, nothing else did, unless there can only be one.
        named = {each.source for each in self.claims if each.stance == "ends" and self._is_own(each) and each.object}
        for claim in sorted(self.claims, key=lambda c: (c.at, c.place, _ORDER[c.stance], *vars(c).values())):
            if not self._is_own(claim):
                closing = self._lost_to_another(claim)
            elif claim.stance == "ends":
                closing = self._ended(claim)
            else:
                is_inferred = claim.predicate in ONE_OBJECT or claim.source not in named
                closing = self._replaced(claim) if claim.stance == "replaces" and is_inferred else []
                self._open_or_confirm(claim)
            for period in closing:
                period.closed_by = claim
        seen: Counter[tuple[str, Entity]] = Counter()
        for period in self.periods:
            seen[period.first.predicate, period.thing] += 1
            yield _fact(self.subject, period, seen[period.first.predicate, period.thing])

    def _is_own(self, claim: Claim) -> bool:
        return self.entities[claim.subject] == self.subject

    def _about(self, claim: Claim) -> list[_Period]:
        """The open periods of its object."""
        thing = self.entities.get(claim.object)
        return [each for each in self.periods if not each.closed_by and each.thing == thing and each.may_serve(claim)]

    def _open_or_confirm(self, claim: Claim) -> None:
        same = [each for each in self._about(claim) if each.first.predicate == claim.predicate]
        same = [each for each in same if each.first.purpose or not claim.purpose]
        for period in same:
            period.claims.append(claim)
        if not same:
            self.periods.append(_Period(self.entities[claim.object], [claim]))

    def _ended(self, claim: Claim) -> list[_Period]:
        if claim.object == UNNAMED:
            return _if_one_thing([p for p in self.periods if not p.closed_by and p.first.predicate == claim.predicate])
        about = self._about(claim)
        # To stop using a thing is to stop running on it. Otherwise the very predicate is meant, where that holds.
        exact = [each for each in about if each.first.predicate == claim.predicate]
        return exact if exact and family(claim.predicate) != "uses" else about

    def _lost_to_another(self, claim: Claim) -> list[_Period]:
        about = self._about(claim)
        if claim.stance == "takes_over":
            return [each for each in about if each.first.predicate in predicates.ONE_SUBJECT]
        return [
            each for each in about if self.subject.type not in _NOT_OURS and (each.serves(claim) or not claim.purpose)
        ]

    def _replaced(self, claim: Claim) -> list[_Period]:
        """What gave way, where the text does not say. In doubt, nothing did."""
        if any(told.stance == "replaces" for each in self._about(claim) for told in each.claims):
            return []
        thing = self.entities[claim.object]
        rivals = [
            each for each in self.periods if not each.closed_by and _differ(each.thing, thing) and each.may_serve(claim)
        ]
        ends = [each.closed_by for each in self.periods if each.thing == thing and each.closed_by]
        if ends and (successors := [each for each in rivals if each.first.source == ends[-1].source]):
            return _if_one_thing(successors)
        if serving := [each for each in rivals if each.serves(claim)]:
            exact = [each for each in serving if _stems(each.first.purpose) == _stems(claim.purpose)]
            return _if_one_thing(exact or serving)
        rivals = [each for each in rivals if each.first.predicate == claim.predicate]
        if claim.predicate == HAS_VALUE:
            return _if_one_thing([each for each in rivals if not (each.first.purpose or claim.purpose)])
        if claim.predicate in ONE_OBJECT:
            return rivals
        # Among many things in use, one that has no purpose may have any.
        if claim.predicate == "uses" and claim.purpose:
            return []
        return _if_one_thing([each for each in rivals if each.first.object_type == claim.object_type])


def _differ(one: Entity, other: Entity) -> bool:
    """`Acme` may be short for `Acme Labs`, but `Node 18` is not for `Node 18.2`."""
    short, long = sorted((set(name_key(each.name).split()) for each in (one, other)), key=len)
    return not (short <= long and all(word.isalpha() for word in long - short))


def _if_one_thing(periods: list[_Period]) -> list[_Period]:
    return periods if len({each.thing for each in periods}) == 1 else []


def _fact(subject: Entity, period: _Period, number: int) -> Fact:
    first, thing, end = period.first, period.thing, period.closed_by
    return Fact(
        id=uuid5(subject.id, f"{first.predicate}|{thing.id}|{number}"),
        space=subject.space,
        project=subject.project,
        subject=subject.id,
        predicate=first.predicate,
        object=thing.id,
        text=_sentence(subject.name, first, thing.name),
        t_valid=first.at,
        t_invalid=end.at if end else None,
        sources=list(dict.fromkeys(claim.source for claim in period.claims)),
        closed_by=end.source if end else None,
    )


def _sentence(subject: str, claim: Claim, thing: str) -> str:
    if claim.predicate == HAS_VALUE:
        words: Sequence[str] = [claim.purpose] if claim.subject == WE and claim.purpose else [subject, claim.purpose]
        return f"{' '.join(filter(None, words))}: {thing}"
    verb = predicates.as_verb(claim.predicate, plural=claim.subject == WE)
    return f"{subject} {verb} {thing}" + (f" for {claim.purpose}" if claim.purpose else "")
