"""The same text in a second project. The memories are model-written."""

from uuid import uuid4

import psycopg
import pytest
from psycopg.types.json import Jsonb

from rumen.db import migrate
from rumen.engine import decisions
from rumen.engine.decisions import Decision
from rumen.errors import ConflictError
from rumen.ops.search import open_recall
from rumen.source import items
from rumen.source.forgetting import forget
from rumen.source.memories import remember
from tests.support.memories import exported, load
from tests.support.notes import WEBHOOKS

TEXT = WEBHOOKS[0]


def add_index_across_projects(site):
    """As Mnestra has it from its migration 028."""
    site.sql("CREATE UNIQUE INDEX one_text ON memory_items (content_hash) WHERE is_active")


async def answer(bench, project):
    decision = Decision(uuid4(), TEXT, project, "decision", {}, "default")
    async with bench.ctx.store.transaction() as conn:
        await decisions.add(conn, decision)
    await bench.drain("decision")
    [row] = bench.site.sql(
        "SELECT memory_id, reason AS parked FROM rumen.decisions LEFT JOIN rumen.queue USING (id) WHERE id = %s",
        [decision.id],
    )
    return row


@pytest.mark.parametrize("way", ["insert", "summary", "remember", "import", "answer"])
async def test_it_is_kept_found_there_and_related_to_the_first(keyless, site, conn, way):
    first = await keyless.add(TEXT, project="shop")
    if way == "remember":
        assert (await remember(conn, TEXT, project="blog")).added
    elif way == "import":
        assert await load(conn, {"content": TEXT, "project": "blog"}) == ({"added": 1}, [])
    elif way == "answer":
        assert (await answer(keyless, "blog"))["memory_id"] not in (None, first)
    else:
        site.insert(TEXT, project="blog", source_type="session_summary" if way == "summary" else "fact")
    await keyless.sweep()

    second = site.value("SELECT id FROM memory_items WHERE project = 'blog'")
    [insight] = keyless.insights()
    assert (insight["source_memory_ids"], sorted(insight["projects"])) == ([first, second], ["blog", "shop"])
    assert {f"#{first.hex[:8]}" in insight["insight_text"], f"#{second.hex[:8]}" in insight["insight_text"]} == {True}
    async with open_recall(site.settings, keyless.ctx.store) as recall:
        hits = await recall.search("webhook delivered twice", project="blog")
    assert [hit.id for hit in hits if hit.kind == "memory"] == [second]


async def test_within_a_project_a_text_is_still_held_once(keyless, site, conn):
    await keyless.add(TEXT, project="shop")
    own = await keyless.add(TEXT, project="blog")
    shouted = await keyless.add(TEXT.upper(), project="blog")
    assert keyless.outcome(shouted, "extract") == ("skipped", f"noise: a copy of {own.hex[:8]}")
    assert (await remember(conn, TEXT, project="blog")).id == (await answer(keyless, "blog"))["memory_id"] == own
    with pytest.raises(psycopg.errors.UniqueViolation):
        site.insert(TEXT, project="blog")


async def test_a_forget_in_one_project_costs_no_other_its_import(conn):
    lines = [{"content": TEXT, "project": project} for project in ("shop", "blog", "blog", "wiki")]
    assert await load(conn, *lines[:3]) == ({"added": 2, "copies": 1}, [])
    await forget(conn, (await exported(conn, project="shop"))[0]["id"])
    assert await load(conn, lines[3], lines[0] | {"id": str(uuid4())}) == ({"added": 1, "forgotten": 1}, [])


async def test_a_store_s_own_index_may_refuse_and_the_caller_is_told(keyless, site, conn):
    first = site.insert(TEXT, project="shop")
    add_index_across_projects(site)
    with pytest.raises(ConflictError, match=f"{first}, in project shop"):
        await remember(conn, TEXT, project="blog")
    counts, [problem] = await load(conn, {"content": TEXT, "project": "blog"}, {"content": TEXT, "project": "shop"})
    assert (counts, problem.place, "another project" in problem.cause) == ({"bad": 1, "copies": 1}, "line 1", True)
    told = await answer(keyless, "blog")
    assert (told["memory_id"], "one_text" in told["parked"]) == (None, True)
    assert site.value("SELECT id FROM memory_items") == first


async def test_what_was_passed_over_before_the_upgrade_is_handled_after_it(bench, site, conn):
    first = await bench.add(TEXT, project="shop")
    same_project = await bench.add(TEXT.lower(), project="shop")
    # The indexes, the outcome and the rejection that 0.2.0 left.
    site.sql(
        """DELETE FROM rumen.migrations WHERE name LIKE '%repeats.sql';
        DROP INDEX rumen.documents_copies, memory_items_project_text_active_uidx;
        CREATE UNIQUE INDEX documents_copies ON rumen.documents (copy_key) WHERE kind = 'memory';
        CREATE UNIQUE INDEX memory_items_content_hash_active_uidx ON memory_items (content_hash) WHERE is_active"""
    )
    skipped = site.insert(TEXT.upper(), project="blog")
    site.sql(
        "INSERT INTO rumen.outcomes SELECT %s, stage, feed, %s, outcome, reason, about FROM rumen.outcomes "
        "WHERE id = %s",
        [skipped, (await items.hashes(conn, [skipped]))[skipped], same_project],
    )
    for project in ("wiki", "shop"):
        site.sql(
            "INSERT INTO memory_inbox (source_agent, text, project_hint, status, rejection_reason, metadata) "
            "VALUES ('claude-web', %s, %s, 'rejected', 'duplicate', %s)",
            [TEXT, project, Jsonb({"rumen": {"matched_memory_id": str(first)}})],
        )

    assert len(await migrate.migrate(conn, create_store=True)) == 2
    # As the later migration for spaces leaves it.
    site.sql(
        """DROP INDEX rumen.documents_copies;
        CREATE UNIQUE INDEX documents_copies ON rumen.documents (copy_key, project, space) WHERE kind = 'memory'"""
    )
    assert bench.outcome(same_project, "extract") == ("skipped", f"noise: a copy of {first.hex[:8]}")
    assert site.value("SELECT project_hint FROM memory_inbox WHERE status = 'pending'") == "wiki"
    await bench.sweep()
    await bench.sweep()
    promoted = site.value("SELECT promoted_memory_id FROM memory_inbox WHERE project_hint = 'wiki'")
    assert [each["source_memory_ids"] for each in bench.insights()] == [[first, skipped, promoted]]
