import re
from uuid import uuid4

from rumen.engine.sweep import outstanding
from rumen.insights import listing
from rumen.registry import FEEDS
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.redo import redo, snapshot
from tests.support.review import change, scanned_cluster

YEARS_PASS = """
    UPDATE rumen.installation SET attached_at = attached_at - interval '2 years 1 day';
    UPDATE rumen_jobs SET started_at = started_at - interval '2 years',
                          completed_at = completed_at - interval '2 years';
    UPDATE doctrine_jobs SET started_at = started_at - interval '2 years',
                             completed_at = completed_at - interval '2 years';
    UPDATE rumen.outcomes SET at = at - interval '2 years';
    UPDATE rumen.dead_letters SET at = at - interval '2 years';
    UPDATE rumen.replies SET at = at - interval '2 years';
    UPDATE rumen.ledger SET day = day - 730;
    UPDATE rumen.spend SET day = day - 730"""


def add_job(site, status="done", completed="now()"):
    return site.value(
        "INSERT INTO rumen_jobs (triggered_by, status, started_at, completed_at) "
        f"VALUES ('schedule', %s, now(), {completed}) RETURNING id",
        [status],
    )


async def test_old_bookkeeping_goes_and_all_that_matters_stays(bench, conn, model):
    site = bench.site
    kept = [await bench.add(text) for text in (*TIME_ZONES, UNRELATED[0])]
    [deleted, _] = [await bench.add(text) for text in WEBHOOKS[:2]]
    site.sql("DELETE FROM memory_items WHERE id = %s", [deleted])
    await bench.sweep()
    await bench.duty("idle job")
    originals, killed, asking = (
        add_job(site, completed="clock_timestamp()"),
        add_job(site, "running", "NULL"),
        add_job(site),
    )
    site.sql("INSERT INTO rumen_questions (job_id, question) VALUES (%s, 'Why?')", [asking])
    site.sql("INSERT INTO rumen.dead_letters (id, stage, reason) VALUES (%s, 'decode', '')", [uuid4()])
    changing = (str(deleted), str(bench.ctx.worker_id))
    young = [
        line
        for line in snapshot(site)
        if not re.fullmatch(r"\(\d+,0,-?\d*,default\)", line) and line[1:37] not in changing
    ]

    await bench.duty("retention")
    assert set(young) <= set(snapshot(site))
    assert bench.outcome(deleted, "extract")
    assert not site.sql("SELECT 1 FROM rumen.frequencies WHERE documents = 0")

    site.sql(YEARS_PASS)
    [insight] = bench.insights()
    await bench.duty("retention")

    jobs = {row["id"]: row["status"] for row in site.sql("SELECT * FROM rumen_jobs")}
    assert jobs == {originals: "done", killed: "failed", asking: "done", insight["job_id"]: "done"}
    assert bench.insights() == [insight]
    assert bench.outcome(deleted, "extract") is None
    assert all(bench.outcome(each, "relate") for each in kept)
    assert not any(site.sql(f"SELECT 1 FROM rumen.{table}") for table in ("dead_letters", "spend"))
    # The gate has opened today's row since.
    assert not site.sql("SELECT 1 FROM rumen.ledger WHERE day < current_date - 1")
    assert await outstanding(conn, FEEDS.values()) == []
    assert (await redo(bench)).differences == []


async def test_a_dismissal_lasts_as_long_as_its_insight_could_come_back(keyless, site):
    ids = [await keyless.add(text) for text in TIME_ZONES]
    [insight] = keyless.insights()
    async with keyless.ctx.store.transaction() as conn:
        await listing.mark(conn, insight["id"], "dismissed")
    for each in ids:
        await change(keyless, each)
    site.sql(YEARS_PASS)
    await keyless.duty("retention")
    for each in ids:
        await change(keyless, each, "archived = false, is_active = true")
    assert [(each["id"], each["acted_upon"]) for each in keyless.insights()] == [(insight["id"], True)]

    site.sql("DELETE FROM memory_items")
    await keyless.sweep()
    await keyless.duty("retention")
    marks = "SELECT id FROM rumen.dismissed UNION ALL SELECT id FROM rumen.seen"
    assert site.sql(marks) == [{"id": insight["id"]}] * 2
    site.sql(YEARS_PASS)
    await keyless.duty("retention")
    assert not site.sql(marks)


async def test_old_scans_and_the_edges_of_deleted_memories_go(keyless, site):
    deleted, *kept = await scanned_cluster(keyless)
    site.sql("DELETE FROM memory_items WHERE id = %s", [deleted])
    site.sql("DELETE FROM memory_relationships")
    await keyless.sweep()
    await keyless.duty("mirror links")
    originals = site.value(
        "INSERT INTO doctrine_jobs (triggered_by, status, started_at, completed_at) "
        "VALUES ('schedule', 'done', now(), clock_timestamp()) RETURNING id"
    )
    await keyless.duty("retention")
    assert [site.value(f"SELECT count(*) FROM {table}") for table in ("doctrine_jobs", "rumen.owner_links")] == [2, 3]

    site.sql(YEARS_PASS)
    await keyless.duty("retention")
    assert site.sql("SELECT id FROM doctrine_jobs") == [{"id": originals}]
    # The owner removed this edge, and it must not be written again.
    assert site.sql("SELECT low, high FROM rumen.owner_links") == [{"low": min(kept), "high": max(kept)}]


async def test_a_superseded_reply_goes_unless_it_is_back_in_use(site, model):
    async def write_with(name):
        async with open_bench(site, model.env | {"RUMEN_SYNTH_MODEL": name}) as bench:
            await bench.sweep()
            calls = (await redo(bench)).calls
            # The stand-in says the same for every model.
            unmarked = "WHERE reply ->> 'text' NOT LIKE 'claude%%'"
            site.sql(f"UPDATE rumen.replies SET reply = jsonb_build_object('text', %s::text) {unmarked}", [name])
            await redo(bench)
            return calls

    site.insert_many(TIME_ZONES)
    for name in ("claude-haiku-4-5", "claude-sonnet-4-5", "claude-sonnet-4-6", "claude-haiku-4-5"):
        await write_with(name)
    site.sql(YEARS_PASS)
    async with open_bench(site) as bench:
        await bench.duty("retention")

    assert await write_with("claude-haiku-4-5") == 0
    assert await write_with("claude-sonnet-4-5") == 1
