"""What a forget clears, and what an erase deletes. The memories are model-written."""

import pytest
from psycopg.types.json import Jsonb

from rumen.db.connection import connect
from rumen.errors import ConflictError
from rumen.ops.search import open_recall
from rumen.source import recalls
from rumen.source.forgetting import erase, forget
from rumen.source.recalls import Recalled
from tests.support.notes import WEBHOOKS

SECRET = f"Quokkaberry: {WEBHOOKS[0]}"


def whole_store(site):
    tables = ("items", "sessions", "inbox", "recall_log", "relationships")
    rows = [site.sql(f"SELECT t::text FROM memory_{table} t") for table in tables]
    return (site.dump_of_rumen() + str(rows)).lower()


def add_proposal(site, text, **columns):
    names, marks = ", ".join(columns), ", ".join(f"%({name})s" for name in columns)
    site.sql(
        f"INSERT INTO memory_inbox (source_agent, text, {names}) VALUES ('claude-web', %(text)s, {marks})",
        columns | {"text": text},
    )


@pytest.mark.parametrize("options", [[], ["--erase"]])
async def test_the_queries_that_found_it_are_cleared(keyless, site, conn, options):
    gone, other = await keyless.add(SECRET), await keyless.add(WEBHOOKS[1])
    async with open_recall(site.settings, keyless.ctx.store) as recall:
        assert {gone, other} <= {hit.id for hit in await recall.search("quokkaberry webhook event id")}
    await recalls.add(conn, [Recalled(other, "about the other")])
    site.sql("INSERT INTO memory_recall_log (memory_id, query_hash, query_preview) VALUES (%s, '', 'theirs')", [gone])

    site.ok("forget", gone, *options)
    await recalls.add(conn, [Recalled(gone, "quokkaberry, logged a moment too late")])
    left = site.sql("SELECT query_preview FROM memory_recall_log WHERE coalesce(query_hash, query_preview) IS NOT NULL")
    assert sorted(row["query_preview"] for row in left) == ["about the other", "theirs"]
    assert site.value("SELECT count(*) FROM memory_recall_log WHERE memory_id = %s", [other]) == 2


async def test_a_query_is_not_logged_while_its_hit_is_being_forgotten(site, conn):
    gone = site.insert(SECRET)
    async with connect(site.settings) as other, other.transaction():
        await forget(other, str(gone))
        await recalls.add(conn, [Recalled(gone, "quokkaberry")])
    assert site.sql("SELECT query_preview FROM memory_recall_log WHERE query_preview IS NOT NULL") == []


async def test_an_erase_leaves_the_text_nowhere_with_no_worker_running(bench, site):
    gone = await bench.add(SECRET, source_type="session_summary", source_session_id="s-1")
    left = [await bench.add(text) for text in WEBHOOKS[1:3]]
    audit = {"rumen": {"promoted_at": "2026-01-01T00:00:00Z"}, "note": "quokkaberry"}
    add_proposal(site, SECRET, status="promoted", promoted_memory_id=gone, metadata=Jsonb(audit))
    matched = Jsonb({"rumen": {"matched_memory_id": str(gone)}})
    add_proposal(site, SECRET.lower(), status="rejected", rejection_reason="duplicate", metadata=matched)
    add_proposal(site, "Other words.", status="rejected", rejection_reason="near-duplicate", metadata=matched)
    for name, summary in (("s-1", f"[user] {SECRET}"), ("s-2", SECRET), ("s-3", "The fern prefers shade.")):
        site.sql(
            "INSERT INTO memory_sessions (session_id, summary, messages_count, ended_at) "
            "VALUES (%s, %s, 5, '2024-01-01')",
            [name, summary],
        )
    await bench.sweep()
    assert "quokkaberry" in site.dump_of_rumen().lower()
    site.sql("INSERT INTO rumen.duties VALUES ('sweep', 'infinity')")

    assert site.json("forget", "--erase", gone.hex[:8]) == [{"id": str(gone), "changed": True, "erased": True}]
    assert "quokkaberry" not in whole_store(site)
    assert site.value("SELECT session_id FROM memory_sessions WHERE summary IS NOT NULL") == "s-3"
    assert site.value("SELECT text FROM memory_inbox WHERE rejection_reason = 'near-duplicate'") == "Other words."
    assert site.value("SELECT metadata FROM memory_inbox WHERE status = 'promoted'") == {"rumen": audit["rumen"]}
    assert site.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep' AND due_at > now()") == []
    await bench.sweep()
    assert [each["source_memory_ids"] for each in bench.insights()] == [left]
    assert site.run("forget", "--erase", gone).returncode == 2


async def test_what_an_erased_memory_had_superseded_stays_retired(site, conn):
    newest = site.insert("third")
    middle = site.insert("second", superseded_by=newest)
    oldest = site.insert("first", superseded_by=middle)
    state = "SELECT is_active, superseded_by FROM memory_items WHERE id = %s"
    await erase(conn, str(middle))
    assert site.sql(state, [oldest]) == [{"is_active": False, "superseded_by": newest}]
    await erase(conn, str(newest))
    assert site.sql(state, [oldest]) == [{"is_active": False, "superseded_by": None}]


async def test_a_store_with_no_inbox_log_or_session_names_can_erase(site, conn):
    site.sql("DROP TABLE memory_inbox, memory_recall_log; ALTER TABLE memory_sessions DROP session_id")
    site.sql("ALTER TABLE memory_items DROP source_session_id, DROP content_hash")
    site.sql("INSERT INTO memory_sessions (summary) VALUES (%s)", [SECRET])
    gone = str(site.insert(SECRET))
    await forget(conn, gone)
    await erase(conn, gone)
    assert (site.sql("SELECT id FROM memory_items"), site.value("SELECT summary FROM memory_sessions")) == ([], None)


async def test_a_table_of_the_owner_s_that_holds_on_to_it_is_named(site, conn):
    gone = site.insert(SECRET)
    add_proposal(site, SECRET, status="promoted", promoted_memory_id=gone)
    site.sql("CREATE TABLE pins (memory uuid REFERENCES memory_items); INSERT INTO pins SELECT id FROM memory_items")
    with pytest.raises(ConflictError, match="pins_memory_fkey"):
        await erase(conn, str(gone))
    assert site.value("SELECT text FROM memory_inbox") == site.value("SELECT content FROM memory_items") == SECRET
