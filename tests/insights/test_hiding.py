"""With no worker running, every reader leaves out what came from a source that has changed."""

from contextlib import nullcontext
from functools import partial
from unittest.mock import AsyncMock

import pytest

from rumen.db.connection import connect
from rumen.errors import BadInputError
from rumen.features.doctrine import review
from rumen.features.questions import feature as questions
from rumen.insights import listing
from rumen.insights import queries as insights
from rumen.ops import briefing, why
from rumen.search import documents, graph_queries
from rumen.search import queries as search
from tests.support.api import Api
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import TABS, add_series, close_window
from tests.support.site import settings_from

PROJECT = "moonshot"
CHANGES = {
    "forgotten": "UPDATE memory_items SET archived = true, is_active = false WHERE project = 'moonshot'",
    "edited": "UPDATE memory_items SET content = id::text WHERE project = 'moonshot'",
    "tagged": "UPDATE memory_items SET privacy_tags = '{legal}' WHERE project = 'moonshot'",
    "deleted": "DELETE FROM memory_items WHERE project = 'moonshot'",
    "truncated": "TRUNCATE memory_items CASCADE",
    "excluded": "UPDATE rumen.installation SET excluded_projects = '{moonshot}'",
}


async def streamed(conn):
    poll = AsyncMock(side_effect=[await insights.latest_revision(conn), None])
    return [each async for each in listing.follow(lambda: nullcontext(conn), 0, poll=poll)]


async def all_that_is_read(conn, ids):
    return {
        "insights": await insights.newest(conn),
        "page": await listing.page(conn, limit=20),
        "stream": await streamed(conn),
        "projects": await listing.projects(conn, 20),
        "briefing": await briefing.brief(conn),
        "questions": await questions.listed(conn, answered_too=True),
        "doctrine": await review.listed(conn, None),
        "why": await why.trails(conn, ids),
        "sources": await search.visible(conn, ids),
    }


async def fill(bench):
    ids = await add_series(bench, WEBHOOKS[:3], project=PROJECT)
    ids += await add_series(bench, TABS, source_type="decision", project=PROJECT)
    await close_window(bench)
    await bench.settle()
    return ids


@pytest.mark.parametrize("how", [*CHANGES, "excluded by the reader alone"])
async def test_no_reader_shows_what_came_from_a_changed_source(bench, site, conn, how):
    ids = await fill(bench)
    assert all(PROJECT in str(each) for each in (await all_that_is_read(conn, ids)).values())

    if how in CHANGES:
        site.sql(CHANGES[how])
    env = {} if how in CHANGES else {"RUMEN_EXCLUDE_PROJECTS": f"{PROJECT},o'clock"}
    async with connect(settings_from(site.env | env)) as reader:
        found = await all_that_is_read(reader, ids)
        assert [hits async for _, hits in why.top_related(reader, ids) if hits] == []

    assert [
        name for name, each in found.items() if any(word in str(each) for word in (PROJECT, "ebhook", "pin "))
    ] == []
    totals = found["briefing"].totals
    assert (totals.unseen_insights, totals.open_questions, totals.doctrine_to_review) == (0, 0, 0)


async def test_a_page_is_filled_from_what_stands(keyless, site):
    await add_series(keyless, TIME_ZONES[:2], project="ledger")
    await fill(keyless)
    api = Api(site, {"RUMEN_EXCLUDE_PROJECTS": PROJECT})

    page = api.read("/insights", limit=1)
    assert ([each["projects"] for each in page["insights"]], page["next"]) == ([["ledger"]], None)
    assert api.read("/insights/projects") == ["ledger"]
    assert api.read("/brief")["totals"]["unseen_insights"] == 1
    assert api.search("webhook delivered twice") == []


async def test_a_draft_gives_way_to_a_quotation_of_what_is_left(bench, site, conn):
    ids = await add_series(bench, [f"Quokkaberry: {WEBHOOKS[0]}", *WEBHOOKS[1:]])
    await close_window(bench)
    await bench.settle()
    assert "quokkaberry" in str(await review.listed(conn)).lower()

    site.sql("DELETE FROM memory_items WHERE id = %s", [ids[0]])
    [found] = await review.listed(conn)
    assert (found.status, found.source_memory_ids, "webhook" in found.text.lower()) == ("candidate", ids[1:], True)
    assert "quokkaberry" not in str(found).lower()


async def test_a_hidden_question_takes_no_answer_and_an_answered_one_loses_its_words(keyless, site, conn):
    ids = await add_series(keyless, TABS, source_type="decision")
    [asked] = await questions.listed(conn)
    tag = "UPDATE memory_items SET privacy_tags = %s WHERE id = %s"
    site.sql(tag, [["legal"], ids[0]])
    with pytest.raises(BadInputError, match="No question"):
        await questions.answer(keyless.ctx, asked.id, "Applications pin.")
    site.sql(tag, [[], ids[0]])
    answered = await questions.answer(keyless.ctx, asked.id, "Applications pin.")

    for memory_id, answer in [(ids[0], "Applications pin."), (answered.memory_id, "(withdrawn)")]:
        site.sql(tag, [["legal"], memory_id])
        [found] = await questions.listed(conn, answered_too=True)
        assert (found.question, found.context, found.answer) == ("(withdrawn)", None, answer)


@pytest.mark.parametrize("how", CHANGES)
async def test_an_insight_of_the_originals_is_hidden_and_kept(keyless, site, conn, how):
    source = site.insert("ok", project=PROJECT)
    site.sql(
        "WITH job AS (INSERT INTO rumen_jobs (triggered_by, status) VALUES ('manual', 'done') RETURNING id) "
        "INSERT INTO rumen_insights (job_id, insight_text, source_memory_ids) SELECT id, 'Inherited', %s FROM job",
        [[source]],
    )
    await keyless.sweep()
    assert [each.text for each in await insights.newest(conn)] == ["Inherited"]

    site.sql(CHANGES[how])
    assert await insights.newest(conn) == []
    assert site.value("SELECT count(*) FROM rumen_insights") == 1


async def test_the_graph_hides_what_a_forgotten_memory_said(site, model, conn):
    async with open_bench(site, model.env | {"RUMEN_GRAPH_MEMORIES": "true"}) as bench:
        await bench.add("Ledgerly uses Redis for the cache.", project=PROJECT)
        await bench.duty("graph memories")
    assert "Redis" in str(await graph_queries.neighbourhood(conn, "Ledgerly"))

    site.sql(CHANGES["forgotten"])
    assert await graph_queries.neighbourhood(conn, "Ledgerly") is None


async def test_an_entity_does_not_go_by_a_name_that_only_a_forgotten_memory_gave(site, model, conn):
    async with open_bench(site, model.env | {"RUMEN_GRAPH_MEMORIES": "true"}) as bench:
        await bench.add("Ledgerly uses K8s for its jobs.")
        secret = await bench.add("Moonshot uses Kubernetes (K8s) despite the walrus.")
        await bench.duty("graph memories")
    assert "Ledgerly uses Kubernetes" in str(await graph_queries.neighbourhood(conn, "Ledgerly"))

    site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [secret])
    known = partial(graph_queries.known, conn, projects=None, as_of=None, limit=10)
    assert (await graph_queries.neighbourhood(conn, "K8s")).entity.name == "K8s"
    assert "Kubernetes" not in str([await graph_queries.neighbourhood(conn, "Ledgerly"), await known("K8s")])
    assert await known("Kubernetes") == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM memory_sessions",
        "UPDATE memory_sessions SET summary = 'Nothing happened.'",
        "INSERT INTO memory_items (content, privacy_tags) SELECT summary, '{legal}' FROM memory_sessions",
    ],
)
async def test_a_changed_session_reaches_no_reader_and_no_embedder(keyless, site, conn, statement):
    await keyless.add(WEBHOOKS[0], created_at="2026-01-01")
    session = site.value(
        "INSERT INTO memory_sessions (session_id, summary, messages_count, ended_at) "
        "VALUES ('one', %s, 5, now() - interval '1 day') RETURNING id",
        [WEBHOOKS[1]],
    )
    await keyless.handle(session, feed="memory_sessions")
    [insight] = await insights.newest(conn)
    indexed = await documents.read(conn, [session, insight.id])
    assert len(await documents.current(conn, indexed)) == 2

    site.sql(statement)
    assert await insights.newest(conn) == []
    assert await search.visible(conn, [session, insight.id]) == {}
    assert await documents.current(conn, indexed) == []
