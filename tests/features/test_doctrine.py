"""Scanning clusters for doctrine, and having the model draft it."""

import hashlib
from contextlib import suppress
from itertools import pairwise
from uuid import uuid4

import pytest

from rumen.db.pool import lock_derived
from rumen.features.doctrine import review, scan
from rumen.resources import shipped
from tests.support.bench import open_bench
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.review import (
    EXPIRED,
    add_edge,
    add_series,
    close_window,
    derive_again,
    grow,
    load_sample,
    registry,
    scanned_cluster,
)

MORE_WEBHOOKS = (
    "A duplicate webhook event was skipped, since the idempotent handler had stored its event id.",
    "Stripe delivered a webhook twice; storing the event id made the handler idempotent and skipped the duplicate.",
)
NO_OWN_LINKS = {"GRAPH_INFERENCE_THRESHOLD": "1"}


def last_job(site):
    return site.sql("SELECT * FROM doctrine_jobs ORDER BY started_at")[-1]


def drafts_asked(model):
    return sum(request["task"] == "doctrine" for request in model.requests())


def answer_with(model, times=1, **fields):
    model.script("literal", task="doctrine", times=times, reply={"items": [{"key": "0", **fields}]})


async def rescan(bench, ids):
    bench.links_changed(ids)
    await close_window(bench)
    await bench.settle()


@pytest.mark.parametrize("embedder", ["local", "none"])
async def test_the_sample_gives_candidates_with_no_key(site, embedder):
    async with open_bench(site, {"RUMEN_EMBEDDER": embedder}) as bench:
        await load_sample(bench)
        await close_window(bench)
        async with bench.ctx.store.transaction() as conn:
            found = await review.listed(conn)

    assert {each.status for each in found} == {"candidate"}
    assert "stores each event id" in found[0].text
    assert len(found) == 4
    assert last_job(site)["note"] == "no_api_key_phase_b_skipped"
    assert site.value("SELECT count(*) FROM rumen.tasks WHERE pass = 'doctrine' AND state = 'parked'") == 4


async def test_a_cluster_is_drafted_as_outside_readers_expect(bench, site):
    ids = await scanned_cluster(bench)

    [row] = registry(site)
    assert (row["status"], row["origin"], row["occurrence_count"]) == ("drafted", "doctrine-scan", 1)
    assert all(row[name] for name in ("title", "doctrine_text", "trigger_hints", "synthesized_at"))
    assert (row["cluster_member_ids"], row["projects"]) == (ids, ["global"])
    assert row["member_content_hashes"] == [hashlib.md5(text.encode()).hexdigest() for text in WEBHOOKS[:3]]
    assert [each["date"] for each in row["evidence"]] == ["2026-03-01", "2026-03-16", "2026-03-31"]
    job = last_job(site)
    assert (job["status"], job["component_histogram"], job["note"]) == ("done", {"3": 1}, None)
    assert (job["candidates_drafted"], job["llm_calls_made"]) == (1, 1)


@pytest.mark.parametrize("series", [{"days_apart": 1}, {"source_type": "fact"}])
async def test_a_brief_cluster_or_one_of_mere_facts_is_no_candidate(keyless, site, series):
    await rescan(keyless, await add_series(keyless, WEBHOOKS, **series))
    assert not registry(site)


async def test_an_unchanged_cluster_writes_nothing(bench, site, model):
    ids = await scanned_cluster(bench)
    before = site.sql("SELECT xmin::text, * FROM doctrine_registry")

    await rescan(bench, ids)
    await derive_again(bench, ids)
    await rescan(bench, ids)

    assert site.sql("SELECT xmin::text, * FROM doctrine_registry") == before
    assert (last_job(site)["clusters_qualified"], drafts_asked(model)) == (1, 1)


async def test_growth_during_the_wait_is_drafted_once_the_wait_is_over(bench, site, model):
    await scanned_cluster(bench)
    await grow(bench)
    [row] = registry(site)
    assert (row["occurrence_count"], len(row["evidence"]), drafts_asked(model)) == (2, 3, 1)

    site.sql("UPDATE doctrine_registry SET synthesized_at = now() - interval '31 days'")
    site.sql("UPDATE doctrine_jobs SET started_at = now() - interval '1 day'")
    await bench.duty("doctrine round")

    assert (len(registry(site)[0]["evidence"]), drafts_asked(model)) == (4, 2)


async def test_the_daily_round_records_a_job_in_an_idle_store(keyless, site):
    await keyless.duty("doctrine round")

    assert site.value("SELECT count(*) FROM doctrine_jobs WHERE status = 'done' AND completed_at IS NOT NULL") == 1


async def test_the_parts_of_a_split_are_drafted_and_stay_apart(bench, site, model):
    ids = await add_series(bench, WEBHOOKS + MORE_WEBHOOKS)
    answer_with(model, verdict="split", groups=[[each.hex[:8] for each in part] for part in (ids[:3], ids[3:])])
    await rescan(bench, ids)
    await rescan(bench, ids)

    assert [(row["status"], row["rejection_reason"], row["cluster_member_ids"]) for row in registry(site)] == [
        ("rejected", "split-into-subclusters", ids),
        ("drafted", None, ids[:3]),
        ("drafted", None, ids[3:]),
    ]
    await grow(bench, "Idempotent webhook handlers store the event id and skip duplicates that are delivered twice.")
    assert sorted(len(row["cluster_member_ids"]) for row in registry(site)) == [3, 4, 6]


async def test_a_recipe_is_not_paid_for_twice(bench, site, model):
    answer_with(model, verdict="recipe")
    await scanned_cluster(bench)
    await grow(bench)

    [row] = registry(site)
    assert (row["status"], row["rejection_reason"], drafts_asked(model)) == ("rejected", "recipe-level", 1)


async def test_the_owners_live_edges_cluster_and_invalidated_ones_do_not(site):
    async with open_bench(site, NO_OWN_LINKS) as bench:
        first, second, third = await add_series(bench, WEBHOOKS[:3])
        stranger = await bench.add(UNRELATED[0], source_type="decision")
        add_edge(site, first, second, "relates_to", weight=0.9)
        add_edge(site, third, second, "elaborates", weight=0.8)
        add_edge(site, third, stranger, "relates_to")
        await bench.duty("mirror links")
        await close_window(bench)
        assert [row["cluster_member_ids"] for row in registry(site)] == [[first, second, third]]

        site.sql("UPDATE memory_relationships SET invalid_at = now() WHERE relationship_type = 'elaborates'")
        await bench.duty("mirror links")
        await close_window(bench)
    assert not registry(site)


async def test_a_scan_compares_only_the_edges_of_its_own_clusters(keyless):
    site = keyless.site
    far = await add_series(keyless, UNRELATED[:2])
    await close_window(keyless)
    add_edge(site, *far, "relates_to")
    await scanned_cluster(keyless)
    noted = "SELECT 1 FROM rumen.owner_links WHERE low = ANY (%s)"
    assert not site.sql(noted, [far])

    await keyless.duty("mirror links")
    assert site.sql(noted, [far])
    assert keyless.linked == set(far)


async def test_a_scan_stops_partway_along_a_chain_of_links_and_spares_the_cluster_that_it_cut(keyless, monkeypatch):
    site = keyless.site
    cluster = await scanned_cluster(keyless)
    [before] = registry(site)
    chain = [*await add_series(keyless, UNRELATED[:3]), cluster[0]]
    for one, other in pairwise(chain):
        add_edge(site, one, other, "relates_to")
    await keyless.duty("mirror links")
    keyless.linked.clear()

    monkeypatch.setattr(scan, "_MORE_PER_MEMORY", 0)
    for start, most in ((chain[:1], len(chain)), (cluster[:1], 1)):
        monkeypatch.setattr(scan, "_MOST_REACHED", most)
        await scan.scan(keyless.ctx, start)
        assert last_job(site)["pool_size"] == most
        assert registry(site) == [before]

    monkeypatch.undo()
    await scan.scan(keyless.ctx, chain[:1])
    assert last_job(site)["pool_size"] == len({*chain, *cluster})


async def test_a_scan_neither_waits_nor_asks_for_another_space_and_the_daily_one_goes_round_all(site, model):
    def drafted():
        return sorted(row["space"] for row in registry(site) if row["status"] == "drafted")

    async with open_bench(site, model.env | {"DOCTRINE_SCAN_MAX_LLM_CALLS": "1"}) as bench:
        for texts in (EXPIRED, WEBHOOKS[:3]):
            await add_series(bench, texts, space="ana")
        await rescan(bench, ())
        async with bench.ctx.store.transaction() as peer:
            await lock_derived(peer, ["ana"])
            await scanned_cluster(bench)
        assert drafted() == ["ana", "default"]

        await bench.duty("doctrine round")
        await bench.settle()
    assert drafted() == ["ana", "ana", "default"]


async def test_a_link_event_is_sent_only_by_a_commit(keyless):
    ctx, kept, lost = keyless.ctx, uuid4(), uuid4()
    with suppress(ZeroDivisionError):
        async with ctx.store.transaction() as conn:
            ctx.announce_links(conn, [lost])
            raise ZeroDivisionError
    async with ctx.store.transaction() as conn:
        ctx.announce_links(conn, [kept])
        assert not keyless.linked
    assert keyless.linked == {kept}


async def test_links_that_the_owner_deleted_do_not_cluster(keyless, site):
    ids = await add_series(keyless, WEBHOOKS[:3])
    site.sql("DELETE FROM memory_relationships WHERE %s IN (source_id, target_id)", [ids[0]])
    await close_window(keyless)
    assert (registry(site), last_job(site)["edge_count"]) == ([], 1)


async def test_a_member_with_no_vector_is_left_out(keyless, site):
    ids = await add_series(keyless, WEBHOOKS)
    site.sql("DELETE FROM rumen.vectors_local WHERE id = %s", [ids[0]])
    await close_window(keyless)
    assert [row["cluster_member_ids"] for row in registry(site)] == [ids[1:]]


async def test_contradicting_memories_never_share_a_cluster(bench, site):
    ids = await scanned_cluster(bench)
    contrary = await bench.add(WEBHOOKS[3], source_type="decision")
    add_edge(site, contrary, ids[0], "contradicts")
    await close_window(bench)

    assert [row["cluster_member_ids"] for row in registry(site)] == [ids]


async def test_a_cluster_that_says_the_same_reinforces_the_originals_row(site, model):
    vector = str([1.0] + [0.0] * 1535)
    site.sql("INSERT INTO doctrine_registry (status, title, centroid) VALUES ('ratified', 'Kept', %s)", [vector])
    public_tables = (shipped("migrations") / "rumen/007_review.sql").read_text().partition("-- Pairs of")[0]
    site.sql(f"SET search_path = public; {public_tables}")
    async with open_bench(site, model.openai_env) as bench:
        ids = await add_series(bench, UNRELATED[:3], embedding=vector)
        await close_window(bench)

    [row] = registry(site)
    assert (row["title"], row["cluster_member_ids"], row["reinforced_after_ratification"]) == ("Kept", ids, 1)


@pytest.mark.parametrize("mode", ["garbage", "status"])
async def test_a_bad_reply_or_an_outage_is_tried_again(bench, site, model, mode):
    model.script(mode, task="doctrine")
    await scanned_cluster(bench)
    assert (registry(site)[0]["status"], last_job(site)["status"]) == ("candidate", "done")

    bench.skip_waits()
    await bench.settle()
    assert registry(site)[0]["status"] == "drafted"


async def test_a_scan_asks_for_no_more_drafts_than_its_cap(site, model):
    async with open_bench(site, model.env | {"DOCTRINE_SCAN_MAX_LLM_CALLS": "1"}) as bench:
        await add_series(bench, EXPIRED)
        ids = await scanned_cluster(bench)
        assert sorted(row["status"] for row in registry(site)) == ["candidate", "drafted"]
        assert last_job(site)["note"] == "llm_budget_exhausted_this_scan"
        await rescan(bench, ids)
    assert [row["status"] for row in registry(site)] == ["drafted", "drafted"]
