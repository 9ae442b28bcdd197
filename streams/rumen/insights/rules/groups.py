"""Which pattern each memory is in, and how that changes when memories are found to belong together."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from uuid import UUID, uuid5

from rumen.insights.types import Membership


@dataclass(frozen=True)
class Placement:
    pattern_id: UUID
    joining: dict[UUID, float]
    """Those that were in no pattern, each with its strength."""
    absorbed: list[UUID]
    """Patterns whose members move into this one."""


@dataclass
class Groups:
    """A copy in memory of some patterns, or of all. Live work, a redo and a dry run all decide on one."""

    members: dict[UUID, dict[UUID, float]] = field(default_factory=dict)
    """In the order in which they joined. Of a large pattern, perhaps only the first and those of interest."""
    homes: dict[UUID, UUID] = field(default_factory=dict)
    dismissed: set[UUID] = field(default_factory=set)
    dismissed_by_person: set[UUID] = field(default_factory=set)
    """Only these cover the insights that are like them."""
    seen: set[UUID] = field(default_factory=set)
    used_ids: set[UUID] = field(default_factory=set)

    @classmethod
    def of(cls, memberships: Collection[Membership]) -> "Groups":
        groups = cls()
        for each in memberships:
            groups.members.setdefault(each.pattern_id, {})[each.id] = each.strength
            groups.homes[each.id] = each.pattern_id
            groups.used_ids.add(each.pattern_id)
            if each.dismissed:
                groups.dismissed.add(each.pattern_id)
            if each.by_person:
                groups.dismissed_by_person.add(each.pattern_id)
            if each.seen:
                groups.seen.add(each.pattern_id)
        return groups

    def place_of(self, member: UUID) -> UUID:
        """The same for all members of a pattern."""
        return self.homes.get(member, member)

    def precedence(self, pattern_id: UUID) -> tuple[bool, ...]:
        """Sorts the pattern with the strongest mark first."""
        return tuple(pattern_id not in marked for marked in (self.dismissed_by_person, self.dismissed, self.seen))

    def unite(self, strengths: Mapping[UUID, float], founder: UUID, new_id: UUID | None = None) -> Placement:
        """Puts these in one pattern. Of several, the one that a person has marked goes on, and else the first."""
        homes = list(dict.fromkeys(self.homes[member] for member in strengths if member in self.homes))
        homes.sort(key=self.precedence)
        pattern_id = homes[0] if homes else new_id or self._unused_id(founder)
        joining = {member: strength for member, strength in strengths.items() if member not in self.homes}
        group = self.members.setdefault(pattern_id, {})
        for home in homes[1:]:
            group |= self.members.pop(home)
        group |= joining
        self.homes |= dict.fromkeys(group, pattern_id)
        return Placement(pattern_id, joining, homes[1:])

    def _unused_id(self, founder: UUID) -> UUID:
        pattern_id = first_id(founder)
        # A pattern outlives its founder's edit, and the founder may then begin another.
        while pattern_id in self.used_ids:
            pattern_id = first_id(pattern_id)
        self.used_ids.add(pattern_id)
        return pattern_id


def first_id(founder: UUID) -> UUID:
    return uuid5(founder, "insight")
