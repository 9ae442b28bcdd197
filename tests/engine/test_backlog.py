"""The gate's work does not grow with the tasks that wait."""

from rumen.engine.paid.calls import run_call
from rumen.stream import scheduler
from tests.support.bench import open_bench
from tests.support.notes import related_pairs

BACKLOG = 20_000


def park_backlog(site):
    site.sql(
        "INSERT INTO rumen.tasks (pass, key, live, priority, state, reason, space) "
        "SELECT 'synthesize', gen_random_uuid(), false, 0, 'parked', 'no key', 'default' FROM generate_series(1, %s)",
        [BACKLOG],
    )
    site.sql("ANALYZE rumen.tasks")


def versions(site):
    return {(row["key"], row["version"]) for row in site.sql("SELECT key, xmin::text AS version FROM rumen.tasks")}


async def test_once_the_ledger_refuses_a_call_the_gate_admits_none_until_the_next_day(site, model):
    async with open_bench(site) as keyless:
        await keyless.handle(*site.insert_many(text for pair in related_pairs(70) for text in pair), live=False)
    park_backlog(site)
    async with open_bench(site, model.env) as bench:
        # A twentieth of a cent is left of the bulk share, which is less than a call's worst case.
        site.sql(
            "INSERT INTO rumen.ledger (day, usd, bulk_usd) VALUES ((now() AT TIME ZONE 'UTC')::date, 0.9995, 0.9995)"
        )
        for call in await bench.admit():
            await run_call(bench.ctx, call)
        bench.skip_waits()
        assert (await bench.admit(), model.counts().calls) == ([], 0)

        bench.next_day()
        await run_call(bench.ctx, (await bench.admit())[0])
        assert model.counts().calls == 1


async def test_a_start_an_admission_and_a_pause_each_change_few_of_the_parked_tasks(site, model):
    park_backlog(site)
    before = versions(site)
    async with open_bench(site, model.env) as bench:
        assert len(await bench.admit()) == 8
        site.sql("INSERT INTO rumen.pauses VALUES ('writer', now() + interval '1 hour', 1, false, 'rate limit')")
        await bench.settle()
    assert len(versions(site) - before) < BACKLOG / 20
    assert not site.sql("SELECT 1 FROM rumen.tasks WHERE state = 'queued'")


async def test_a_backlog_of_queued_tasks_is_parked_a_part_at_a_time(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_HARD": "1"}) as bench:
        await bench.handle(*site.insert_many(text for pair in related_pairs(100) for text in pair), live=False)
        await bench.admit()
        patterns = site.value("SELECT count(*) FROM rumen.patterns")
        assert 0 < len(bench.insights()) < patterns
        await bench.settle()
        assert len(bench.insights()) == patterns


async def test_each_worker_that_has_a_model_adds_its_calls_in_flight(site, model):
    park_backlog(site)
    env = model.env | {"RUMEN_CALLS_IN_FLIGHT": "20", "RUMEN_PARTITIONS": "2", "RUMEN_MAX_LLM_CALLS_SOFT": "500"}
    async with open_bench(site, env) as first, open_bench(site) as keyless:
        await scheduler.report(keyless.ctx, ready=True)
        assert len(await first.admit()) == 20
        async with open_bench(site, env) as second, open_bench(site, env) as beyond_the_partitions:
            assert len(await second.admit()) == 20
            assert await beyond_the_partitions.admit() == []
