from uuid import uuid4

import pytest
from psycopg.types.json import Jsonb

from rumen.engine.sweep import outstanding
from rumen.registry import FEEDS
from tests.support.bench import open_bench

FEED = "memory_recall_log"


@pytest.fixture
def memory(site):
    return site.insert("Retry only what is safe to repeat.")


def recall(site, memory, times=1, cited=0):
    hits = [{"memory_id": str(memory), "cited": n < cited} for n in range(times)]
    assert site.value("SELECT log_recall_hits(%s)", [Jsonb(hits)]) == times


def cite(site, memory):
    assert site.value("SELECT mark_recall_feedback(%s)", [Jsonb([str(memory)])]) == 1


def boost(site, memory):
    return site.value("SELECT recall_boost::float8 FROM memory_items WHERE id = %s", [memory])


def row_versions(site):
    return site.sql("SELECT xmin::text FROM memory_items UNION ALL SELECT xmin::text FROM rumen.boosts")


def let_days_pass(site, days):
    """Moves every clock back together, so that nothing looks like news."""
    span = f"interval '{days} days'"
    site.sql(f"""
        UPDATE memory_items SET last_recalled_at = last_recalled_at - {span};
        UPDATE memory_recall_log SET created_at = created_at - {span};
        UPDATE rumen.queue SET due_at = due_at - {span};
        UPDATE rumen.boosts SET written_at = written_at - {span}""")


async def unfinished(bench):
    async with bench.ctx.store.transaction() as conn:
        return [row.id for row in await outstanding(conn, [FEEDS[FEED]])]


async def test_a_boost_depends_on_telemetry_and_not_on_how_often_it_is_handled(keyless, site, memory):
    recall(site, memory, 5, cited=2)
    assert await unfinished(keyless) == [memory]
    await keyless.handle(memory, feed=FEED)
    assert (boost(site, memory), await unfinished(keyless)) == (1.528, [])
    assert keyless.outcome(memory, "reinforce") == ("done", "recall_boost is 1.528 (5 recent recalls, 2 cited)")

    before = row_versions(site)
    for _ in range(3):
        await keyless.handle(memory, feed=FEED)
    assert row_versions(site) == before

    site.sql("TRUNCATE rumen.boosts, rumen.outcomes")
    await keyless.handle(memory, feed=FEED)
    assert boost(site, memory) == 1.528


async def test_every_boost_decays_to_one_with_no_new_event(keyless, site):
    ids = site.insert_many(f"Note {n}" for n in range(600))
    site.sql("SELECT log_recall_hits(jsonb_agg(jsonb_build_object('memory_id', id, 'cited', true))) FROM memory_items")
    await keyless.handle(*ids, feed=FEED)
    for days, expected in [(0, 1.221), (30, 1.111), (200, 1.0)]:
        let_days_pass(site, days)
        await keyless.drain("boost", early=False)
        assert site.sql("SELECT DISTINCT recall_boost::float8 AS boost FROM memory_items") == [{"boost": expected}]
    assert site.value("SELECT count(*) FROM rumen.queue") == 0


async def test_a_boost_that_the_original_left_stuck_returns_to_one(keyless, site, memory):
    updates = [{"id": str(memory), "boost": 9}, {"id": str(uuid4()), "boost": 1}]
    assert (site.value("SELECT set_recall_boost(%s)", [Jsonb(updates)]), boost(site, memory)) == (1, 2)
    await keyless.duty("unannounced boosts")
    assert (boost(site, memory), await unfinished(keyless)) == (1, [])


async def test_a_burst_costs_few_writes_and_a_citation_does_not_wait(keyless, site, memory, monkeypatch):
    monkeypatch.setattr("rumen.features.reinforce.feature._REST_SECONDS", 3600)
    seen = set()
    for _ in range(10):
        recall(site, memory)
        await keyless.handle(memory, feed=FEED, live=False)
        seen.add(boost(site, memory))
    assert (seen, await unfinished(keyless)) == ({1.08}, [memory])

    site.sql("UPDATE rumen.queue SET due_at = due_at - interval '1 hour'")
    site.sql("UPDATE rumen.boosts SET written_at = now() - interval '1 hour'")
    await keyless.drain("boost", early=False)
    assert boost(site, memory) == 1.565
    cite(site, memory)
    await keyless.handle(memory, feed=FEED, live=False)
    assert (boost(site, memory), await unfinished(keyless)) == (1.632, [])


async def test_a_purge_is_no_work_and_hides_no_later_citation(keyless, site, memory):
    recall(site, memory, 5, cited=3)
    let_days_pass(site, 100)
    recall(site, memory)
    await keyless.handle(memory, feed=FEED)
    site.sql("DELETE FROM memory_recall_log WHERE created_at < now() - interval '90 days'")
    assert await unfinished(keyless) == []
    cite(site, memory)
    assert await unfinished(keyless) == [memory]


@pytest.mark.parametrize(
    ("env", "outcome", "catch_up"),
    [
        ({"RUMEN_WRITES": "none"}, "parked", "sweep"),
        ({"RUMEN_REINFORCE_DRY_RUN": "1"}, "skipped", "unannounced boosts"),
    ],
)
async def test_observing_and_a_dry_run_write_nothing_and_catch_up(site, memory, env, outcome, catch_up):
    recall(site, memory, 5, cited=2)
    async with open_bench(site, env) as observer:
        await observer.sweep()
        result, reason = observer.outcome(memory, "reinforce")
        assert (result, boost(site, memory), await unfinished(observer)) == (outcome, 1, [])
        assert "would set recall_boost to 1.528" in reason
        assert not site.value("SELECT written FROM rumen.boosts")
    async with open_bench(site) as bench:
        await (bench.sweep() if catch_up == "sweep" else bench.duty(catch_up))
    assert (boost(site, memory), site.value("SELECT written FROM rumen.boosts")) == (1.528, True)


async def test_a_row_that_its_owner_has_locked_is_not_waited_for(keyless, site, memory):
    recall(site, memory)
    with site.connect(autocommit=False) as owner:
        owner.execute("SELECT 1 FROM memory_items FOR UPDATE")
        await keyless.handle(memory, feed=FEED)
    assert boost(site, memory) == 1
    site.sql("UPDATE rumen.queue SET due_at = due_at - interval '2 seconds'")
    await keyless.drain("boost", early=False)
    assert boost(site, memory) == 1.08


async def test_older_stores_and_unknown_memories_are_skipped_with_a_reason(keyless, site, memory):
    unknown = uuid4()
    recall(site, memory), recall(site, unknown)
    site.sql("ALTER TABLE memory_items DROP recall_boost")
    await keyless.handle(memory, unknown, feed=FEED)
    assert "migration 032" in keyless.outcome(memory, "reinforce")[1]
    assert keyless.outcome(unknown, "reinforce") == ("skipped", "no memory has this id")
    assert await unfinished(keyless) == []

    site.sql("DROP TABLE memory_recall_log, memory_inbox; ALTER TABLE memory_items DROP recall_count")
    for duty in ("sweep", "unannounced boosts", "drop indexed proposals"):
        await keyless.duty(duty)
    await keyless.drain("boost")
    assert site.sql("SELECT 1 FROM rumen.boosts") == []
