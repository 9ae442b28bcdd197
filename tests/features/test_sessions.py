import asyncio
import json
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from benchmarks.model_server.embeddings import embedding
from rumen.engine.sweep import outstanding
from rumen.registry import FEEDS
from rumen.text.citations import cited
from tests.support.bench import open_bench

FEED = "memory_sessions"
LESSON = "The webhook handler charged cards twice because Stripe retries deliveries. Deduplicate on the event id."
SUMMARY = """\
Session with 6 messages.

[user] The webhook handler charged cards twice again because Stripe retries deliveries.
[assistant] ok
[assistant] We should deduplicate webhook deliveries on the event id, as in the zanzibar ledger.
[user] thanks!"""


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def insert_session(site, **columns):
    usual = {"summary": SUMMARY, "project": "billing", "session_id": "s1", "messages_count": 6}
    columns = usual | {"ended_at": ago(hours=1)} | columns
    marks = ", ".join(f"%({name})s" for name in columns)
    return site.value(f"INSERT INTO memory_sessions ({', '.join(columns)}) VALUES ({marks}) RETURNING id", columns)


async def end_session(bench, **columns):
    session = insert_session(bench.site, **columns)
    await bench.handle(session, feed=FEED)
    await bench.settle()
    return session


async def add_lesson(bench):
    return await bench.add(LESSON, project="shop", created_at=ago(days=30))


async def add_summary(bench, **columns):
    usual = {"project": "billing", "source_type": "session_summary", "created_at": ago(minutes=61)}
    return await bench.add(SUMMARY, **usual | columns)


def stamp(site, session):
    return site.value("SELECT rumen_processed_at FROM memory_sessions WHERE id = %s", [session])


def jobs(site):
    return site.sql("SELECT * FROM rumen_jobs WHERE triggered_by = 'session_end'")


async def unfinished(bench):
    async with bench.ctx.store.transaction() as conn:
        return [row.id for row in await outstanding(conn, [FEEDS[FEED]])]


async def test_the_model_sees_a_session_and_the_insight_cites_only_memories(bench, site, model):
    lesson = await add_lesson(bench)
    session = await end_session(bench, summary=f"{SUMMARY}\n[user] The staging login is <private>hunter2</private>.")

    [insight], [job] = bench.insights(), jobs(site)
    assert (insight["signal_id"], insight["method"], insight["job_id"]) == (session, "model", job["id"])
    assert (insight["source_memory_ids"], insight["projects"]) == ([lesson], ["shop", "billing"])
    assert cited(insight["insight_text"]) == [lesson.hex[:8]]
    assert (job["sessions_processed"], job["insights_generated"], job["source_session_ids"]) == (1, 1, [session])
    assert stamp(site, session)
    sent = json.dumps(model.requests())
    assert "zanzibar" in sent
    assert not any(word in sent for word in ("hunter2", "thanks", "6 messages", session.hex[:8]))


async def test_a_session_is_quoted_without_a_key_and_is_never_a_match(keyless):
    session = await end_session(keyless)
    await keyless.add(LESSON, project="shop")
    assert keyless.insights() == []

    # An older memory that lands later still gets connected.
    older = await keyless.add(f"{LESSON} It happened in checkout.", project="shop", created_at=ago(days=9))
    [insight] = keyless.insights()
    assert "In a session in billing" in insight["insight_text"]
    assert older in insight["source_memory_ids"]
    assert session not in insight["source_memory_ids"]
    assert set(cited(insight["insight_text"])) == {each.hex[:8] for each in insight["source_memory_ids"]}


async def test_a_session_never_matches_its_summary_its_items_or_equal_text(keyless, site):
    own_item = await keyless.add(LESSON, project="billing", source_session_id="s1", created_at=ago(hours=2))
    await add_summary(keyless, source_session_id="s1")
    session = await end_session(keyless)
    assert keyless.insights() == []
    assert keyless.outcome(session, "relate") == ("skipped", "there is no other memory like it")
    assert stamp(site, session)

    site.sql("DELETE FROM memory_items WHERE id = %s", [own_item])
    await keyless.sweep()
    other = await end_session(keyless, session_id="s2", summary=SUMMARY.upper())
    assert keyless.outcome(other, "relate")[0] == "skipped"
    assert keyless.insights() == []


@pytest.mark.parametrize("summary_first", [True, False])
async def test_a_session_and_its_summary_are_one_event(keyless, site, summary_first):
    lesson = await add_lesson(keyless)
    if summary_first:
        summary, session = await add_summary(keyless), await end_session(keyless)
    else:
        session, summary = await end_session(keyless), await add_summary(keyless)
    [insight] = keyless.insights()
    assert insight["source_memory_ids"] == [lesson, summary]
    assert " Seen twice across " in insight["insight_text"]
    assert stamp(site, session)


@pytest.mark.parametrize("change", ["archived = true, is_active = false", "privacy_tags = '{work}'"])
async def test_hiding_the_summary_memory_withdraws_the_session_too(bench, site, change):
    await add_lesson(bench)
    session, summary = await end_session(bench), await add_summary(bench)
    assert "zanzibar" in site.dump_of_rumen()

    site.sql(f"UPDATE memory_items SET {change} WHERE id = %s", [summary])
    await bench.handle(summary)
    await bench.duty("private sessions")
    assert "zanzibar" not in site.dump_of_rumen()
    assert bench.insights() == []
    assert bench.outcome(session, "extract")[1].startswith("private")
    assert await unfinished(bench) == []


@pytest.mark.parametrize("table", ["rumen_insights", "memory_sessions"])
async def test_the_stamp_and_the_insight_commit_together(keyless, site, table):
    await add_lesson(keyless)
    session = insert_session(site)
    site.sql(f"ALTER TABLE {table} ADD CONSTRAINT broken CHECK (false) NOT VALID")
    with pytest.raises(psycopg.errors.CheckViolation):
        await keyless.handle(session, feed=FEED)
    assert (stamp(site, session), keyless.insights(), jobs(site)) == (None, [], [])

    site.sql(f"ALTER TABLE {table} DROP CONSTRAINT broken")
    await keyless.sweep()
    assert stamp(site, session)
    assert len(keyless.insights()) == 1


async def test_overlapping_and_repeated_deliveries_give_one_insight_and_one_finished_job(bench, site, model):
    await add_lesson(bench)
    session = insert_session(site)
    await asyncio.gather(*(bench.handle(session, feed=FEED) for _ in range(3)))
    await bench.settle()
    first_stamp = stamp(site, session)
    await bench.handle(session, feed=FEED)
    await bench.sweep()
    assert (len(bench.insights()), model.counts().calls, stamp(site, session)) == (1, 1, first_stamp)
    assert [(job["status"], bool(job["completed_at"])) for job in site.sql("SELECT * FROM rumen_jobs")] == [
        ("done", True)
    ]


async def test_a_failed_search_is_an_error_and_not_an_empty_result(keyless, site):
    await add_lesson(keyless)
    session = insert_session(site)
    site.sql("ALTER FUNCTION sparsevec_send RENAME TO moved")
    with pytest.raises(psycopg.errors.UndefinedFunction):
        await keyless.handle(session, feed=FEED)
    assert (stamp(site, session), keyless.outcome(session, "relate"), jobs(site)) == (None, None, [])
    assert await unfinished(keyless) == [session]

    site.sql("ALTER FUNCTION moved RENAME TO sparsevec_send")
    await keyless.sweep()
    assert len(keyless.insights()) == 1


async def test_a_backlog_is_drained_and_each_skip_has_its_reason(keyless, site):
    old = [insert_session(site, session_id=f"old{n}", ended_at=ago(days=100 + n)) for n in range(12)]
    reasons = {
        insert_session(site, session_id="a", ended_at=None): "it has not ended",
        insert_session(site, session_id="b", messages_count=None): "it has fewer than three messages",
        insert_session(site, session_id=None, summary=None): "it has no summary",
    }
    chatter = insert_session(site, session_id="c", summary="3 messages\n[user] ok\n[assistant] Done.\n[user] thanks")
    await keyless.sweep()
    assert all(stamp(site, session) for session in [*old, chatter])
    assert keyless.outcome(chatter, "extract") == ("skipped", "noise: no message says anything")
    for session, reason in reasons.items():
        assert (keyless.outcome(session, "extract"), stamp(site, session)) == (("skipped", reason), None)
    assert await unfinished(keyless) == []


async def test_a_session_waits_for_quiet_and_is_read_again_when_it_changes(keyless, site):
    async def go_quiet():
        site.sql("UPDATE rumen.outcomes SET at = at - interval '121 seconds'")
        await keyless.drain("extract")

    await add_lesson(keyless)
    session = await end_session(keyless, session_id="web:claude-web:k", summary="We chose a green logo for the site.")
    await keyless.drain("extract")
    assert (keyless.outcome(session, "extract")[0], stamp(site, session)) == ("parked", None)
    assert await unfinished(keyless) == []
    await go_quiet()
    assert stamp(site, session)
    assert keyless.insights() == []

    site.sql("UPDATE memory_sessions SET summary = %s", [SUMMARY])
    await keyless.sweep()
    assert keyless.outcome(session, "extract")[0] == "parked"
    await go_quiet()
    assert len(keyless.insights()) == 1

    site.sql("DELETE FROM memory_sessions")
    await keyless.sweep()
    assert keyless.insights() == []
    assert "zanzibar" not in site.dump_of_rumen()


async def test_observing_records_the_stamp_and_catches_up(site):
    async with open_bench(site, {"RUMEN_WRITES": "none"}) as observer:
        session = await end_session(observer)
        assert observer.outcome(session, "stamp")[1].startswith("would set rumen_processed_at")
        assert (stamp(site, session), await unfinished(observer)) == (None, [])
    async with open_bench(site, {"RUMEN_WRITES": "stamp"}) as writer:
        with site.connect(autocommit=False) as owner:
            owner.execute("SELECT 1 FROM memory_sessions FOR UPDATE")
            await writer.sweep()
            assert writer.outcome(session, "stamp") == ("parked", "the session is being changed")
        await writer.drain("stamp")
        assert stamp(site, session)
        assert (len(jobs(site)), await unfinished(writer)) == (1, [])


async def test_a_store_with_only_summaries_needs_no_stamp(keyless, site):
    dropped = "session_id summary_embedding ended_at messages_count rumen_processed_at metadata"
    site.sql("ALTER TABLE memory_sessions " + ", ".join(f"DROP {name}" for name in dropped.split()))
    site.sql("ALTER TABLE memory_items DROP privacy_tags, DROP source_session_id")
    await add_lesson(keyless)
    session = site.value(
        "INSERT INTO memory_sessions (summary, created_at) VALUES (%s, %s) RETURNING id", [SUMMARY, ago(hours=1)]
    )
    await keyless.sweep()
    assert [insight["signal_id"] for insight in keyless.insights()] == [session]
    assert keyless.outcome(session, "stamp")[0] == "skipped"
    assert await unfinished(keyless) == []


async def test_a_stored_vector_is_reused_and_an_excluded_project_is_not_read(site, model):
    async with open_bench(site, model.openai_env | {"RUMEN_EXCLUDE_PROJECTS": "diary"}) as bench:
        session = await end_session(bench, summary_embedding=str(embedding(SUMMARY).tolist()))
        private = await end_session(bench, session_id="s2", project="diary")
        assert bench.outcome(session, "index") == ("done", "by keywords and openai vector")
        assert bench.outcome(private, "extract")[1].startswith("private")
    assert model.requests() == []


@pytest.mark.parametrize("change", ["privacy_tags = '{work}', is_active = false", "project = 'diary'"])
async def test_a_private_summary_keeps_its_session_from_the_model_whatever_its_state(site, model, change):
    async with open_bench(site, model.env | {"RUMEN_EXCLUDE_PROJECTS": "diary"}) as bench:
        await add_lesson(bench)
        site.sql(f"UPDATE memory_items SET {change} WHERE id = %s", [site.insert(SUMMARY, project="billing")])
        session = await end_session(bench)
        assert not model.requests()
        assert bench.outcome(session, "extract")[1].startswith("private")
