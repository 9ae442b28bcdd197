"""What a person decides about doctrine, and what a forgotten source takes from it."""

import asyncio

import pytest

from rumen.engine.paid.calls import run_call
from rumen.errors import BadInputError
from rumen.features.doctrine import review
from tests.support.bench import open_bench
from tests.support.notes import WEBHOOKS
from tests.support.review import (
    EXPIRED,
    add_series,
    as_attached,
    change,
    close_window,
    day,
    grow,
    registry,
    scanned_cluster,
)

MARKED = (f"Quokkaberry: {WEBHOOKS[0]}", *WEBHOOKS[1:])


async def while_the_model_drafts(bench, model, interruption):
    await close_window(bench)
    [call] = await bench.admit()
    with model.holding("doctrine"):
        running = asyncio.create_task(run_call(bench.ctx, call))
        await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
        await asyncio.to_thread(interruption)
    await running


async def test_a_draft_never_overwrites_a_decision_made_meanwhile(bench, site, model):
    await add_series(bench, WEBHOOKS[:3])
    reject = "UPDATE doctrine_registry SET status = 'rejected', rejection_reason = 'No'"
    await while_the_model_drafts(bench, model, lambda: site.sql(reject))

    [row] = registry(site)
    assert (row["status"], row["rejection_reason"], row["title"]) == ("rejected", "No", None)
    assert not site.sql("SELECT FROM rumen.tasks")


async def test_a_source_that_is_tagged_during_the_call_leaves_no_draft(bench, site, model):
    ids = await add_series(bench, MARKED)
    tag = "UPDATE memory_items SET privacy_tags = '{health}' WHERE id = %s"
    await while_the_model_drafts(bench, model, lambda: site.sql(tag, [ids[0]]))
    assert registry(site)[0]["doctrine_text"] is None

    await bench.handle(ids[0])
    bench.skip_waits()
    await bench.settle()
    assert len(registry(site)[0]["evidence"]) == 3
    assert "quokkaberry" not in site.dump_of_rumen().lower()


@pytest.mark.parametrize("status", ["drafted", "proposed", "ratified", "rejected"])
async def test_forgetting_removes_the_words_and_reopens_only_a_ratification(bench, site, status):
    ids = await scanned_cluster(bench, MARKED)
    site.sql("UPDATE doctrine_registry SET status = %s, title = 'Mind quokkaberry'", [status])
    assert "quokkaberry" in str(registry(site)[0]["evidence"])

    await change(bench, ids[0])
    await close_window(bench)
    await bench.settle()

    [row] = registry(site)
    assert (row["status"], row["cluster_member_ids"]) == ("drafted" if status == "ratified" else status, ids[1:])
    assert (row["doctrine_text"] is not None) == (status in ("drafted", "ratified"))
    assert "quokkaberry" not in site.dump_of_rumen().lower()


async def test_a_proposal_keeps_its_title_and_its_age(bench, site):
    ids = await scanned_cluster(bench)
    site.sql(
        "UPDATE doctrine_registry SET status = 'proposed', title = 'Idempotent webhooks', updated_at = %s", [day(0)]
    )
    await grow(bench)
    await change(bench, ids[0])

    [row] = registry(site)
    assert (row["title"], row["updated_at"], row["occurrence_count"]) == ("Idempotent webhooks", day(0), 2)


async def test_a_ratified_doctrine_is_a_memory_and_never_a_signal(bench, site):
    await scanned_cluster(bench)
    [row] = registry(site)
    ratified = await review.ratify(bench.ctx, row["id"])
    assert await review.ratify(bench.ctx, row["id"]) == ratified

    [memory] = site.sql("SELECT * FROM memory_items WHERE source_type = 'doctrine'")
    assert (memory["id"], memory["project"], memory["category"]) == (ratified.memory_id, "global", None)
    assert memory["content"] == f"{row['title']}\n\n{row['doctrine_text']}"
    assert memory["metadata"] == {"rumen_doctrine_registry_id": str(row["id"])}
    await bench.handle(memory["id"])
    assert bench.outcome(memory["id"], "extract") == ("skipped", "Rumen's own output")
    with pytest.raises(BadInputError, match="is ratified"):
        await review.reject(bench.ctx, row["id"])

    await change(bench, memory["id"])
    await bench.duty("decisions")
    assert [(each["status"], each["doctrine_text"]) for each in registry(site)] == [("ratified", None)]
    assert (await review.ratify(bench.ctx, row["id"], "Skip duplicate events.")).memory_id not in (None, memory["id"])


async def test_a_ratification_waits_for_its_vector_and_not_past_a_forget(site, model):
    as_attached(site)
    async with open_bench(site) as bench:
        await add_series(bench, EXPIRED)
        ids = await scanned_cluster(bench)
        for row in registry(site):
            ratified = await review.ratify(bench.ctx, row["id"])
            assert (ratified.status, ratified.memory_id) == ("ratified", None)
            assert "OPENAI_API_KEY" in ratified.parked
        for memory_id in ids:
            await change(bench, memory_id)
    async with open_bench(site, model.openai_env) as bench:
        await bench.drain("decision")

    [memory] = site.sql("SELECT content FROM memory_items WHERE source_type = 'doctrine' AND embedding IS NOT NULL")
    assert "certificate" in memory["content"]
    assert "webhook" not in site.dump_of_rumen()


async def test_the_commands_list_show_ratify_and_reject(keyless, site):
    await add_series(keyless, EXPIRED)
    await scanned_cluster(keyless, WEBHOOKS)
    webhooks, expired = (each["id"][:8] for each in site.json("doctrine", "list"))

    shown = site.ok("doctrine", "show", webhooks)
    assert all(f"2026-{date}" in shown for date in ("03-01", "04-15"))
    assert "is now the memory" in site.ok("doctrine", "ratify", webhooks, "--text", "Skip duplicate webhooks.")
    assert site.value("SELECT content FROM memory_items WHERE source_type = 'doctrine'") == "Skip duplicate webhooks."
    [rejected] = site.json("doctrine", "reject", expired, "--reason", "Only staging")
    assert (rejected["status"], rejected["rejection_reason"]) == ("rejected", "Only staging")
    refused = site.run("doctrine", "ratify", expired)
    assert (refused.returncode, "is rejected" in refused.stderr) == (2, True)


async def test_the_same_words_can_be_ratified_again_after_a_forget(keyless, site):
    await scanned_cluster(keyless)
    [row] = registry(site)
    first = await review.ratify(keyless.ctx, row["id"], "Skip duplicate events.")
    site.sql("UPDATE memory_items SET archived = true, is_active = false WHERE id = %s", [first.memory_id])
    await keyless.duty("decisions")

    second = await review.ratify(keyless.ctx, row["id"], "Skip duplicate events.")
    assert second.memory_id not in (None, first.memory_id)


async def test_a_ratification_that_the_store_refuses_is_not_paid_for_at_each_try(site, model):
    as_attached(site)
    site.sql("ALTER TABLE memory_items ADD CONSTRAINT closed CHECK (content !~ '^Skip')")
    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": "none"}) as bench:
        await scanned_cluster(bench)
        assert "closed" in (await review.ratify(bench.ctx, registry(site)[0]["id"], "Skip duplicates.")).parked
        paid = site.sql("SELECT usd FROM rumen.ledger")
        await bench.drain("decision")
        assert site.sql("SELECT usd FROM rumen.ledger") == paid

        site.sql("ALTER TABLE memory_items DROP CONSTRAINT closed")
        await bench.drain("decision")
    assert site.sql("SELECT id FROM memory_items WHERE source_type = 'doctrine' AND embedding IS NOT NULL")


async def test_a_store_with_no_doctrine_type_gets_a_decision_that_is_no_signal(keyless, site):
    site.sql("ALTER TABLE memory_items ADD CHECK (source_type IN ('fact', 'decision', 'bug_fix'))")
    await scanned_cluster(keyless)
    memory_id = (await review.ratify(keyless.ctx, registry(site)[0]["id"])).memory_id
    assert site.sql("SELECT source_type FROM memory_items WHERE id = %s", [memory_id]) == [{"source_type": "decision"}]

    await keyless.handle(memory_id)
    assert keyless.outcome(memory_id, "extract") == ("skipped", "Rumen's own output")
