"""The one rule for which memories belong together. `docs/architecture.md` explains it.

A signal belongs with a match that *stands out* from the runners-up, as a repeat in its own project must. Across
projects less is enough: a *lesson* is a group whose members are more alike than each usually is to other projects.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from uuid import UUID

import numpy as np

from rumen.insights.rules.groups import Groups
from rumen.insights.rules.similarity import Matrix, Profile, similarities
from rumen.insights.rules.thresholds import Thresholds
from rumen.search.types import Match
from rumen.text.ids import short_id

VERSION = "relate-2"
"""Change it with the rule, the templates or the wording of extractive insights, so that a redo applies them."""

FOUNDERS = 8
"""So many of a pattern's first members stand for it."""
_MOST_STANDING_OUT = 3
_BACKGROUND_PLACES = 8
_OTHER_PROJECTS, _OWN_PROJECT = 20, 6
"""How many matches are compared."""
_LEAST_COMPARED, _LEAST_PROMISING = 0.2, 0.28
"""Scores in the ranking: to be compared at all, and for a comparison to be worth making."""

# The rest are on the scale of `similarities`.
_USUAL = (0.21, 0.32)
"""Bounds on a memory's usual likeness to other projects. The upper one lets a frequent lesson still connect."""
_SAME_PROJECT_DISCOUNT = 0.25
_HEADLINE_DISCOUNT = 0.1
_MERGING_BONUS = 0.03
_JOINING_SHARE = 0.5
"""Of the lead that begins a lesson, how much it takes to join one."""
_LEAD_PER_DOUBLING = 0.06
_OWN_WORDS = 0.15
_WHOLE_GROUP_SHARE = 0.75
_ALIKE = 0.33
_APART = -1e6


@dataclass(frozen=True)
class Shortlist:
    """What has to be compared with a signal."""

    compared: list[UUID]
    """The signal comes first. Empty if no match is promising."""
    standing_out: list[Match]
    shortfall: str
    """Why no match stands out, if none does."""


@dataclass(frozen=True)
class Judgement:
    reason: str
    strengths: dict[UUID, float] = field(default_factory=dict)
    """Those that belong together, the signal among them, each with how well it fits, from 0 to 1."""
    like: UUID | None = None
    """A dismissed insight that they resemble."""


def shortlist(
    signal: UUID, project: str, matches: Sequence[Match], groups: Groups, thresholds: Thresholds, documents: int
) -> Shortlist:
    """`matches` are best first, and `documents` is the size of the store."""
    if not matches:
        return Shortlist([], [], "there is no other memory like it")
    floor = thresholds.floor_at(documents)
    needed = min(max(_runners_up(matches, groups) + thresholds.lead, floor), thresholds.certain)
    standing_out = [each for each in matches[:_MOST_STANDING_OUT] if each.score >= needed]
    best = matches[0]
    failed = "is not close enough" if best.score < floor else "does not stand out from the runners-up"
    shortfall = f"the closest memory, {short_id(best.id)}, {failed} ({best.score:.2f} of {needed:.2f})"
    others = [each for each in matches if each.project != project]
    if not standing_out and not (others and others[0].score >= _LEAST_PROMISING):
        return Shortlist([], [], f"{shortfall}, and none from another project comes near")
    own = [each for each in matches if each.project == project]
    # A near-copy in another project has been compared with the distant ones already.
    least = floor if others and others[0].score >= thresholds.certain else _LEAST_COMPARED
    near = [each.id for each in (*others[:_OTHER_PROJECTS], *own[:_OWN_PROJECT]) if each.score >= least]
    homes = dict.fromkeys(groups.homes[each] for each in (signal, *near) if each in groups.homes)
    # Being measured against its first members keeps a growing pattern on its subject.
    founders = (member for home in homes for member in islice(groups.members[home], FOUNDERS))
    return Shortlist(list(dict.fromkeys([signal, *near, *founders])), standing_out, shortfall)


def _runners_up(matches: Sequence[Match], groups: Groups) -> float:
    # The members of a pattern take one place between them, or it would drown its own next instance.
    places: set[UUID] = set()
    for each in matches:
        places.add(groups.place_of(each.id))
        if len(places) == _BACKGROUND_PLACES:
            return each.score
    return 0.0


def judge(
    listed: Shortlist,
    profiles: Mapping[UUID, Profile],
    groups: Groups,
    thresholds: Thresholds,
    apart: Collection[tuple[UUID, UUID]] = (),
) -> Judgement:
    """`apart` holds pairs that the model has found unrelated. A memory with no profile has gone meanwhile."""
    if not listed.compared or listed.compared[0] not in profiles:
        return Judgement(listed.shortfall)
    scene = _Scene([key for key in listed.compared if key in profiles], profiles, groups, apart)
    lesson, lead = scene.lesson(thresholds)
    repeat, objection = scene.repeat(listed.standing_out, thresholds)
    if together := lesson or repeat:
        named = ", ".join(short_id(scene.ids[place]) for place in together[1 : 1 + _MOST_STANDING_OUT])
        how = f"shares a lesson with {named}" if lesson else f"connected to {named}"
        return Judgement(how, scene.strengths(together), scene.like_dismissed(together))
    reason = objection or listed.shortfall
    if lead:
        other, by = lead
        needed = thresholds.lesson_lead
        reason += (
            f"; from other projects, {short_id(other)} is not alike enough (a margin of {by:.2f}, of {needed:.2f})"
        )
    return Judgement(reason)


def are_alike(profiles: Mapping[UUID, Profile], one: Sequence[UUID], other: Sequence[UUID]) -> bool:
    """Whether someone who dismissed one of two insights, given by some members, would not want the other."""
    one, other = ([key for key in members if key in profiles] for members in (one, other))
    return bool(one and other and similarities(profiles, [*one, *other])[: len(one), len(one) :].mean() >= _ALIKE)


class _Scene:
    """A signal, in place 0, and the memories around it."""

    def __init__(
        self, ids: list[UUID], profiles: Mapping[UUID, Profile], groups: Groups, apart: Collection[tuple[UUID, UUID]]
    ) -> None:
        self.ids, self._profiles, self._groups = ids, profiles, groups
        self._units: dict[UUID, list[int]] = {}
        for place, key in enumerate(ids):
            self._units.setdefault(groups.place_of(key), []).append(place)
        self._likeness = similarities(profiles, ids)
        projects = np.array([hash(profiles[key].project) for key in ids])
        self._across = projects[:, None] != projects
        self._headlines = np.array([profiles[key].reading.is_headline for key in ids])
        usual = self._usual()
        self._leads = self._likeness - (usual[:, None] + usual) / 2
        self._leads -= _HEADLINE_DISCOUNT * (self._headlines[:, None] | self._headlines)
        places = {key: place for place, key in enumerate(ids)}
        for one, other in apart:
            if one in places and other in places:
                self._leads[places[one], places[other]] = self._leads[places[other], places[one]] = _APART

    def _usual(self) -> Matrix:
        """How alike each is to its nearest in other projects. A note on a broad subject is near to many."""
        low, high = _USUAL
        across = np.where(self._across, np.maximum(self._likeness, low), low)
        by_unit = [across[:, unit].max(axis=1) for unit in self._units.values()]
        padded = np.column_stack([*by_unit, np.full((len(self.ids), _BACKGROUND_PLACES), low)])
        usual: Matrix = np.minimum(np.sort(padded)[:, -_BACKGROUND_PLACES:].mean(axis=1), high)
        return usual

    def lesson(self, thresholds: Thresholds) -> tuple[list[int], tuple[UUID, float] | None]:
        """The signal's group across projects, if it merits an insight; and its best lead in another project."""
        if not self._across[0].any():
            return [], None
        nearest = int(np.where(self._across[0], self._leads[0], -np.inf).argmax())
        best = (self.ids[nearest], max(float(self._leads[0, nearest]), 0))
        # Two patterns on one lesson are each other's usual, and would otherwise stay separate insights for ever.
        told = np.array([key in self._groups.homes for key in self.ids])
        affinity = self._leads + np.where(np.outer(told, told), _MERGING_BONUS, -_SAME_PROJECT_DISCOUNT * ~self._across)
        group = _cluster_of_first(list(self._units.values()), affinity, _JOINING_SHARE * thresholds.lesson_lead)
        pairs = np.ix_(group, group)
        if not self._across[pairs].any():
            return [], best
        # Each further member is evidence too, so a larger group needs less of a lead.
        lead = self._leads[pairs][self._across[pairs]].mean() + _LEAD_PER_DOUBLING * math.log2(len(group) / 2)
        is_told = any(self._across[np.ix_(unit, unit)].any() for unit in self._units.values() if unit[0] in group)
        return group if is_told or lead >= thresholds.lesson_lead else [], best

    def repeat(self, standing_out: Sequence[Match], thresholds: Thresholds) -> tuple[list[int], str]:
        """The signal with the matches that stand out and bear a closer look; or else what is wrong with the best."""
        group, objections = list(self._unit_of(0)), []
        found = False
        for match in (each for each in standing_out if each.id in self.ids):
            place = self.ids.index(match.id)
            unit = self._unit_of(place)
            if place in group:
                found = True
            elif objection := self._objection(group, place, is_certain=match.score >= thresholds.certain):
                objections.append(f"{short_id(match.id)} is close, but {objection}")
            else:
                group, found = group + unit, True
        return group if found else [], next(iter(objections), "")

    def _objection(self, group: list[int], place: int, *, is_certain: bool) -> str | None:
        pairs, likeness = np.ix_(group, self._unit_of(place)), self._likeness[0, place]
        if self._leads[pairs].min() == _APART:
            return "the model has found them unrelated"
        if self._headlines[[0, place]].sum() > is_certain:
            return "a bare headline says too little"
        # The ranking has scored their templates too.
        in_template = any(self._profiles[self.ids[each]].reading.is_mostly_template for each in (0, place))
        if likeness < (_ALIKE if in_template else _OWN_WORDS):
            return "not in its own words"
        if self._likeness[pairs].mean() < min(_WHOLE_GROUP_SHARE * likeness, _ALIKE):
            return "the rest of its insight is about something else"
        return None

    def _unit_of(self, place: int) -> list[int]:
        return self._units[self._groups.place_of(self.ids[place])]

    def strengths(self, group: list[int]) -> dict[UUID, float]:
        leads = self._leads[np.ix_(group, group)]
        # What a member shares with its own project says little about a lesson that spans several.
        counted = self._across[np.ix_(group, group)]
        counted = counted if counted.any() else ~np.eye(len(group), dtype=bool)
        fits = np.clip(0.4 + 2 * (leads * counted).sum(axis=1) / counted.sum(axis=1), 0.1, 1)
        return {self.ids[place]: round(float(fit), 3) for place, fit in zip(group, fits, strict=True)}

    def like_dismissed(self, group: list[int]) -> UUID | None:
        members = [self.ids[place] for place in group]
        for home in self._groups.dismissed_by_person & self._units.keys():
            unit = [self.ids[place] for place in self._units[home]]
            if unit[0] not in members and are_alike(self._profiles, members, unit):
                return home
        return None


def _cluster_of_first(units: list[list[int]], affinity: Matrix, least: float) -> list[int]:
    """Average linkage: joins the two closest units, as long as their members' mean affinity reaches `least`."""
    units = [list(unit) for unit in units]
    membership = np.zeros((len(units), len(affinity)))
    for row, unit in enumerate(units):
        membership[row, unit] = 1
    sizes = membership.sum(axis=1)
    means = membership @ affinity @ membership.T / np.outer(sizes, sizes)
    np.fill_diagonal(means, -np.inf)
    while means.max() >= least:
        kept, joined = sorted(divmod(int(means.argmax()), len(units)))
        total = sizes[kept] + sizes[joined]
        means[kept] = means[:, kept] = (sizes[kept] * means[kept] + sizes[joined] * means[joined]) / total
        means[joined] = means[:, joined] = -np.inf
        sizes[kept] = total
        units[kept] += units[joined]
    return units[0]
