"""Finds the tight groups in a graph of linked memories. Pure rules; slow to import."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import numpy as np

from rumen.features.doctrine.types import LEAST_MEMBERS, Link, Member
from rumen.models.vectors import Vector

# Term weights are folded into so many dimensions, which moves a cosine by a few hundredths.
_FOLDED_DIMENSIONS = 2_048


@dataclass(frozen=True)
class Clustering:
    groups: list[list[UUID]]
    component_sizes: Counter[int]
    split: int
    """How many components were too loose to be one group."""


@dataclass(eq=False)
class _Component:
    members: list[UUID]
    total: Vector
    opponents: set[UUID]
    groups: list[list[UUID]] = field(default_factory=list)

    def cohesion(self) -> float:
        """The mean cosine over all pairs, from the sum of the unit vectors."""
        size = len(self.members)
        return (float(self.total @ self.total) - size) / (size * (size - 1))


def cluster(vectors: Mapping[UUID, Vector], links: Iterable[Link], least_cohesion: float) -> Clustering:
    """The largest cohesive groups that are left as the weakest links are taken away.

    Adding the links from the strongest down meets the same components, in one pass.
    A link that would bring two opposed memories together is left out.
    """
    usable = [link for link in links if link.low in vectors and link.high in vectors]
    home = {key: _Component([key], vector, set()) for key, vector in vectors.items()}
    for link in usable:
        if link.opposed:
            home[link.low].opponents.add(link.high)
            home[link.high].opponents.add(link.low)
    for link in sorted(usable, key=lambda each: (-each.weight, each.low, each.high)):
        small, large = sorted((home[link.low], home[link.high]), key=lambda each: len(each.members))
        if small is large or not large.opponents.isdisjoint(small.members):
            continue
        home.update(dict.fromkeys(small.members, large))
        large.members += small.members
        large.total = large.total + small.total
        large.opponents |= small.opponents
        large.groups += small.groups
        if len(large.members) >= LEAST_MEMBERS and large.cohesion() >= least_cohesion:
            large.groups = [list(large.members)]
    components = [each for each in dict.fromkeys(home.values()) if len(each.members) > 1]
    return Clustering(
        [group for each in components for group in each.groups],
        Counter(len(each.members) for each in components),
        sum(len(each.members) >= LEAST_MEMBERS and each.groups != [each.members] for each in components),
    )


def vector_of(member: Member) -> Vector:
    """At unit length: its embedding, or without one its term weights."""
    if member.vector:
        return _unit(np.frombuffer(member.vector, ">f2", offset=4).astype(np.float32))
    # Three header words, then each term's number, then each weight.
    words = np.frombuffer(member.weights or b"", ">i4", offset=12)
    numbers, weights = words[: len(words) // 2], words[len(words) // 2 :].view(">f4")
    signs = 1 - 2 * (numbers // _FOLDED_DIMENSIONS % 2)
    return _unit(np.bincount(numbers % _FOLDED_DIMENSIONS, weights * signs, _FOLDED_DIMENSIONS).astype(np.float32))


def centroid(vectors: Mapping[UUID, Vector], members: Collection[UUID]) -> Vector:
    return _unit(np.sum([vectors[each] for each in members if each in vectors], axis=0))


def closest(vectors: Mapping[UUID, Vector], member: UUID, groups: Sequence[Collection[UUID]]) -> int:
    return int(np.argmax([centroid(vectors, group) @ vectors[member] for group in groups]))


def _unit(vector: Vector) -> Vector:
    return vector / (float(np.linalg.norm(vector)) or 1)
