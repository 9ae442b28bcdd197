import pytest

from rumen.engine.sweep import outstanding
from rumen.registry import FEEDS
from tests.support.bench import open_bench
from tests.support.notes import WEBHOOKS
from tests.support.review import add_series, as_attached, change

WRITING = {"RUMEN_WRITES": "insights"}
MARKED = (f"Quokkaberry: {WEBHOOKS[0]}", WEBHOOKS[1])


@pytest.fixture
async def writing(site, model):
    async with open_bench(site, model.env | WRITING) as bench:
        yield bench


def copies(site):
    return site.sql("SELECT * FROM memory_items WHERE project = 'rumen-insights'")


async def written_back(bench, texts=MARKED):
    ids = await add_series(bench, texts)
    await bench.sweep()
    return ids


async def is_quiet(bench):
    async with bench.ctx.store.transaction() as conn:
        return not await outstanding(conn, FEEDS.values())


async def test_a_copy_fits_the_stores_checks_and_is_never_a_signal(writing, site, model):
    site.sql("ALTER TABLE memory_items ADD CHECK (category IN ('technical', 'business'))")
    await written_back(writing)
    await writing.sweep()

    [insight], [copy] = writing.insights(), copies(site)
    assert (copy["content"], copy["metadata"]["rumen_insight_id"]) == (insight["insight_text"], str(insight["id"]))
    assert writing.outcome(copy["id"], "extract") == ("skipped", "Rumen's own output")
    assert await is_quiet(writing)
    assert len(model.requests()) == 1


async def test_only_model_written_insights_are_copied_and_only_once_allowed(site, model):
    for env in (WRITING, model.env):
        async with open_bench(site, env) as bench:
            await (bench.settle() if bench.insights() else written_back(bench))
            await bench.sweep()
        assert not copies(site)

    async with open_bench(site, model.env | WRITING) as bench:
        await bench.sweep()
    assert len(copies(site)) == 1


async def test_a_rewritten_insight_replaces_its_copy(writing, site):
    await written_back(writing)
    [first] = copies(site)
    await written_back(writing, WEBHOOKS[2:])

    [second] = copies(site)
    assert first["content"] != second["content"] == writing.insights()[0]["insight_text"]


async def test_a_recalled_copy_goes_with_its_source_even_after_write_back_is_turned_off(site, model):
    async with open_bench(site, model.env | WRITING) as bench:
        ids = await written_back(bench)
    assert "Quokkaberry" in copies(site)[0]["content"]
    site.sql("UPDATE memory_items SET recall_count = 3, last_recalled_at = now(), recall_boost = 1.2")

    async with open_bench(site) as bench:
        await change(bench, ids[0])
    assert not copies(site)
    assert "Quokkaberry" not in site.dump_of_rumen()


@pytest.mark.parametrize(
    "assignments",
    [
        "content = 'My own wording.'",
        "reinforcement_count = 2",
        "metadata = metadata || '{\"reinforcements\": []}'",
        "archived = true, is_active = false",
    ],
)
async def test_a_copy_that_a_client_changed_is_the_owners_until_a_source_goes(writing, site, assignments):
    ids = await written_back(writing)
    await change(writing, copies(site)[0]["id"], assignments)
    theirs = copies(site)

    await written_back(writing, WEBHOOKS[2:])
    assert copies(site) == theirs
    assert await is_quiet(writing)

    await change(writing, ids[0])
    assert copies(site) == (theirs if "own wording" in assignments else [])


async def test_a_copy_that_is_locked_does_not_hold_up_a_forget(writing, site):
    ids = await written_back(writing)
    with site.connect(autocommit=False) as client:
        client.execute("SELECT FROM memory_items WHERE project = 'rumen-insights' FOR UPDATE")
        await change(writing, ids[0])
        assert (len(copies(site)), writing.insights()) == (1, [])

    await writing.drain("writeback")
    assert not copies(site)


async def test_on_an_attached_store_the_copy_waits_for_its_vector(site, model):
    as_attached(site)
    async with open_bench(site, model.env | WRITING) as bench:
        await written_back(bench)
        assert await is_quiet(bench)
        outcome, reason = bench.outcome(bench.insights()[0]["id"], "writeback")
    assert (copies(site), outcome, "OPENAI_API_KEY" in reason) == ([], "parked", True)

    async with open_bench(site, model.env | model.openai_env | WRITING) as bench:
        await bench.drain("writeback")
    assert copies(site)[0]["embedding"] is not None


async def test_a_copy_that_the_store_refuses_is_not_paid_for_at_each_try(site, model):
    as_attached(site)
    site.sql("ALTER TABLE memory_items ADD CONSTRAINT closed CHECK (project <> 'rumen-insights')")
    async with open_bench(site, model.env | model.openai_env | WRITING | {"RUMEN_EMBEDDER": "none"}) as bench:
        await written_back(bench)
        paid = site.sql("SELECT usd FROM rumen.ledger")
        await bench.drain("writeback")
        assert (copies(site), site.sql("SELECT usd FROM rumen.ledger")) == ([], paid)

        site.sql("ALTER TABLE memory_items DROP CONSTRAINT closed")
        await bench.drain("writeback")
    assert copies(site)[0]["embedding"] is not None
