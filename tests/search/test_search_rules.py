import random
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from rumen.search.cache import Cache
from rumen.search.fusion import best_first, fuse
from rumen.search.hits import Hit
from rumen.search.queries import Retrieved
from rumen.search.relevance import Asked, matches
from rumen.text.periods import named_period


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("the outage on 2024-02-29", "2024-02-29", "2024-03-01"),
        ("costs for 2023-12", "2023-12-01", "2024-01-01"),
        ("on the 3rd of May, 2023", "2023-05-03", "2023-05-04"),
        ("what broke on Oct 7, 2021?", "2021-10-07", "2021-10-08"),
        ("in february 2023", "2023-02-01", "2023-03-01"),
        ("trips in 2024", "2024-01-01", "2025-01-01"),
        ("trips during 2023", "2023-01-01", "2024-01-01"),
    ],
)
def test_a_named_period(text, start, end):
    period = named_period(text)
    assert (str(period.start.date()), str(period.end.date())) == (start, end)


@pytest.mark.parametrize("text", ["port 2049", "you may go", "31 February 2024", "2024-13-01", "2024-00"])
def test_no_period(text):
    assert named_period(text) is None


def test_the_cache_keeps_what_is_used_again_within_its_bound():
    cache, rng = Cache(20_000), random.Random(1)
    cache.put("often", 1, 100)
    cache.put("once", 2, 100)
    cache.get("often")
    for number in range(1_000):
        cache.put(number, number, rng.randrange(2_000))
    assert (cache.get("often"), cache.get("once")) == (1, None)

    latest = {}
    for step in range(5_000):
        key = f"key {rng.randrange(40)}"
        if rng.random() < 0.5:
            latest[key] = step
            cache.put(key, step, rng.choice([10, 1_000, 30_000]))
        assert cache.get(key) in (None, latest.get(key))
        assert 0 <= cache.size <= 20_000


def test_the_cache_evicts_what_has_gone_unused():
    now = 0
    cache = Cache(20_000, lambda: now)
    for key in "abc":
        cache.put(key, key, 1)
    cache.get("b")
    now = 3_000
    cache.get("c")
    now = 4_000
    assert [cache.get(key) for key in "abc"] == [None, None, "c"]


def hit(kind, score, source=None):
    key = uuid4()
    return Hit(key, kind, 2, "", score, [source or key], "global", datetime.now(UTC))


@pytest.mark.parametrize("seed", range(20))
def test_facts_drawn_from_listed_turns_lose_no_evidence(seed):
    rng = random.Random(seed)
    direct = best_first(hit("turn", rng.random()) for _ in range(10))
    facts = best_first(hit("fact", rng.random(), rng.choice(direct).id) for _ in range(8))
    fused = fuse(direct, facts, 10)
    assert {each.sources[0] for each in fused} == {each.id for each in direct}
    assert sum(each.kind == "fact" for each in fused) <= 2


def test_the_graph_fills_spare_places_and_wins_others_only_by_score():
    direct, facts = [hit("turn", 0.9), hit("turn", 0.6)], [hit("fact", 0.5), hit("fact", 0.4)]
    assert fuse(direct, facts, 2) == direct
    assert fuse(direct, facts, 4) == direct + facts
    better = [hit("fact", 0.8), hit("fact", 0.7)]
    assert fuse(direct, better, 2) == [direct[0], better[0]]


def test_a_likeness_that_counts_in_a_small_store_is_chance_in_a_large_one():
    alike = [Retrieved(str(uuid4()), "memory", 0, None, 9, 0.38, 0, [])]
    assert len(matches(Asked("q", {1: 1.0}, 20), alike)) == 1
    assert matches(Asked("q", {1: 1.0}, 100_000), alike) == []
