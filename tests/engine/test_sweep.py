"""What the sweep has to find."""

from rumen.db import dead_letters
from rumen.db.dead_letters import Letter
from rumen.engine import redo_queries
from tests.support.notes import WEBHOOKS

MARKER = "zanzibarite"


async def test_a_dead_letter_that_is_made_private_is_still_withdrawn(keyless, site):
    dead = await keyless.add(f"{MARKER}: {WEBHOOKS[0]}")
    await keyless.add(WEBHOOKS[1])
    site.sql("INSERT INTO rumen.dead_letters VALUES (%s, 'memory_items', 'handle', 'a fault')", [dead])
    site.sql("UPDATE memory_items SET privacy_tags = '{legal}' WHERE id = %s", [dead])
    await keyless.sweep()
    assert MARKER not in site.dump_of_rumen()


async def test_a_dead_letter_holds_back_only_its_own_feed(keyless, site, conn):
    memory = site.insert(WEBHOOKS[0])
    await dead_letters.add(conn, Letter(memory, "memory_recall_log", "handle", "a fault"))
    await keyless.sweep()
    assert keyless.outcome(memory, "relate")

    for reason in ("first", "second"):
        await dead_letters.add(conn, Letter(memory, "memory_items", "handle", reason))
    assert [(each.feed, each.reason) for each in await dead_letters.read(conn)] == [
        ("memory_recall_log", "a fault"),
        ("memory_items", "second"),
    ]


async def test_a_replay_of_one_project_takes_in_its_inbox_rows(site, conn):
    insert = "INSERT INTO memory_inbox (source_agent, text, project_hint) VALUES ('agent', 'A note.', %s) RETURNING id"
    ids = {project: site.value(insert, [hint]) for project, hint in (("billing", " billing "), ("global", None))}
    for project, row_id in ids.items():
        found = await redo_queries.subjects(
            conn, "public.memory_inbox", "id", redo_queries.ReplayScope(project=project)
        )
        assert [each.id for each in found if each.in_project] == [row_id]
