"""What a worker mends by itself, and when it gives up. The fault run does the rest on a stack of its own."""

import asyncio
import shutil

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewTopic

from rumen.registry import CAPTURED_TABLES
from rumen.resources import shipped
from rumen.stream.capture.connector import Connector
from rumen.stream.capture.provision import start_capture
from rumen.stream.capture.repair import heal
from rumen.stream.kafka.admin import admin_client, client_options, create_topics
from rumen.stream.kafka.offsets import read_offsets
from rumen.stream.kafka.topics import Topics
from rumen.stream.monitor.health import examine
from tests.support.notes import WEBHOOKS, related_pairs
from tests.support.site import eventually

KEYWORDS = {"RUMEN_EMBEDDER": "none"}
SWEPT = "INSERT INTO rumen.duties VALUES ('sweep', 'infinity') ON CONFLICT (name) DO UPDATE SET due_at = 'infinity'"
IS_SWEEP_DUE = "SELECT NOT EXISTS (SELECT FROM rumen.duties WHERE name = 'sweep' AND due_at > now())"
IMPATIENT = """
import asyncio, sys, time
from rumen.cli.main import main
from rumen.stream import dispatcher, faust_fixes, handlers, watchdog, worker
watchdog.CHECK_SECONDS, worker._SCHEMA_SECONDS = 0.25, 0
async def never(*args, **kwargs):
    await asyncio.Event().wait()
async def nothing(*args, **kwargs):
    return []
async def blocking(*args, **kwargs):
    time.sleep(300)
"""


def spawn(site, changes, command="worker"):
    return site.spawn("-c", f"{IMPATIENT}\n{changes}\nmain()", command, env=KEYWORDS | {"RUMEN_LLM_TIMEOUT_MS": "1"})


def test_capture_is_mended_and_swept_for_unless_the_store_is_detached(kafka, site):
    settings, name = site.settings, site.settings.namespace
    connector = Connector(settings)

    def problems():
        found = asyncio.run(examine(settings)).problems
        return {check.stage: check.detail for check in found if check.stage in ("broker", "connector", "capture")}

    def assert_healed():
        site.sql(SWEPT)
        eventually(lambda: asyncio.run(heal(settings)) or (site.value(IS_SWEEP_DUE) and not problems()))
        asyncio.run(heal(settings))

    async def delete_topic():
        async with admin_client(settings) as admin:
            await admin.delete_topics([Topics(name).bulk.name])

    site.sql("ALTER TABLE memory_sessions RENAME TO not_yet")
    asyncio.run(start_capture(settings))
    site.sql("ALTER TABLE not_yet RENAME TO memory_sessions")
    assert_healed()
    site.sql("INSERT INTO memory_sessions (session_id) VALUES ('added later')")
    eventually(
        lambda: {lag.stage: lag.events for lag in asyncio.run(examine(settings)).lags}["route"] or insert_again(site)
    )

    asyncio.run(delete_topic())
    eventually(lambda: "lacks the topic" in problems().get("broker", ""))
    assert_healed()

    eventually(lambda: drop_slot(site))
    eventually(lambda: "has failed" in problems().get("connector", ""))
    assert "slot is lost" in problems()["capture"]
    assert_healed()

    asyncio.run(connector.delete())
    eventually(lambda: "capture" in problems())
    assert_healed()

    site.sql(f"DROP PUBLICATION {name}")
    asyncio.run(connector.delete())
    eventually(lambda: drop_slot(site))
    asyncio.run(heal(settings))
    assert asyncio.run(connector.status()) is None


def insert_again(site):
    """Until its task has restarted, Debezium leaves the new table out. The sweep is for those rows."""
    site.sql("INSERT INTO memory_sessions (session_id) VALUES (gen_random_uuid()::text)")


def drop_slot(site):
    ours = "FROM pg_replication_slots WHERE database = current_database()"
    site.sql(f"SELECT pg_terminate_backend(active_pid, 5000) {ours} AND active")
    site.sql(f"SELECT pg_drop_replication_slot(slot_name) {ours} AND NOT active")
    return not site.sql(f"SELECT 1 {ours}")


@pytest.mark.parametrize(
    ("sabotage", "symptom"),
    [
        ("handlers.work = never; watchdog.BATCH_SECONDS = 0.2", "one batch has run"),
        ("dispatcher.Dispatcher._accept = nothing; watchdog.UNREAD_SECONDS = 1", "with no commit"),
        (
            "faust_fixes.OrderedRecovery.on_recovery_completed = never; watchdog.JOIN_SECONDS = 1",
            "has not joined its group",
        ),
        ("handlers.work = blocking; watchdog.BLOCKED_SECONDS = 3", "in blocking"),
    ],
)
def test_a_stuck_worker_exits_and_says_where(kafka, site, sabotage, symptom):
    site.insert(WEBHOOKS[0])
    assert spawn(site, sabotage).wait(120) == 1
    assert symptom in site.logs()


# A large transaction's first few rows may still go live, if the router gets them before the rest.
BULK_LANE_HELD = """
from rumen.engine import sweep
sweep.outstanding, work = nothing, handlers.work
handlers.work = lambda *arguments, live: (work if live else never)(*arguments, live=live)
"""


def test_a_large_forget_is_withdrawn_while_the_bulk_lane_is_held(streaming):
    site = streaming
    site.insert_many(text for pair in related_pairs(20) for text in pair)
    first = site.start_worker(KEYWORDS)
    site.wait()
    site.stop(first)
    assert site.value("SELECT count(*) FROM rumen_insights")

    site.await_worker(spawn(site, BULK_LANE_HELD))
    site.sql("UPDATE memory_items SET archived = true")
    eventually(lambda: not site.value("SELECT count(*) FROM rumen_insights"))


async def test_a_topic_that_a_broker_made_by_itself_gets_its_partitions_and_the_setting_adds_more(kafka, site):
    bulk = Topics(site.settings.namespace).bulk
    async with admin_client(site.settings) as admin:

        async def reach(width):
            async with asyncio.timeout(30):
                while len((await admin.describe_topics([bulk.name]))[0]["partitions"]) < width:
                    await asyncio.sleep(0.05)

        await admin.create_topics([NewTopic(bulk.name, 1, 1)])
        await reach(1)
        assert await create_topics(site.settings, CAPTURED_TABLES)
        await reach(bulk.partitions)
        assert await create_topics(site.settings.model_copy(update={"partitions": 12}), CAPTURED_TABLES)
        await reach(12)


READ_AHEAD = """
from rumen.stream.faust_fixes import Consumer
from rumen.engine import sweep
sweep.outstanding, seek = nothing, Consumer.perform_seek
async def after_reading_ahead(self):
    await self.seek_wait(await self.highwaters(*(tp for tp in self.assignment() if "." in tp.topic)))
    await seek(self)
Consumer.perform_seek = after_reading_ahead
"""


async def test_records_that_were_fetched_before_a_partitions_first_commit_come_again(streaming):
    site = streaming
    site.insert_many(WEBHOOKS[:2])
    while not any(each.count for each in (await read_offsets(site.settings, 30)).partitions if "items" in each.topic):
        await asyncio.sleep(0.05)
    worker = spawn(site, READ_AHEAD)
    eventually(lambda: site.value("SELECT count(*) FROM rumen_insights"))
    assert worker.poll() is None


async def test_a_commit_that_has_outlived_its_records_hides_no_new_ones(kafka, site):
    settings = site.settings
    await create_topics(settings, CAPTURED_TABLES)
    bulk = Topics(settings.namespace).bulk
    partitions = [TopicPartition(bulk.name, number) for number in range(bulk.partitions)]
    async with AIOKafkaConsumer(
        **client_options(settings), group_id=settings.namespace, enable_auto_commit=False
    ) as old:
        old.assign(partitions)
        await old.commit(dict.fromkeys(partitions, 1000))
    site.insert_many(WEBHOOKS[:2])
    worker = site.start_worker(KEYWORDS)
    eventually(lambda: site.value("SELECT count(*) FROM rumen_insights"))
    assert worker.poll() is None


def test_an_upgrade_with_a_backlog_stops_the_old_worker_and_loses_nothing(streaming, tmp_path):
    site = streaming
    shutil.copytree(shipped("migrations"), tmp_path / "migrations")
    (tmp_path / "migrations/rumen/999_later.sql").write_text("ALTER TABLE rumen.outcomes ADD COLUMN later integer")
    newer = f"import pathlib, rumen.db.migrate as s; s.shipped = lambda name: pathlib.Path({str(tmp_path)!r}, name)"

    old = spawn(site, "handlers.work = never")
    too_early = spawn(site, newer)
    site.await_worker(old)
    site.insert_many(text for pair in related_pairs(20) for text in pair)
    assert too_early.wait(120) == 1
    assert "lacks the migration rumen/999_later.sql. Run `rumen migrate`" in site.logs()

    assert spawn(site, newer, "migrate").wait(120) == 0
    assert old.wait(120) == 1
    assert "A newer Rumen has migrated this store" in site.logs()
    assert site.value("SELECT count(*) FROM rumen.outcomes") == 0
    # With no sweep, only the notices that the old worker left can bring the backlog in.
    spawn(site, f"{newer}; import rumen.engine.sweep as w; w.outstanding = nothing")
    eventually(lambda: site.value("SELECT count(*) FROM rumen_insights") == 20)
