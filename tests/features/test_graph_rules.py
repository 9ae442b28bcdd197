"""From sentences to periods, with the stand-in's reply or a worse one, and no database."""

import random
from collections import Counter
from uuid import UUID

import pytest

from benchmarks.model_server.replies.graph import reply as stand_in
from rumen.features.graph.derivation import entities_from, facts_from
from rumen.features.graph.observations import Graph, Spelling
from rumen.features.graph.passages import PASSAGE_CHARACTERS, Line, split
from rumen.features.graph.prompt import GraphReply, prompt_for
from rumen.features.graph.reflection import reflect
from rumen.text.names import name_key
from tests.support.conversations import month


def observe(number, said):
    """`said` is a text, or a text with the entities and facts that a model gives for it."""
    text, *given = [said] if isinstance(said, str) else said
    lines = [Line(UUID(int=number), month(number), "Alice", text)]
    if not given:
        return reflect(GraphReply(**stand_in(prompt_for(lines).items[0])), lines)
    facts = [dict(zip(("subject", "predicate", "object"), fact.split("|"), strict=True)) for fact in given[1]]
    return reflect(GraphReply(key="0", entities=given[0], facts=facts), lines)


def graph(observed):
    alike = Counter((each.key, each.name, each.type, each.same_as) for one in observed for each in one.mentions)
    entities = entities_from(Graph("default", "p"), [Spelling(*spelling, times) for spelling, times in alike.items()])
    facts = facts_from([claim for one in observed for claim in one.claims], entities)
    return entities, sorted(facts, key=lambda fact: (fact.t_valid, fact.text, fact.id))


def story(*sayings):
    """One saying a month, from January."""
    _, facts = graph([observe(number, said) for number, said in enumerate(sayings, 1)])
    return "; ".join(f"{f.text} {f.t_valid.month}-{f.t_invalid.month if f.t_invalid else ''}" for f in facts)


def typed(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


@pytest.mark.parametrize(
    "change",
    [
        "We moved to Valkey.",
        "Last week we finally switched over to Valkey!",
        "We migrated from Redis to Valkey.",
        "We replaced Redis with Valkey.",
        "We use Valkey instead of Redis.",
        "We use Valkey now instead.",
        "We no longer use Redis, we use Valkey.",
        "We don't use Redis anymore. We use Valkey.",
        "In May we moved to Valkey, a fork.",
        "As planned we moved to Valkey two weeks ago.",
        "We didn't like Redis and moved to Valkey.",
        "Redis was slow, so we moved to Valkey.",
        ("We moved from Redis to Valkey.", typed(Redis="tool"), ["Alice|migrated_to|Valkey"]),
        ("Valkey replaced Redis for us.", typed(Redis="tool", Valkey="service"), ["the team|USES|Valkey"]),
    ],
)
def test_words_of_change_close_a_fact(change):
    assert story("We use Redis.", change) == "We use Redis 1-2; We use Valkey 2-"


@pytest.mark.parametrize(
    "remark",
    [
        "Should we move to Valkey?",
        "We have not moved to Valkey.",
        "We haven't moved from Redis to Valkey.",
        "If we moved to Valkey it would be cheaper.",
        "We almost switched to Valkey.",
        "We plan to use Valkey instead of Redis.",
        "We never dropped Redis.",
        "We dropped the Redis lock.",
        "We may have moved to Valkey.",
        ("Bob dropped Redis.", typed(Bob="person"), ["We|dropped|Redis"]),
        ("We talked about Redis.", [], ["We|stopped using|Redis"]),
    ],
)
def test_questions_plans_and_denials_change_nothing(remark):
    assert story("We use Redis.", remark) == "We use Redis 1-"


@pytest.mark.parametrize(
    ("sayings", "expected"),
    [
        (["We use Redis.", "We now use Valkey."], "We use Redis 1-; We use Valkey 2-"),
        (["We use Redis.", "We moved some jobs from Redis to Valkey."], "We use Redis 1-; We use Valkey 2-"),
        (
            ["We use Redis.", "We moved to Valkey.", "We moved back to Redis."],
            "We use Redis 1-2; We use Valkey 2-3; We use Redis 3-",
        ),
        (
            ["We use Redis.", "We moved to Valkey.", "We use Kafka.", "We use Redis again."],
            "We use Redis 1-2; We use Valkey 2-4; We use Kafka 3-; We use Redis 4-",
        ),
        (
            ["We use Redis.", "We moved to Valkey.", "We use Kafka.", "We moved to Valkey."],
            "We use Redis 1-2; We use Valkey 2-; We use Kafka 3-",
        ),
        (
            ["We use Redis and Kafka.", "We moved to Valkey."],
            "We use Kafka 1-; We use Redis 1-; We use Valkey 2-",
        ),
        (
            ["We use Redis for caching. We use Kafka for events.", "We moved the cache to Valkey."],
            "We use Kafka for events 1-; We use Redis for caching 1-2; We use Valkey for cache 2-",
        ),
        (
            [
                (
                    "We use Redis and Rust.",
                    typed(Redis="datastore", Rust="language"),
                    ["We|uses|Redis", "We|uses|Rust"],
                ),
                ("We moved to Valkey.", typed(Valkey="datastore"), ["We|uses|Valkey"]),
            ],
            "We use Redis 1-2; We use Rust 1-; We use Valkey 2-",
        ),
        (["I live in Paris.", "I moved to Berlin."], "Alice lives in Paris 1-2; Alice lives in Berlin 2-"),
        (["I work at Acme.", "Bob left Acme but I work at Acme."], "Alice works at Acme 1-"),
        (["I work at Acme.", "I left Acme and joined Beta."], "Alice works at Acme 1-2; Alice works at Beta 2-"),
        (["Bob is the CTO.", "Bob is also the treasurer."], "Bob works as CTO 1-; Bob works as treasurer 2-"),
        (["Bob is an analyst.", "Bob was promoted to CTO."], "Bob works as analyst 1-2; Bob works as CTO 2-"),
        (["Fine.", "Fine.", "We have used Redis since 2024."], "We use Redis 1-"),
        ([("I plan to visit Rome.", [], ["I|plans to visit|Rome", "I|visited|Rome"])], "Alice plans to visit Rome 1-"),
        (
            [("田中さんは東京に住んでいます。", [], ["田中|lives in|東京", "田中|lives in|大阪"])],
            "田中 lives in 東京 1-",
        ),
    ],
)
def test_stories(sayings, expected):
    assert story(*sayings) == expected


def test_only_aliases_that_the_text_bears_out_merge():
    def same(one, other, *sayings):
        entities, _ = graph([observe(1, said) for said in sayings])
        return entities[name_key(one)] == entities.get(name_key(other))

    def called(text, name, alias):
        return text, [{"name": name, "aliases": [alias]}], []

    assert same("PostgreSQL", "Postgres", called("PostgreSQL is fine. I like Postgres.", "PostgreSQL", "Postgres"))
    assert same("Alice", "Ali", called("Call me Ali.", "Alice", "Ali"))
    assert not same("Redis", "Valkey", called("We compared Redis, Valkey and others.", "Redis", "Valkey"))
    assert not same("JavaScript", "Java", called("Java and JavaScript.", "JavaScript", "Java"))
    assert same("Bob Smith", "Bob", "Bob Smith (Bob) uses Vim.")
    assert not same("Bob Smith", "Bob Jones", "Bob Smith (Bob) uses Vim.", "Bob Jones (Bob) uses Emacs.")
    assert len({name_key(each) for each in ("C", "C++", "C#")}) == 3
    assert name_key("The  Café-Bar") == name_key("cafe bar")


@pytest.mark.parametrize("seed", range(40))
def test_the_order_of_observations_plays_no_part_and_periods_never_overlap(seed):
    chance = random.Random(seed)
    forms = ("We use {}.", "We moved to {}.", "We moved from {} to {}.", "We dropped {}.", "We use {} ({}).")
    observed = [
        observe(chance.randint(1, 6), chance.choice(forms).format(*chance.sample("ABCDEF", 2))) for _ in range(12)
    ]
    entities, facts = graph(observed)

    assert graph(chance.sample(observed, len(observed))) == graph(observed * 2) == (entities, facts)
    for thing in {fact.object for fact in facts}:
        spans = sorted((f.t_valid, f.t_invalid or month(12)) for f in facts if f.object == thing)
        moments = [moment for span in spans for moment in span]
        assert moments == sorted(moments)


@pytest.mark.parametrize("seed", range(10))
def test_passages_cover_every_character_once_within_their_size(seed):
    chance = random.Random(seed)
    texts = [chance.choice(["word ", "A sentence. ", "x"]) * chance.randint(1, 3_000) for _ in range(6)]
    lines = [Line(UUID(int=number), month(1), "Alice", text) for number, text in enumerate(texts)]
    pieces = [
        [texts[source.int][start:end] for source, start, end in zip(each.sources, each.starts, each.ends, strict=True)]
        for each in split(UUID(int=99), "episodes", "open", lines)
    ]
    assert "".join(map("".join, pieces)) == "".join(texts)
    assert max(len("".join(each)) for each in pieces) <= PASSAGE_CHARACTERS
