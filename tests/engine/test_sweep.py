"""What the sweep has to find."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from rumen.db import dead_letters, outcomes
from rumen.db.dead_letters import Letter
from rumen.db.outcomes import Row
from rumen.engine import redo_queries, sweep, walks
from rumen.ops import wait
from rumen.registry import CAPTURED_TABLES, FEEDS
from rumen.stream import backfill
from rumen.stream.kafka.admin import client_options, create_topics
from rumen.stream.kafka.history import open_outbox
from rumen.stream.kafka.topics import Topics
from tests.support.notes import WEBHOOKS, related_pairs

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


async def test_a_backfill_goes_oldest_first_across_pages_and_resumes_where_it_stopped(keyless, site, monkeypatch):
    monkeypatch.setattr(walks, "ROWS_PER_PAGE", 2)
    monkeypatch.setattr(sweep, "_PAGES_ON_THE_TIMER", 1)
    monkeypatch.setattr(sweep, "_ROWS_PER_SENDING", 3)
    ids = site.insert_many(f"Note {number}" for number in range(7))
    ids.insert(0, site.insert("The oldest note", created_at="2020-01-01"))
    site.sql("INSERT INTO rumen.duties VALUES ('sweep', now())")
    outstanding, looked_at = sweep.outstanding, []

    async def dying_once(conn, feeds, among):
        looked_at.extend(row.id for row in among)
        if len(looked_at) == 6:
            raise TimeoutError
        return await outstanding(conn, feeds, among)

    monkeypatch.setattr(sweep, "outstanding", dying_once)
    with pytest.raises(TimeoutError):
        await sweep.sweep(keyless.ctx)
    await sweep.sweep(keyless.ctx)
    assert looked_at == sorted(ids)[:6] + sorted(ids)[4:]

    await keyless.handle(ids.pop(3))
    await sweep.send(keyless.ctx)
    assert [row.id for row, _ in keyless.notified] == ids


async def test_the_timer_comes_round_to_every_row(keyless, site, conn, monkeypatch):
    ids = site.insert_many(first for first, _ in related_pairs(6))
    await keyless.sweep()
    assert keyless.insights() == []
    monkeypatch.setattr(walks, "ROWS_PER_PAGE", 2)
    monkeypatch.setattr(sweep, "_PAGES_ON_THE_TIMER", 1)
    site.sql("DELETE FROM memory_items")
    await outcomes.clear(conn, [max(ids)])
    assert len(await sweep.outstanding(conn, FEEDS.values())) == 6
    for left in (4, 2, 0):
        await keyless.sweep()
        assert site.value("SELECT count(*) FROM rumen.documents") == left


async def test_waiting_for_a_row_that_no_notice_names_asks_for_a_whole_sweep(site, conn, monkeypatch):
    monkeypatch.setattr(wait, "_PATIENCE_SECONDS", 0)
    site.insert(WEBHOOKS[0])
    site.sql("INSERT INTO rumen.duties (name, due_at, asked) VALUES ('sweep', 'infinity', false)")

    def show(left):
        if site.value("SELECT asked AND due_at < now() FROM rumen.duties WHERE name = 'sweep'"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        await asyncio.wait_for(wait.until_handled(conn, show), 30)


async def test_nothing_is_sent_while_the_bulk_lane_may_hold_it(kafka, keyless, site, monkeypatch):
    settings = site.settings
    bulk = Topics(settings.namespace).bulk
    await create_topics(settings, CAPTURED_TABLES)
    queued, lost = site.insert_many(WEBHOOKS[:2])
    async with open_outbox(settings) as outbox:
        await outbox.notify([Row("memory_items", queued)], live=False)
    await sweep.sweep(keyless.ctx)
    unread, looks = backfill._unread, []

    async def worked_off_at_the_second_look(settings):
        if looks:
            await keyless.handle(queued)
            options = client_options(settings) | {"group_id": settings.namespace, "enable_auto_commit": False}
            async with AIOKafkaConsumer(**options) as worker:
                partitions = [TopicPartition(bulk.name, number) for number in range(bulk.partitions)]
                worker.assign(partitions)
                await worker.commit(await worker.end_offsets(partitions))
        looks.append(await unread(settings))
        return looks[-1]

    monkeypatch.setattr(backfill, "_unread", worked_off_at_the_second_look)
    await backfill.SEND_SWEPT.run(keyless.ctx)
    assert [row.id for row, _ in keyless.notified] == [lost]
