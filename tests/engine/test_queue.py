"""The queue of work that waits, with two workers."""

import asyncio
from uuid import UUID, uuid4

import pytest

from docs.reference.generate import tables
from rumen.db import queue
from rumen.engine.plugin import Deferred
from rumen.ops.why import trails
from rumen.registry import PASSES
from rumen.resources import shipped
from rumen.stream.monitor import health_queries
from rumen.stream.poller import drain
from tests.support.bench import open_bench
from tests.support.notes import WEBHOOKS

IDS = [UUID(int=n) for n in range(1, 11)]


@pytest.fixture
async def other(site):
    async with open_bench(site) as bench:
        yield bench


def left(site):
    return {row["id"]: row["reason"] for row in site.sql("SELECT id, reason FROM rumen.queue")}


async def test_two_workers_share_what_is_due_in_bounded_batches(keyless, other, site, conn):
    batches, both = [], asyncio.Barrier(2)

    async def handle(ctx, ids):
        batches.append((ctx.worker_id, ids))
        if len(batches) <= 2:
            await both.wait()

    await queue.put(conn, "job", IDS[1:], "now")
    await queue.put(conn, "job", IDS[:1], "later", 3600)
    await asyncio.gather(*(drain(Deferred("job", handle, batch=2), each.ctx) for each in (keyless, other)))
    assert sorted(each for _, ids in batches for each in ids) == IDS[1:]
    assert (len({worker for worker, _ in batches}), max(len(ids) for _, ids in batches)) == (2, 2)
    assert left(site) == {IDS[0]: "later"}


async def test_a_claim_holds_when_its_row_is_queued_again_and_ends_with_its_worker(keyless, other, site, conn):
    async def claim(bench):
        return await queue.claim(conn, bench.ctx.worker_id, "job", 5, newest_first=False)

    await queue.put(conn, "job", IDS[:1], "first")
    site.sql("UPDATE rumen.workers SET seen_at = now()")
    assert await claim(keyless) == IDS[:1]
    await queue.put(conn, "job", IDS[:1], "second")
    assert await claim(other) == []
    await queue.finish(conn, keyless.ctx.worker_id, "job", IDS[:1])
    assert await claim(other) == IDS[:1]

    site.sql("UPDATE rumen.workers SET seen_at = now() - interval '9 seconds' WHERE id = %s", [other.ctx.worker_id])
    assert await claim(keyless) == IDS[:1]
    await queue.finish(conn, other.ctx.worker_id, "job", IDS[:1])
    assert left(site) == {IDS[0]: "second"}


async def test_a_backlog_that_is_held_up_costs_one_batch(keyless, conn):
    tried = []

    async def handle(_, ids):
        tried.extend(ids)
        await queue.park(conn, "job", ids, "no key")

    await queue.put(conn, "job", IDS, "now")
    assert (await drain(Deferred("job", handle, batch=3), keyless.ctx), len(tried)) == (False, 3)


async def test_a_row_whose_handler_raises_holds_up_no_other(keyless, site, conn):
    async def handle(_, ids):
        if IDS[3] in ids:
            raise KeyError

    await queue.put(conn, "job", IDS, "now")
    await drain(Deferred("job", handle), keyless.ctx)
    assert list(left(site)) == [IDS[3]]
    assert "KeyError" in left(site)[IDS[3]]


async def test_status_and_why_give_the_reason_for_all_that_waits(site, conn):
    async with open_bench(site, {"RUMEN_WRITES": "none"}) as bench:
        pair = [await bench.add(text, source_type="decision") for text in WEBHOOKS[:2]]
        [insight] = bench.insights()
    shown = {(each.stage, each.name): each for each in await health_queries.backlog(conn)}
    assert "RUMEN_WRITES" in shown["parked", "links"].reason
    assert (shown["scheduled", "doctrine"].events, shown["scheduled", "embed"].events) == (2, 1)
    steps = [step for step in await trails(conn, [min(pair), insight["id"]]) if step.outcome == "parked"]
    assert [step.stage for step in steps].count("links") == 1
    assert {(step.stage, step.reason) for step in steps} >= {
        (name, shown["scheduled", name].reason) for name in ("doctrine", "embed")
    }


def test_the_reference_lists_the_columns_that_the_migrations_leave(site):
    found = site.sql(
        "SELECT '`rumen.' || table_name || '`' AS name, "
        "string_agg(column_name, ', ' ORDER BY ordinal_position) AS all "
        "FROM information_schema.columns "
        "WHERE table_schema = 'rumen' AND table_name NOT IN ('migrations', 'changes') "
        "GROUP BY 1"
    )
    listed = {name: columns for name, columns, _ in tables("rumen") if name.startswith("`rumen.")}
    assert listed == {row["name"]: row["all"] for row in found}


def test_what_the_last_release_left_waiting_is_carried_over(site):
    files = sorted((shipped("migrations") / "rumen").glob("*.sql"))
    [migration] = (each for each in files if each.name == "019_queue.sql")
    ids = {
        name: uuid4() for name in ("index", "extract", "stamp", "promote", "embed", "decision", "writeback", "boost")
    }
    with site.connect(autocommit=False) as store:
        store.execute("DROP SCHEMA rumen CASCADE; CREATE SCHEMA rumen")
        for earlier in files[: files.index(migration)]:
            store.execute(earlier.read_text())
        store.execute(
            """
            INSERT INTO rumen.outcomes (id, stage, feed, hash, outcome, reason) VALUES
                ('{index}', 'index', 'memory_items', '', 'parked', 'no key'),
                ('{extract}', 'extract', 'memory_sessions', '', 'parked', 'not quiet'),
                ('{stamp}', 'stamp', 'memory_sessions', '', 'parked', 'locked'),
                ('{promote}', 'promote', 'memory_inbox', '', 'parked', 'capped'),
                (gen_random_uuid(), 'index', 'memory_items', '', 'done', '');
            INSERT INTO rumen.proposals (id, hash, waits_for) VALUES ('{promote}', '', 'cap'), ('{index}', '', NULL);
            ALTER TABLE rumen.unembedded DROP CONSTRAINT unembedded_id_fkey;
            INSERT INTO rumen.unembedded (id) VALUES ('{embed}');
            INSERT INTO rumen.decisions (id, project, source_type, metadata, content, content_hash, parked)
            VALUES ('{decision}', '', '', '1', 'Yes.', '', 'refused'), ('{index}', '', '', '1', NULL, '', NULL);
            INSERT INTO rumen.written_back (id, parked) VALUES ('{writeback}', 'no vector'), ('{index}', NULL);
            INSERT INTO rumen.links (low, high, weight, opposed, pending) VALUES
                ('{0}', '{1}', 1, false, true), ('{0}', '{2}', 1, false, true), ('{1}', '{2}', 1, false, false);
            INSERT INTO rumen.boosts (memory_id, due_at) VALUES ('{boost}', now() + '1 day'), ('{index}', NULL);
            INSERT INTO rumen.next_generation (embedder, blocked) VALUES ('openai', 'no budget');
            UPDATE rumen.installation SET vectors_retired_at = now();
            """.format(*IDS, **ids)
        )
        store.execute(migration.read_text())
        rows = store.execute("SELECT kind, id, reason, parked, due_at > now() AS later FROM rumen.queue").fetchall()
        store.rollback()
    ids |= {"links": IDS[0], "generation": queue.ONCE[0], "old vectors": queue.ONCE[0]}
    assert sorted((row["kind"], row["id"]) for row in rows) == sorted(ids.items())
    assert ids.keys() <= {work.kind for each in PASSES for work in each.deferred}
    assert {row["kind"] for row in rows if row["later"]} == {"boost", "old vectors"}
    reasons = {row["reason"] for row in rows if row["parked"]}
    assert reasons > {"no key", "not quiet", "locked", "capped", "refused", "no vector", "no budget"}
