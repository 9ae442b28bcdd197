"""Work follows the change, not the store. Postgres counts the rows that each table and index returns."""

from collections import Counter
from contextlib import asynccontextmanager

from rumen.db.connection import fetch
from rumen.db.pool import Store
from rumen.db.sql import load_sql
from rumen.engine import retention, sweep, walks
from rumen.registry import DUTIES, FEEDS
from rumen.stream.monitor import health_queries
from tests.support.notes import WEBHOOKS

MANY = 5_000
ROWS_READ = """
SELECT relname, pg_stat_get_xact_tuples_returned(oid) AS rows FROM pg_class
WHERE relnamespace::regnamespace::text IN ('public', 'rumen')
"""
# As if each note had been handled and linked to the next, and an earlier Rumen had written an insight for it.
FILL = f"""
CREATE TEMPORARY TABLE notes AS SELECT id, hash, lead(id) OVER (ORDER BY id) AS next FROM (%s) hashed;
INSERT INTO rumen.outcomes (id, stage, feed, hash, outcome, reason)
SELECT id, unnest(ARRAY['extract', 'index', 'relate']), 'memory_items', hash, 'done', '' FROM notes;
INSERT INTO rumen.documents (id, created_at, kind, project, hash, copy_key, weights, terms, text, routine, space)
SELECT n.id, created_at, 'memory', 'other', n.hash, n.id, weights, ARRAY[-7], 'A note', false, 'default'
FROM notes n, (SELECT * FROM rumen.documents LIMIT 1) like_this;
INSERT INTO rumen.judged SELECT (jsonb_populate_record(j, jsonb_build_object('id', n.id))).*
FROM notes n, (SELECT j FROM rumen.judged j LIMIT 1) like_this;
INSERT INTO rumen.frequencies (term, documents, space) SELECT n, 1, 'other' FROM generate_series(1, {MANY}) n;
INSERT INTO memory_relationships (source_id, target_id, relationship_type)
SELECT id, next, 'relates_to' FROM notes WHERE next IS NOT NULL;
INSERT INTO rumen.owner_links (low, high, state, indexed)
SELECT id, next, 'related', true FROM notes WHERE next IS NOT NULL;
INSERT INTO rumen_insights (id, job_id, source_memory_ids, projects, insight_text, confidence)
SELECT gen_random_uuid(), (SELECT id FROM rumen_jobs LIMIT 1), ARRAY[id], ARRAY['other'], 'Noted', 0.5 FROM notes;
ANALYZE
"""
PARKED = """
INSERT INTO rumen.tasks (pass, key, live, state, reason, priority, space)
SELECT 'synthesize', id, false, 'parked', 'no key', 0, 'default' FROM memory_items;
ANALYZE rumen.tasks
"""


def count_rows_read(monkeypatch):
    read, transaction = Counter(), Store.transaction

    async def so_far(conn):
        return Counter({row["relname"]: row["rows"] for row in await fetch(conn, ROWS_READ)})

    @asynccontextmanager
    async def counted(store, **options):
        async with transaction(store, **options) as conn:
            before = await so_far(conn)
            yield conn
            read.update(await so_far(conn) - before)

    monkeypatch.setattr(Store, "transaction", counted)
    return read


async def test_no_timer_status_query_or_bulk_forget_reads_a_whole_table(keyless, site, monkeypatch):
    gone, _ = [await keyless.add(text) for text in WEBHOOKS[:2]]
    session = "INSERT INTO memory_sessions (session_id, summary, messages_count, ended_at) VALUES ('s', %s, 5, %s)"
    site.sql(session, [WEBHOOKS[2], "2024-01-01"])
    await keyless.sweep()
    assert site.value("SELECT count(*) FROM rumen.documents WHERE kind = 'session'") == 1
    site.sql(f"INSERT INTO memory_items (content) SELECT 'Note ' || n FROM generate_series(1, {MANY}) n")
    site.sql(FILL % load_sql("source/items")["hashes"].replace("id = ANY (%(ids)s)", "starts_with(content, 'Note ')"))
    monkeypatch.setattr(walks, "ROWS_PER_PAGE", 5)
    monkeypatch.setattr(retention, "_BLOCKS_PER_STRETCH", 1)
    monkeypatch.setattr(retention, "_STRETCHES", 2)
    read = count_rows_read(monkeypatch)

    async def status(ctx):
        async with ctx.store.transaction() as conn:
            await health_queries.backlog(conn)

    async def forget(ctx):
        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [gone])
        async with ctx.store.transaction() as conn:
            await sweep.hasten_forgets(conn, FEEDS["memory_items"], [gone])
        assert await keyless.withdraw_forgotten()

    async def sample_lag(ctx):
        site.sql(PARKED)
        async with ctx.store.transaction() as conn:
            assert await health_queries.model_work_ages(conn) == {"gate": 0, "calls": 0}

    work = {duty.name: duty.run for duty in DUTIES if duty.seconds_between > 0 and " by rules " not in duty.name}
    too_many, totals = {}, {}
    for name, run in (work | {"status": status, "forget": forget, "lag history": sample_lag}).items():
        read.clear()
        await run(keyless.ctx)
        too_many |= {(name, table): rows for table, rows in read.items() if rows > MANY / 2}
        totals[name] = read.total()
    assert too_many == {}
    assert totals[sweep.NAME] > 100
