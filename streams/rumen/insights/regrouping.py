"""Works out, with no I/O, how patterns change when some signals are judged again."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from rumen.insights.grouping import Decided
from rumen.insights.rules.groups import Groups, first_id
from rumen.insights.types import Membership

Strengths = dict[UUID, float]


@dataclass
class Move:
    """Signals, and the patterns that they are in before and after. It shares no member with another move."""

    signals: list[UUID] = field(default_factory=list)
    before: dict[UUID, Strengths] = field(default_factory=dict)
    after: dict[UUID, Strengths] = field(default_factory=dict)
    founders: dict[UUID, Decided] = field(default_factory=dict)
    """How each pattern that is new began."""


class Regrouping:
    """Opens each pattern with a stale signal. Judge `signals` on `groups`, oldest first, then ask for the moves."""

    def __init__(self, memberships: Sequence[Membership], stale: Collection[UUID]) -> None:
        self._existing = Groups.of(memberships)
        # A pattern is judged whole, since any member may be what holds it together.
        self._opened = {each.pattern_id for each in memberships if each.id in stale}
        self.signals = {*stale, *(member for key in self._opened for member in self._existing.members[key])}
        self.groups = Groups.of([each for each in memberships if each.pattern_id not in self._opened])
        self._closed = set(self.groups.members)
        self.dismissed = {key: self._existing.members[key] for key in sorted(self._existing.dismissed_by_person)}

    def moves(self, decided: Sequence[Decided]) -> list[Move]:
        names = self._names()
        after = {names.get(home, home): group for home, group in self.groups.members.items()}
        before = dict(self._existing.members)
        for key in self._closed:
            if before[key] == after.get(key):
                del before[key], after[key]
        leaders = _leaders([*before.values(), *after.values()])
        moves: dict[UUID, Move] = {}

        def move_of(member: UUID) -> Move:
            return moves.setdefault(leaders.get(member, member), Move())

        for key, group in before.items():
            move_of(next(iter(group))).before[key] = group
        for key, group in after.items():
            move_of(next(iter(group))).after[key] = group
        for each in decided:
            move = move_of(each.outcome.id)
            move.signals.append(each.outcome.id)
            if each.strengths and (name := names.get(self.groups.homes[each.founder])) and name not in before:
                move.founders.setdefault(name, each)
        return list(moves.values())

    def _names(self) -> dict[UUID, UUID]:
        """A new group carries on the insight that it shares the most with, and so its id, its date and its marks."""
        old, new = self._existing, self.groups
        shared = Counter(
            (home, old.homes[member]) for member, home in new.homes.items() if old.homes.get(member) in self._opened
        )
        heirs: dict[UUID, UUID] = {}
        taken: set[UUID] = set()
        for home, key in sorted(shared, key=lambda pair: (old.precedence(pair[1]), -shared[pair], pair)):
            if shared[home, key] > 1 and home not in self._closed and home not in heirs and key not in taken:
                heirs[home] = key
                taken.add(key)
        for home in new.members.keys() - self._closed - heirs.keys():
            key = home
            while key in taken or key in old.members or (key != home and key in new.members):
                key = first_id(key)
            heirs[home] = key
            taken.add(key)
        return heirs


def _leaders(groups: Iterable[Collection[UUID]]) -> Mapping[UUID, UUID]:
    """For each member, one that stands for all that overlapping groups connect it to."""
    parents: dict[UUID, UUID] = {}

    def leader(member: UUID) -> UUID:
        while parents.setdefault(member, member) != member:
            parents[member] = member = parents[parents[member]]
        return member

    for group in groups:
        first = leader(next(iter(group)))
        for member in group:
            parents[leader(member)] = first
    return {member: leader(member) for member in list(parents)}
