import itertools
import random
from uuid import UUID

import numpy as np
import pytest

from rumen.features.doctrine.rules import cluster
from rumen.features.doctrine.types import Link


def random_graph(seed):
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    centres = noise.normal(size=(3, 16))
    points = {UUID(int=n): centres[n % 3] + noise.normal(scale=0.5, size=16) for n in range(18)}
    points = {key: point / np.linalg.norm(point) for key, point in points.items()}
    pairs = rng.sample(list(itertools.combinations(points, 2)), 60)
    return points, [Link(a, b, float(points[a] @ points[b])) for a, b in pairs]


def by_removing_the_weakest(members, links, points, least):
    """The rule as it is stated, with no regard for cost."""
    components = {member: frozenset([member]) for member in members}
    for link in links:
        joined = components[link.low] | components[link.high]
        components.update(dict.fromkeys(joined, joined))
    for component in {each for each in components.values() if len(each) >= 3}:
        if np.mean([points[a] @ points[b] for a, b in itertools.combinations(component, 2)]) >= least:
            yield component
        else:
            inside = sorted((link for link in links if link.low in component), key=lambda link: link.weight)
            yield from by_removing_the_weakest(component, inside[1:], points, least)


@pytest.mark.parametrize("seed", range(20))
def test_the_groups_are_those_left_by_removing_the_weakest_links(seed):
    points, links = random_graph(seed)
    expected = set(by_removing_the_weakest(points, links, points, 0.7))
    assert expected
    assert set(map(frozenset, cluster(points, links, 0.7).groups)) == expected


@pytest.mark.parametrize("seed", range(20))
def test_no_path_brings_opposed_memories_into_one_group(seed):
    points, links = random_graph(seed)
    low, high = sorted(cluster(points, links, 0.7).groups[0])[:2]
    groups = cluster(points, [*links, Link(low, high, 1, opposed=True)], 0.7).groups
    assert not any(low in group and high in group for group in groups)
