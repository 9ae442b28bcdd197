import random
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from rumen.search.cache import Cache
from rumen.search.fusion import fuse, replacements, with_successors
from rumen.search.graph_queries import Stated
from rumen.search.hits import Hit
from rumen.search.queries import Retrieved
from rumen.search.relevance import Asked, matches
from rumen.text.periods import named_period
from rumen.text.requests import subject_of

WEDNESDAY = datetime(2025, 3, 12, 15, tzinfo=UTC)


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
        ("what happened yesterday", "2025-03-11", "2025-03-12"),
        ("the day before yesterday", "2025-03-10", "2025-03-11"),
        ("this morning", "2025-03-12", "2025-03-13"),
        ("what did I do last week?", "2025-03-03", "2025-03-10"),
        ("this month", "2025-03-01", "2025-04-01"),
        ("Last year", "2024-01-01", "2025-01-01"),
        ("three months ago", "2024-12-01", "2025-01-01"),
        ("in the last 3 days", "2025-03-09", "2025-03-13"),
        ("last two weeks", "2025-02-26", "2025-03-13"),
        ("over the past month", "2025-02-12", "2025-03-13"),
        ("last Wednesday", "2025-03-05", "2025-03-06"),
        ("on Monday", "2025-03-10", "2025-03-11"),
        ("in October", "2024-10-01", "2024-11-01"),
        ("on Feb 3rd", "2025-02-03", "2025-02-04"),
        ("on 17 Sept. 2024", "2024-09-17", "2024-09-18"),
        ("what happened since yesterday", "2025-03-11", "2025-03-13"),
        ("what happened after 2024-09-17", "2024-09-18", "2025-03-13"),
        ("what happened before October 2024", "1900-01-01", "2024-10-01"),
        ("anything until the 3rd of May 2024", "1900-01-01", "2024-05-03"),
        ("what happened between 2024-09-01 and 2024-09-17", "2024-09-01", "2024-09-18"),
        ("what happened from October 2024 to yesterday", "2024-10-01", "2025-03-12"),
        ("what happened on 2024-9-7", "2024-09-07", "2024-09-08"),
        ("in the last 24 hours", "2025-03-11", "2025-03-12"),
        ("deadlocks since 2024-09-17", "2024-09-17", "2025-03-13"),
        ("the deadlock before 2024-09-17", "2024-09-17", "2024-09-18"),
    ],
)
def test_a_named_period(text, start, end):
    period = named_period(text, WEDNESDAY)
    assert (str(period.start.date()), str(period.end.date())) == (start, end)


@pytest.mark.parametrize(
    "text", ["port 2049", "you may go", "31 February 2024", "2024-13-01", "2024-00", "the last day of a sprint"]
)
def test_no_period(text):
    assert named_period(text, WEDNESDAY) is None


def test_a_query_may_ask_for_a_period_alone():
    asked = ("what did I work on last week", "2024-05-06", "the deadlock last week")
    assert [named_period(text, WEDNESDAY).is_all for text in asked] == [True, True, False]


def test_the_words_of_asking_are_taken_off_a_query():
    assert subject_of("Can you remind me where Ana lives, from our earlier chats") == "where Ana lives,"
    assert subject_of("tell me") == "tell me"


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


def test_the_fact_that_matches_best_decides_whether_its_source_is_outdated():
    source, later = uuid4(), uuid4()
    closed = Stated(source, uuid4(), "We use Jenkins for CI", True, later)
    valid = Stated(source, uuid4(), "We run on Heroku", False, None)
    assert replacements({source: [closed, valid]}, {}, "was nutzen wir für CI") == {source: later}
    assert replacements({source: [closed]}, {}, "who") == {source: later}
    assert replacements({source: [closed, valid]}, {}, "who") == {}
    assert replacements({source: [closed, valid]}, {closed.fact: 0.8, valid.fact: 0.3}, "who") == {source: later}
    assert replacements({source: [closed, valid]}, {closed.fact: 0.3, valid.fact: 0.8}, "who") == {}


def test_the_last_of_several_changes_takes_the_lead():
    old, other, between, new = hit("turn", 0.9), hit("turn", 0.6), hit("turn", 0), hit("turn", 0)
    replaced, known = {old.id: between.id, between.id: new.id}, {each.id: each for each in (old, between, new)}
    listed = with_successors([old, other], replaced, known, 3)
    assert [(each.id, each.outdated) for each in listed] == [(new.id, False), (other.id, False), (old.id, True)]
    assert [each.id for each in with_successors([old], replaced, known, 1)] == [new.id]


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
