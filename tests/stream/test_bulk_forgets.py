"""A forget of many rows is withdrawn while the bulk lane stands still."""

from uuid import UUID

import pytest

from rumen.db import workers
from rumen.engine import sweep
from rumen.features.memories import feature as memories
from rumen.registry import FEEDS
from rumen.stream import handlers, urgent_forgets
from rumen.stream.kafka.notices import Change
from rumen.stream.router import Router
from tests.support.conversations import say
from tests.support.notes import WEBHOOKS, related_pairs


class Lanes:
    def __init__(self):
        self.used = set()

    async def notify(self, rows, *, live, since_ms):
        self.used.add("live" if live else "bulk")


async def route_in_bulk(bench, ids, op="u", feed="memory_items"):
    """Then withdraws what that queued."""
    side, source = "before" if op == "d" else "after", {"txId": 1, "ts_ms": 1}
    changes = [Change.model_validate({"op": op, "source": source, side: {"id": each}}) for each in ids * 17]
    lanes = Lanes()
    await handlers.route(bench.ctx, lanes, FEEDS[feed], Router(), changes)
    assert lanes.used == {"bulk"}
    return await bench.withdraw_forgotten()


@pytest.fixture
async def ids(keyless, site):
    ids = site.insert_many(text for pair in related_pairs(10) for text in pair)
    await keyless.handle(*ids)
    await keyless.settle()
    assert keyless.insights()
    return ids


@pytest.mark.parametrize(
    ("statement", "op"),
    [
        ("DELETE FROM memory_items", "d"),
        ("UPDATE memory_items SET archived = true", "u"),
        ("UPDATE memory_items SET privacy_tags = '{legal}'", "u"),
    ],
)
async def test_it_is_withdrawn_and_the_backfill_is_left_to_its_lane(keyless, site, ids, statement, op):
    site.sql(statement)
    backfill = site.insert(WEBHOOKS[0])
    assert await route_in_bulk(keyless, ids, op)
    assert keyless.insights() == []
    assert site.sql("SELECT id FROM rumen.documents") == []
    assert keyless.outcome(backfill, "extract") is None
    assert not await route_in_bulk(keyless, ids, op)


async def test_recall_bumps_start_no_comparison(keyless, site, ids):
    site.sql("UPDATE memory_items SET recall_count = recall_count + 1")
    site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [ids[0]])
    assert not await route_in_bulk(keyless, ids[1:])


async def test_a_row_that_fails_holds_up_no_other(keyless, site, ids, monkeypatch):
    extract = memories.extract

    async def failing_for_one(ctx, batch, live):
        if ids[0] in batch:
            raise ValueError
        return await extract(ctx, batch, live=live)

    monkeypatch.setattr(memories, "extract", failing_for_one)
    site.sql("DELETE FROM memory_items")
    assert await route_in_bulk(keyless, ids, "d")
    assert site.value("SELECT array_agg(id) FROM rumen.documents") == ids[:1]


async def test_an_exclusion_comes_by_the_sweep_and_overtakes_too(keyless, site, ids):
    site.sql("UPDATE rumen.installation SET excluded_projects = ARRAY(SELECT DISTINCT project FROM memory_items)")
    await sweep.sweep(keyless.ctx)
    assert await keyless.withdraw_forgotten()
    assert keyless.insights() == []


async def test_sessions_and_episodes_overtake_too(keyless, site):
    session = site.value(
        "INSERT INTO memory_sessions (session_id, summary, messages_count, ended_at) "
        "VALUES ('one', %s, 5, now() - interval '1 day') RETURNING id",
        [WEBHOOKS[0]],
    )
    await keyless.handle(session, feed="memory_sessions")
    episode = await say(keyless, "We use Redis.")
    for feed, row, forget, left in [
        ("memory_sessions", session, "DELETE FROM memory_sessions", ["turn"]),
        ("episodes", episode, "UPDATE rumen.episodes SET messages = NULL", None),
    ]:
        assert not await route_in_bulk(keyless, [row], feed=feed)
        site.sql(forget)
        assert await route_in_bulk(keyless, [row], feed=feed)
        assert site.value("SELECT array_agg(kind) FROM rumen.documents") == left


async def test_an_edit_overtakes_and_leaves_the_new_text_to_its_lane(keyless, site, ids):
    site.sql("UPDATE memory_items SET content = 'The secret was taken out of the note ' || id")
    assert await route_in_bulk(keyless, ids)
    assert keyless.insights() == []
    assert site.value("SELECT count(*) FROM rumen.documents WHERE text !~ 'taken out'") == 0
    assert keyless.outcome(ids[0], "index") is None


async def test_a_truncate_is_noticed(keyless, site, ids):
    async def claim(bench):
        async with bench.ctx.store.transaction() as conn:
            return bool(await workers.claim_duties(conn, UUID(int=1), {sweep.NAME: 600}))

    for statement, is_due in [("SELECT", None), ("SELECT", False), ("TRUNCATE memory_items CASCADE", True)]:
        await claim(keyless)
        site.sql(statement)
        await urgent_forgets.TRUNCATION.run(keyless.ctx)
        assert is_due in (None, await claim(keyless))
    await sweep.sweep(keyless.ctx)
    await keyless.withdraw_forgotten()
    assert site.sql("SELECT id FROM rumen.documents") == []
