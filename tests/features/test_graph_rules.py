"""From a model's reading of sentences to periods, with no database."""

import random
from collections import Counter
from uuid import UUID

import pytest

from benchmarks.model_server.replies.graph import reply as stand_in
from rumen.features.graph.derivation import facts_from
from rumen.features.graph.entities import entities_from
from rumen.features.graph.observations import Graph, Spelling
from rumen.features.graph.passages import PASSAGE_CHARACTERS, Line, split
from rumen.features.graph.prompt import GraphReply, prompt_for
from rumen.features.graph.reflection import reflect
from rumen.text.names import name_key
from tests.support.conversations import month

PEOPLE = [{"name": name, "type": "person"} for name in ("Ana", "Tom", "Marco", "Priya")]


def fact(triple, status="holds", **fields):
    return dict(zip(("subject", "predicate", "object"), triple.split("|"), strict=True), status=status, **fields)


def switch(triple, **fields):
    return fact(triple, "began", single="object", **fields)


def observe(number, said):
    """`said` is a text for the stand-in, or turns with the facts and entities that a model gives for them."""
    text, *given = [said] if isinstance(said, str) else said
    turns = text.split(" // ")
    lines = [Line(UUID(int=100 * number + n), month(number), "Alice", each, n) for n, each in enumerate(turns)]
    if not given:
        return reflect(GraphReply(**stand_in(prompt_for(lines).items[0])), lines)
    facts = [{"quote": turns[-1]} | each for each in given if "subject" in each]
    return reflect(GraphReply(key="0", entities=[*PEOPLE, *(e for e in given if "name" in e)], facts=facts), lines)


def graph(observed):
    alike = Counter((each.key, each.name, each.type, each.same_as) for one in observed for each in one.mentions)
    entities = entities_from(Graph("default", "p"), [Spelling(*spelling, times) for spelling, times in alike.items()])
    claims = [claim for one in observed for claim in one.claims]
    facts = facts_from(claims, [claim for claim in claims if claim.reaches_others], entities)
    return entities, sorted(facts, key=lambda fact: (fact.t_valid, fact.text, fact.id))


def story(*sayings):
    """One saying a month, from January."""
    _, facts = graph([observe(number, said) for number, said in enumerate(sayings, 1)])
    return "; ".join(f"{f.text} {f.t_valid.month}-{f.t_invalid.month if f.t_invalid else ''}" for f in facts)


@pytest.mark.parametrize(
    "change",
    [
        "We moved to Valkey.",
        "We migrated from Redis to Valkey.",
        ("Valkey ate Redis's lunch.", fact("We|uses|Valkey", "began", replaces="Redis")),
        ("Redis ist weg, jetzt läuft Valkey.", fact("We|runs on|Redis", "ended"), fact("We|uses|Valkey")),
        (
            "Is Redis still there? // No, it went, and Valkey came.",
            fact("We|uses|Redis", "ended", context="Is Redis still there"),
            fact("We|uses|Valkey"),
        ),
    ],
)
def test_a_quoted_change_closes_a_fact_in_any_words(change):
    assert story("We use Redis.", change) == "We use Redis 1-2; We use Valkey 2-"


@pytest.mark.parametrize(
    "remark",
    [
        ("Lunch is at noon.", fact("We|uses|Redis", "ended")),
        ("Redis is fine. // Lunch is at noon.", fact("We|uses|Redis", "ended")),
        ("Redis is fine.", fact("We|uses|Redis", "ended", quote="We dropped Redis")),
        ("Redis is fine.", fact("We|uses|Redis", "ended", quote="")),
        ("Lunch is at noon.", fact("We|uses|Redis", "ended", context="Redis")),
        ("Lunch is at noon.", fact("We|uses|", "ended")),
        ("The redirect is gone.", fact("We|uses|Redis", "ended")),
        ("We dropped the Redis lock.", fact("We|uses|Redis lock", "ended")),
        ("Tom dropped Redis.", fact("Tom|uses|Redis", "ended")),
        ("We drop Redis next year.", fact("We|uses|Redis", "ended", when="next year", since="2025-01-01")),
        ("Should we drop Redis?", fact("We|uses|Redis", "asked")),
    ],
)
def test_nothing_closes_without_a_quotation_about_it(remark):
    assert story("We use Redis.", remark) == "We use Redis 1-"


def test_a_model_that_calls_everything_a_contradiction_closes_nothing():
    def contradicting(text, triple, old):
        subject, predicate, _ = triple.split("|")
        new = fact(triple, "began", single="both", replaces=old)
        return text, new, fact(f"{subject}|{predicate}|{old}", "ended"), fact(f"{subject}|{predicate}|", "ended")

    told = story(
        contradicting("We use Redis.", "We|uses|Redis", "Kafka"),
        contradicting("We use Kafka.", "We|uses|Kafka", "Redis"),
        contradicting("Ana works as CTO.", "Ana|works as|CTO", "treasurer"),
        contradicting("Ana works as treasurer.", "Ana|works as|treasurer", "CTO"),
        contradicting("Lunch for Tom is at noon.", "Tom|works as|CTO", "Ana"),
    )
    assert told == "We use Redis 1-; We use Kafka 2-; Ana works as CTO 3-; Ana works as treasurer 4-"


OWNS = ("Ana owns billing.", fact("Ana|owns|billing"))
LIMIT = ("The API's rate limit is 200.", fact("API|has value|200", purpose="rate limit", single="object"))


@pytest.mark.parametrize(
    ("sayings", "expected"),
    [
        (["We use Redis.", "We now use Valkey."], "We use Redis 1-; We use Valkey 2-"),
        (
            ["We use Redis.", "We moved to Valkey.", "We use Kafka.", "We use Redis again."],
            "We use Redis 1-2; We use Valkey 2-4; We use Kafka 3-; We use Redis 4-",
        ),
        (
            ["We use Redis.", "We moved to Valkey.", "We use Kafka.", "We moved to Valkey."],
            "We use Redis 1-2; We use Valkey 2-; We use Kafka 3-",
        ),
        (["We use Redis and Kafka.", "We moved to Valkey."], "We use Kafka 1-; We use Redis 1-; We use Valkey 2-"),
        (
            ["We use Redis for caching. We use Kafka for events.", "We moved the cache to Valkey."],
            "We use Kafka for events 1-; We use Redis for caching 1-2; We use Valkey for cache 2-",
        ),
        (
            [
                "We use Redis for caching.",
                ("No more Redis for queues.", fact("We|uses|Redis", "ended", purpose="queues")),
            ],
            "We use Redis for caching 1-",
        ),
        (["I live in Paris.", "I moved to Berlin."], "Alice lives in Paris 1-2; Alice lives in Berlin 2-"),
        (
            ["I work at Acme Labs.", ("Still at Acme.", fact("Alice|works at|Acme", single="object"))],
            "Alice works at Acme Labs 1-; Alice works at Acme 2-",
        ),
        (
            [
                ("We are on Node 18.", fact("We|runs on|Node 18")),
                ("We bumped Node to 22.", switch("We|runs on|Node 22")),
            ],
            "We run on Node 18 1-2; We run on Node 22 2-",
        ),
        (["Bob is the CTO.", "Bob is also the treasurer."], "Bob works as CTO 1-; Bob works as treasurer 2-"),
        (["Bob is an analyst.", "Bob was promoted to CTO."], "Bob works as analyst 1-2; Bob works as CTO 2-"),
        (
            [OWNS, ("Tom took over billing from Ana.", fact("Tom|owns|billing", "began", replaces="Ana"))],
            "Ana owns billing 1-2; Tom owns billing 2-",
        ),
        (
            [OWNS, ("Tom has picked up billing.", fact("Tom|leads|billing", "began", single="subject"))],
            "Ana owns billing 1-2; Tom leads billing 2-",
        ),
        (
            [OWNS, ("Tom helps on billing.", fact("Tom|works on|billing", "began"))],
            "Ana owns billing 1-; Tom works on billing 2-",
        ),
        (
            [
                LIMIT,
                (
                    "How fast is the API? // The limit is 500 now.",
                    switch("API|has value|500", purpose="limit", context="the API"),
                ),
            ],
            "API rate limit: 200 1-2; API limit: 500 2-",
        ),
        (
            [LIMIT, ("The API's size limit is 9 now.", switch("API|has value|9", purpose="size limit"))],
            "API rate limit: 200 1-; API size limit: 9 2-",
        ),
        (
            [("Priya is at Acme.", fact("Priya|works at|Acme")), ("Priya has quit.", fact("Priya|works at|", "ended"))],
            "Priya works at Acme 1-2",
        ),
        (
            [
                ("Checkout and Tom both use Redis.", fact("Checkout|uses|Redis"), fact("Tom|uses|Redis")),
                "We dropped Redis.",
            ],
            "Checkout uses Redis 1-2; Tom uses Redis 1-",
        ),
        (
            [
                "Fine.",
                "Fine.",
                ("Ana came to Rome last month.", fact("Ana|lives in|Rome", when="last month", since="2024-02-01")),
            ],
            "Ana lives in Rome 2-",
        ),
        (["Fine.", ("Ana is in Rome.", fact("Ana|lives in|Rome", since="2024-01-01"))], "Ana lives in Rome 2-"),
        ([("We like Rome.", fact("We|like|Rome"), fact("We|sued|Rome"))], "We like Rome 1-"),
        (
            [
                ("Оля живёт в Москве.", fact("Оля|lives in|Москва")),
                ("Оля теперь в Берлине.", switch("Оля|lives in|Берлин")),
            ],
            "Оля lives in Москва 1-2; Оля lives in Берлин 2-",
        ),
        (
            [("田中さんは東京に住んでいます。", fact("田中|lives in|東京"), fact("田中|lives in|大阪"))],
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
        return text, {"name": name, "aliases": [alias]}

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
