import asyncio
import json
import random
from uuid import UUID

import pytest

from rumen.engine.paid.calls import run_call
from rumen.features.graph import episodes
from rumen.features.graph.passages import PASSAGE_CHARACTERS
from rumen.search.graph import facts_at, facts_of, known_entity, walk
from rumen.search.graph_queries import neighbourhood
from tests.support.bench import open_bench
from tests.support.conversations import forget, month, periods, say, submit


@pytest.fixture
async def bench(site, model):
    """Without vectors, which nothing here depends on."""
    async with open_bench(site, model.env | {"RUMEN_EMBEDDER": "none"}) as bench:
        yield bench


def script(model, entities, facts):
    facts = [dict(zip(("subject", "predicate", "object", "status", "quote"), fact, strict=True)) for fact in facts]
    model.script("literal", reply={"items": [{"key": "0", "entities": entities, "facts": facts}]})


async def look_up(conn, name, as_of=None, project=None):
    return [hit.text for hit in await known_entity(conn, name, projects=project and [project], as_of=as_of, limit=10)]


def ids_of(site, kind):
    return {row["text"]: row["id"] for row in site.sql("SELECT id, text FROM rumen.documents WHERE kind = %s", [kind])}


@pytest.mark.parametrize("order", [1, -1])
async def test_a_replaced_fact_is_closed_in_either_order(bench, conn, model, order):
    for text, number in [("We use Redis.", 1), ("We moved to Valkey.", 6)][::order]:
        await say(bench, text, at=month(number))

    facts, turns = ids_of(bench.site, "fact"), ids_of(bench.site, "turn")
    assert [fact.text for fact in (await facts_at(conn, facts.values(), None)).values()] == ["We use Valkey"]
    [then] = (await facts_at(conn, facts.values(), month(3))).values()
    assert (then.text, then.t_valid, then.t_invalid) == ("We use Redis", month(1), month(6))
    assert then.sources == [turns["Alice: We use Redis."]]
    for as_of, closed in ((None, True), (month(3), False)):
        assert [each.closed for each in (await facts_of(conn, then.sources, as_of))[then.sources[0]]] == [closed]
    assert await look_up(conn, " VALKEY?") == ["Valkey (tool): We moved to Valkey.", "We use Valkey"]
    assert await look_up(conn, "valkey", month(3)) == await look_up(conn, "valkey", project="other") == []
    assert (await look_up(conn, "redis"))[1:] == []
    assert (await look_up(conn, "redis", month(3)))[1:] == ["We use Redis"]
    picture = await neighbourhood(conn, "we", project="global", as_of=None)
    assert [node.name for node in picture.neighbours] == ["Redis", "Valkey"]
    assert [(fact.text, fact.valid) for fact in picture.facts] == [("We use Valkey", True), ("We use Redis", False)]
    sizes = [len(json.dumps(request["body"])) for request in model.requests()]
    assert len(sizes) == 2
    assert max(sizes) < 10_000


async def test_a_second_role_keeps_the_first_unless_its_end_is_quoted(bench, model):
    await say(bench, "Alice is the CTO.", at=month(1), speaker="Bob")
    script(
        model,
        [{"name": "Alice", "type": "person"}, {"name": "treasurer", "type": "role"}, {"name": "CTO", "type": "role"}],
        [
            ("Alice", "works as", "treasurer", "began", "is now treasurer"),
            ("Alice", "works as", "CTO", "ended", "is now treasurer"),
        ],
    )
    await say(bench, "Alice, the CTO, is now treasurer.", at=month(2), speaker="Bob")
    assert periods(bench.site) == [("Alice works as CTO", 1, None), ("Alice works as treasurer", 2, None)]


async def test_what_the_text_does_not_hold_is_stored_nowhere(bench, model):
    script(
        model,
        [
            {"name": "Redis", "summary": "We use Redis with Memcached", "aliases": ["Dragonfly"]},
            {"name": "Memcached", "type": "datastore"},
        ],
        [
            (*triple.split(), "holds", "We use Redis")
            for triple in ("We uses Redis", "We uses Memcached", "Mallory uses Redis", "We sued Redis")
        ],
    )
    await say(bench, "We use Redis.", at=month(1))
    assert periods(bench.site) == [("We use Redis", 1, None)]
    dump = bench.site.dump_of_rumen().lower()
    assert [word for word in ("memcached", "dragonfly", "mallory", "sued") if word in dump] == []


async def test_aliases_merge_and_a_forget_takes_back_only_its_own_words(bench, conn):
    await say(bench, "We use K8s.", at=month(1))
    bridge = await say(bench, "We use Kubernetes (K8s) despite the walrus.", at=month(2))
    [fact] = bench.site.sql("SELECT text, sources FROM rumen.facts")
    assert (fact["text"], len(fact["sources"])) == ("We use Kubernetes", 2)
    assert await look_up(conn, "k8s") == await look_up(conn, "kubernetes")
    assert "walrus" in (await look_up(conn, "k8s"))[0]
    assert (await neighbourhood(conn, "k8s")).entity.aliases == ["K8s"]

    await forget(bench, bridge)

    assert await look_up(conn, "k8s") == ["K8s (tool): We use K8s.", "We use K8s"]
    dump = bench.site.dump_of_rumen().lower()
    assert "walrus" not in dump
    assert "kubernetes" not in dump


async def test_a_forget_counts_before_a_worker_has_seen_it_even_in_mid_call(bench, conn, model):
    read = await say(bench, "We use Redis.", at=month(1))
    in_flight = await submit(bench, "We use Kafka.", at=month(2))
    [call] = await bench.admit()
    with model.holding():
        running = asyncio.create_task(run_call(bench.ctx, call))
        await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
        waiting = await submit(bench, "We use Flink.", at=month(3))
        for episode_id in (read, in_flight, waiting):
            await episodes.forget(conn, episode_id)
    await running
    await bench.settle()

    assert len(model.requests()) == 2
    assert await look_up(conn, "redis") == []
    assert await facts_at(conn, ids_of(bench.site, "fact").values(), None) == {}
    assert "Kafka" not in bench.site.dump_of_rumen()
    await bench.sweep()
    assert bench.site.sql("SELECT key FROM rumen.tasks UNION SELECT id FROM rumen.documents") == []


async def test_a_long_episode_is_split_and_read_whole(bench, conn, model):
    sentence = "the weather was much as it had been. "
    filler = sentence * 150
    episode_id = await say(
        bench, f"We use Redis. {filler} We moved to Valkey. {filler}", "I work at Acme.", at=month(1)
    )

    progress = await episodes.progress(conn, episode_id)
    assert (progress.state, progress.passages, progress.passages_read, progress.facts) == ("done", 3, 3, 3)
    assert periods(bench.site) == [("Alice works at Acme", 1, None), ("We use Redis", 1, 1), ("We use Valkey", 1, None)]
    shown = [json.dumps(request["body"]).count(sentence) * len(sentence) for request in model.requests()]
    assert max(shown) <= PASSAGE_CHARACTERS

    bench.site.sql("DELETE FROM rumen.outcomes WHERE id = %s", [episode_id])
    await bench.sweep()
    assert await episodes.progress(conn, episode_id) == progress
    assert len(model.requests()) == 3


async def test_the_walk_is_bounded_and_does_not_follow_hubs(bench, conn):
    chain = ["Ann reports to Ben.", "Ben reports to Cy.", "Cy reports to Di.", "Di reports to Ed.", "Ann uses Git."]
    await say(bench, *chain, at=month(1))
    for group in "AB":
        await say(bench, *(f"User{group}{number} uses Git." for number in range(13)), at=month(2))
    seed = [ids_of(bench.site, "turn")["Alice: Ann reports to Ben."]]
    texts = {key: text for text, key in ids_of(bench.site, "fact").items()}

    reached = await walk(conn, seed, projects=None, as_of=None)

    assert {texts[key]: depth for key, depth in reached.items() if key in texts} == {
        "Ann reports to Ben": 1,
        "Ann uses Git": 1,
        "Ben reports to Cy": 1,
        "Cy reports to Di": 2,
    }
    assert reached[ids_of(bench.site, "turn")["Alice: Cy reports to Di."]] == 2
    assert await walk(conn, seed, projects=["other"], as_of=None) == {}


async def test_memories_are_fed_only_on_request_and_edits_and_forgets_follow(site, model):
    env = model.env | {"RUMEN_EMBEDDER": "none"}
    async with open_bench(site, env) as bench:
        await bench.add("We use Redis in the checkout service.", created_at=month(1))
        await bench.duty("graph memories")
        assert model.requests() == []
    async with open_bench(site, env | {"RUMEN_GRAPH_MEMORIES": "1"}) as bench:
        await bench.duty("graph memories")
        moved = await bench.add("I moved to Valkey after a long evaluation.", created_at=month(2))
        assert periods(site) == [("We use Redis", 1, 2), ("We use Valkey", 2, None)]

        site.sql("UPDATE memory_items SET content = replace(content, 'Valkey', 'Garnet') WHERE id = %s", [moved])
        await bench.sweep()
        assert periods(site) == [("We use Redis", 1, 2), ("We use Garnet", 2, None)]
        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [moved])
        await bench.sweep()
        assert periods(site) == [("We use Redis", 1, None)]
        await bench.handle(site.insert("We use Flink to total the day's orders."))
    model.reset()
    async with open_bench(site, env) as bench:
        await bench.settle()
    assert [request for request in model.requests() if request["task"] == "graph"] == []


_THINGS = ("Redis", "Valkey", "Postgres", "PostgreSQL", "Pg")
_SAYINGS = (
    *("We use {}.", "We moved to {}.", "We moved from {} to {}.", "We no longer use {}.", "We use {} again."),
    *("We use {} for queues.", "We use {} ({}).", "{} runs on {}.", "Bob uses {}.", "Bob Smith (Bob) uses {}."),
    *("Bob Jones (Bob) uses {}.", "Checkout uses {}."),
)
_TABLES = ("entities", "names", "facts", "mentions", "replies", "frequencies", "documents")


def snapshot(site):
    """Without what tells the order of arrival."""
    query = "SELECT to_jsonb(t) - 'arrival' - 'at' - 'edited' AS row FROM rumen.{} t ORDER BY 1"
    found = {table: [each["row"] for each in site.sql(query.format(table))] for table in _TABLES}
    return found | {"frequencies": [row for row in found["frequencies"] if row["documents"]]}


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_gives_one_graph_and_a_forgotten_episode_leaves_no_mark(bench, seed):
    chance = random.Random(seed)

    def conversation():
        texts = [chance.choice(_SAYINGS).format(*chance.sample(_THINGS, 2)) for _ in range(chance.randint(1, 2))]
        return texts, {"at": month(chance.randint(1, 5)), "id": str(UUID(int=chance.getrandbits(128)))}

    kept, regretted = [conversation() for _ in range(8)], [conversation() for _ in range(4)]
    for texts, options in kept:
        await say(bench, *texts, **options)
    expected = snapshot(bench.site)
    assert len(expected["facts"]) > 3

    tables = ", ".join(f"rumen.{name}" for name in (*_TABLES, "episodes", "passages", "outcomes"))
    bench.site.sql(f"TRUNCATE {tables} CASCADE")
    mixed = chance.sample(kept + regretted, 12)
    await asyncio.gather(*(submit(bench, *texts, **options) for texts, options in mixed))
    while calls := await bench.admit():
        await asyncio.gather(*(run_call(bench.ctx, call) for call in calls))
    assert snapshot(bench.site)["facts"] != expected["facts"]
    for _, options in regretted:
        await forget(bench, UUID(options["id"]))

    assert snapshot(bench.site) == expected
