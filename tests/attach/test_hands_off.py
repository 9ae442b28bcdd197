"""Whole runs on an attached store: what Rumen touches, what it leaves alone, and what a purge takes back."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from benchmarks.model_server.embeddings import embedding
from rumen.db import migrate
from rumen.db.connection import connect
from rumen.db.sql import load_sql
from rumen.errors import RumenError
from rumen.ops.attach.attachment import own_rows
from rumen.stream.capture.connector import Connector
from rumen.stream.retry import retry_for
from tests.attach.stores import LEVELS, Mnestra
from tests.support.site import eventually

LESSON = "Payment webhook retries charged customers twice, so every webhook handler must check the idempotency key"
MEMORIES = {
    f"{LESSON} first.": ("shop", "40 days"),
    f"{LESSON} early.": ("billing", "30 days"),
    f"{LESSON} always.": ("ledger", "20 days"),
    "The staging cluster's certificates are renewed by a timer on the bastion host each Sunday.": ("ops", "10 days"),
}
SUMMARY = f"Spent the afternoon on refunds. {LESSON}, as we found again."
PROPOSAL = "Prefer boring technology for anything that has to keep working while nobody is watching it."
QUICK = {"RUMEN_SESSION_QUIET_SECONDS": "0", "RUMEN_DOCTRINE_WINDOW_SECONDS": "1"}
EVERY_WRITE = "stamp,promote,reinforce,links,insights"
MAY_CHANGE = (
    "memory_items.recall_boost",
    "memory_sessions.rumen_processed_at",
    *(f"memory_inbox.{column}" for column in ("status", "promoted_memory_id", "rejection_reason", "metadata")),
)
SHARED = ("rumen_jobs", "rumen_insights", "rumen_questions", "doctrine_registry", "doctrine_jobs")


def vector(text):
    return str(embedding(text).tolist())


def fill(store: Mnestra, level):
    site = store.site
    ids = [
        site.value(
            "INSERT INTO memory_items (content, embedding, source_type, project, created_at) "
            "VALUES (%s, %s, 'decision', %s, now() - %s::interval) RETURNING id",
            [text, vector(text), project, age],
        )
        for text, (project, age) in MEMORIES.items()
    ]
    site.sql(
        "INSERT INTO memory_relationships (source_id, target_id, relationship_type) VALUES (%s, %s, 'blocks')", ids[2:]
    )
    site.sql(
        "INSERT INTO memory_sessions (session_id, summary, summary_embedding, ended_at, messages_count) "
        "VALUES ('s1', %s, %s, now() - interval '1 hour', 9)",
        [SUMMARY, vector(SUMMARY)],
    )
    if level >= "027":
        site.sql("INSERT INTO memory_inbox (source_agent, text) VALUES ('claude-web', %s), ('nobody', 'x')", [PROPOSAL])
        site.sql("INSERT INTO memory_recall_log (memory_id, cited) SELECT %s, true FROM generate_series(1, 5)", ids[:1])
        site.sql("UPDATE memory_items SET recall_count = 5, last_recalled_at = now() WHERE id = %s", ids[:1])


def count(store, rows):
    return store.admin.value(f"SELECT count(*) FROM {rows}")


def rows_of(store, tables=SHARED):
    return {name: store.admin.sql(f"SELECT * FROM {name} ORDER BY id") for name in tables}


def assert_closed(store):
    """Asks Postgres about everything in either schema that is not the owner's, whichever migration added it."""
    opened = store.admin.sql(
        """
        SELECT role, c.oid::regclass::text FROM pg_class c, unnest(ARRAY['anon', 'authenticated', 'public']) role
        WHERE relnamespace::regnamespace::text IN ('rumen', 'public') AND relname !~ '^memory_' AND CASE
            WHEN relkind = 'S' THEN has_sequence_privilege(role, c.oid, 'USAGE, SELECT, UPDATE')
            WHEN relkind IN ('r', 'v') THEN has_table_privilege(role, c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')
                OR relnamespace = 'public'::regnamespace AND NOT relrowsecurity END
        UNION ALL
        SELECT role, proname FROM pg_proc p, unnest(ARRAY['anon', 'authenticated', 'public']) role
        WHERE pronamespace::regnamespace::text IN ('rumen', 'public') AND has_function_privilege(role, p.oid, 'EXECUTE')
          AND proname NOT IN ('match_memories', 'set_recall_boost')
        UNION ALL
        SELECT 'anon', 'rumen' WHERE has_schema_privilege('anon', 'rumen', 'USAGE')
        """
    )
    assert opened == []


def readers_are_content(store, role):
    """TermDeck's start-up, status and health checks."""
    with store.admin.connect() as conn:
        conn.execute(f"SET ROLE {role}")
        conn.execute("SELECT created_at FROM rumen_questions UNION ALL SELECT created_at FROM rumen_insights")
        checks = conn.execute(
            """
            SELECT EXISTS (SELECT FROM rumen_jobs WHERE status = 'done' AND completed_at > now() - interval '30 min')
                       AS started,
                   NOT EXISTS (SELECT FROM rumen_jobs WHERE status = 'done' AND completed_at IS NULL) AS completed,
                   (SELECT status = 'done' AND sessions_processed + insights_generated >= 0 FROM rumen_jobs
                    ORDER BY coalesce(started_at, completed_at) DESC LIMIT 1) AS status,
                   (SELECT max(started_at) > now() - interval '48 hours' FROM doctrine_jobs) AS scanned,
                   NOT EXISTS (SELECT FROM doctrine_registry
                               WHERE status = 'proposed' AND updated_at < now() - interval '7 days') AS fresh
            """
        ).fetchone()
    return all(checks.values())


def assert_readers_find_the_work(store, role):
    with store.admin.connect() as conn:
        conn.execute(f"SET ROLE {role}")
        listed = conn.execute(
            "SELECT id, insight_text, confidence, projects, source_memory_ids, created_at, acted_upon "
            "FROM rumen_insights WHERE 'shop' = ANY (projects) AND confidence >= 0.15 ORDER BY created_at DESC"
        ).fetchall()
        assert conn.execute("UPDATE rumen_insights SET acted_upon = true WHERE id = %s", [listed[0]["id"]]).rowcount
        [draft] = conn.execute("SELECT * FROM doctrine_registry WHERE status = 'drafted'").fetchall()
    assert draft["title"]
    assert len(draft["cluster_member_ids"]) == len(draft["member_content_hashes"]) >= 3


def documented_sql():
    """What frees the WAL, and the purge without its opening comment."""
    root = Path(__file__).parents[2]
    section = (root / "docs/attach.md").read_text().partition("## When the machine is gone")[2]
    purge = (root / "deploy/purge.sql").read_text().partition("\n\n")[2]
    return re.search(r"```sql\n(.*?)```", section, re.DOTALL)[1], purge


@pytest.mark.parametrize("level", LEVELS)
def test_observing_then_writing_then_purging(mnestra, pooled, model, level):
    has_original = level != "027"
    store = mnestra(level, original=has_original)
    site = store.site
    fill(store, level)
    layout, owners, owners_less_allowed = (
        store.dump("--schema-only"),
        store.checksums(),
        store.checksums(less=MAY_CHANGE),
    )
    originals = rows_of(store) if has_original else {}
    site.env |= model.env | model.openai_env | QUICK | (pooled(store) if pooled and level == "036" else {})

    [attached] = site.json("attach", "--yes")
    assert (attached["writes"], attached["backfill"]["reused_vectors"]) == ([], len(MEMORIES))
    assert_closed(store)
    worker = site.start_worker()
    site.wait()
    eventually(lambda: count(store, "doctrine_registry WHERE status = 'drafted'"))
    assert store.checksums() == owners
    embedded = str([each["body"] for each in model.requests() if "embeddings" in each["path"]])
    assert [text for text in MEMORIES if text in embedded] == []
    assert count(store, "rumen.vectors_openai WHERE kind = 'memory'") == len(MEMORIES)
    for role in (store.owner, "service_role"):
        assert readers_are_content(store, role)
        assert_readers_find_the_work(store, role)
    site.stop(worker)

    site.ok("attach", "--yes", "--writes", EVERY_WRITE)
    worker = site.start_worker()
    written = ["memory_relationships WHERE inferred_by = 'rumen'", "memory_items WHERE metadata ? 'rumen_insight_id'"]
    boosts = ["memory_items WHERE recall_boost > 1"] * (level >= "036")
    decided = ["memory_sessions WHERE rumen_processed_at IS NOT NULL", "memory_inbox WHERE status = 'promoted'"]
    for rows in written + boosts + decided * (level >= "027"):
        eventually(lambda rows=rows: count(store, rows))
    site.wait()
    assert store.checksums(less=MAY_CHANGE).items() >= owners_less_allowed.items()
    assert count(store, "memory_items WHERE embedding IS NULL") == count(store, "rumen.dead_letters") == 0
    assert count(store, "rumen_insights WHERE 'shop' = ANY (projects) AND NOT acted_upon") == 0
    site.stop(worker)

    if has_original:
        # The original has run once more meanwhile, and found nothing.
        late = "INSERT INTO rumen_jobs (triggered_by, status, started_at, completed_at) VALUES ('schedule', 'done', "
        originals["rumen_jobs"] += store.admin.sql(f"{late} now(), now() + interval '1 second') RETURNING *")
        originals["rumen_jobs"].sort(key=lambda row: row["id"])
    kept = []
    if level == "017":
        # A client has merged something into the written-back insight, which makes it the owner's.
        kept = store.admin.sql(f"UPDATE {written[1].replace('WHERE', 'SET content = content || 1 WHERE')} RETURNING id")
    if level == "027":
        for statement in documented_sql():
            site.sql(statement)
        asyncio.run(retry_for(Connector(site.settings).delete))
    else:
        preview = site.run("detach", "--purge")
        assert (preview.returncode, len(store.slots())) == (2, 1)
        assert re.search(r"links deleted: [1-9]", preview.stdout)
        assert count(store, written[0])
        site.ok("detach", "--purge", "--yes")

    assert (store.slots(), store.publications()) == ({}, [])
    assert store.dump("--schema-only") == layout
    assert rows_of(store, originals) == originals
    assert [count(store, rows) for rows in written + boosts] == [0, len(kept)] + [0] * len(boosts)
    left = store.checksums(less=MAY_CHANGE)
    assert left.items() >= owners_less_allowed.items()
    assert len(left) - len(owners) == len(kept) + (level >= "027"), "only these, and the promoted proposal"


def test_the_docs_print_the_purge_that_the_command_runs():
    assert documented_sql()[1].split() == (own_rows() + load_sql("ops/attach/queries")["drop_tables"]).split()


def test_the_owner_works_and_upgrades_while_attached(mnestra):
    store = mnestra("017")
    site = store.site
    site.env["RUMEN_EMBEDDER"] = "none"
    site.ok("attach", "--yes", "--since", "2020-01-01")
    site.start_worker()
    eventually(lambda: readers_are_content(store, "service_role"))

    def reason(memory_id):
        rows = site.sql("SELECT reason FROM rumen.outcomes WHERE id = %s AND stage = 'extract'", [memory_id])
        return rows[0]["reason"] if rows else ""

    first, second, *_ = MEMORIES
    early, recent = site.insert(first, created_at="2019-12-31"), site.insert(second)
    eventually(lambda: "--since" in reason(early) and "kept" in reason(recent))

    store.apply("027", "036")
    site.sql("ALTER TABLE memory_items ALTER project TYPE varchar(200), DROP reclassified_by")
    site.sql("UPDATE memory_items SET privacy_tags = '{home}' WHERE id = %s", [recent])
    site.sql("DELETE FROM memory_items WHERE id = %s", [early])
    eventually(lambda: "privacy tag" in reason(recent) and reason(early) == "deleted")

    site.ok("attach", "--yes")
    assert site.value("SELECT since::date::text FROM rumen.installation") == "2020-01-01"
    assert count(store, "pg_publication_tables WHERE tablename ~ '^memory_'") == 4
    with store.admin.connect() as conn, pytest.raises(psycopg.errors.InsufficientPrivilege):
        conn.execute("SET ROLE anon; SELECT FROM rumen_insights")

    site.ok("detach")
    assert (store.slots(), store.publications()) == ({}, [])


@pytest.mark.parametrize("arguments", [["--writes", "everything"], ["--since", "soon"], []])
def test_bad_input_or_no_consent_changes_nothing(mnestra, arguments):
    store = mnestra()
    assert store.site.run("attach", *arguments).returncode == 2
    assert store.site.value("SELECT to_regnamespace('rumen')") is None


def test_on_a_terminal_each_possible_write_is_offered_and_defaults_to_no(mnestra):
    site = mnestra("017").site
    del site.env["RUMEN_CONNECT_URL"]
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n\ny\n")
    command = [sys.executable, "-m", "rumen", "attach"]
    done = subprocess.run(command, env=site.env, stdin=terminal, capture_output=True, text=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert re.findall(r"\((\w+)\)\? \[y/N\]", done.stderr) == ["links", "insights"]
    assert re.search(r"\$0\.00 for vectors.*MB of disk", done.stdout, re.DOTALL)
    assert site.settings.writes == ("links",)


async def test_a_misshapen_table_of_the_originals_stops_the_migration_whole(mnestra):
    site = mnestra(original=True).site
    site.sql("ALTER TABLE doctrine_registry DROP projects")
    async with connect(site.settings) as conn:
        with pytest.raises(RumenError, match="projects"):
            await migrate.migrate(conn, create_store=False)
    assert site.value("SELECT to_regnamespace('rumen')") is None


async def test_readers_without_bypassrls_keep_their_rows(mnestra):
    store = mnestra(original=True)
    reader = store.add_role("reader")
    store.site.sql(f"GRANT SELECT ON rumen_insights TO {reader}; DROP TABLE doctrine_jobs")
    # Attached by a superuser, so the store's owner does not own the new table.
    async with connect(store.admin.settings) as conn:
        await migrate.migrate(conn, create_store=False)
    store.admin.sql("INSERT INTO doctrine_jobs (triggered_by, status) VALUES ('manual', 'done')")
    assert count(store, "doctrine_jobs") == store.site.value("SELECT count(*) FROM doctrine_jobs") == 1
    store.site.env["DATABASE_URL"] = store.url_as(reader)
    assert store.site.value("SELECT count(*) FROM rumen_insights") == 1
    assert_closed(store)
