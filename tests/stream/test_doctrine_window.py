"""Doctrine, questions and write-back on real Debezium, Kafka and Faust."""

import asyncio
import json
import time

from rumen.stream.kafka.topics import DOCTRINE_TABLE, Topics
from tests.support.kafka import produce, records
from tests.support.notes import WEBHOOKS
from tests.support.review import EXPIRED, TABS, add_series, day
from tests.support.site import eventually

SCANS = "SELECT * FROM doctrine_jobs WHERE components_scanned > 0 ORDER BY started_at"
QUICK = {"RUMEN_DOCTRINE_WINDOW_SECONDS": "1", "RUMEN_EMBEDDER": "none"}
# Windows start at multiples of their length, so this one lasts for decades.
ENDLESS = QUICK | {"RUMEN_DOCTRINE_WINDOW_SECONDS": str(2**32)}


def insert(site, texts, source_type="bug_fix"):
    return [site.insert(text, source_type=source_type, created_at=day(15 * n)) for n, text in enumerate(texts)]


def marks(site):
    return {row["mark"] for row in site.sql("SELECT mark FROM rumen.cluster_marks")}


def changelog(site):
    return records(site, [Topics(site.settings.namespace).changelog(DOCTRINE_TABLE)])


def start_without_fallback(site, env):
    """No sweep of this worker sends the marks again."""
    code = "from rumen.features.doctrine.feature import PASS; vars(PASS)['on_sweep'] = None"
    code += "; import rumen.cli.main as m; m.main()"
    worker = site.spawn("-c", code, "worker", env=env)
    site.await_worker(worker)
    return worker


def scans(site):
    return [(each["component_histogram"], each["candidates_drafted"]) for each in site.sql(SCANS)]


def test_link_events_alone_bring_one_scan_of_a_burst_across_a_restart(streaming):
    site = streaming
    topic = Topics(site.settings.namespace).doctrine
    worker = start_without_fallback(site, ENDLESS)
    burst = {str(each) for each in insert(site, WEBHOOKS) + insert(site, EXPIRED)}
    eventually(lambda: burst == {memory for each in changelog(site) for memory in json.loads(each.value)}, pause=0.5)
    site.wait()
    assert burst == {memory for each in records(site, [topic]) for memory in json.loads(each.value)["memories"]}
    site.stop(worker)
    assert not site.sql(SCANS)

    # The events are acked and the marks are gone, so only the table's changelog knows of the burst.
    site.sql("DELETE FROM rumen.cluster_marks")
    entries = len(changelog(site))
    start_without_fallback(site, QUICK)
    eventually(lambda: sum(not each.value for each in changelog(site)) == entries, pause=0.5)
    assert len(changelog(site)) == 2 * entries
    assert scans(site) == [({"3": 1, "4": 1}, 2)]

    # No event follows this memory's, and its window still closes. The other cluster is left alone.
    site.insert("Webhook handlers store the event id, skip duplicates and are idempotent.", source_type="decision")
    eventually(lambda: len(scans(site)) > 1 and not marks(site))
    assert scans(site)[1:] == [({"5": 1}, 0)]


async def test_the_marks_bring_back_link_events_that_kafka_does_not_have(streaming, keyless):
    site = streaming
    await add_series(keyless, WEBHOOKS)
    assert marks(site)
    # What 0.2.0 left on the topic.
    await asyncio.to_thread(produce, site, Topics(site.settings.namespace).doctrine.name, [b"{}"] * 20)
    site.start_worker({"RUMEN_DOCTRINE_WINDOW_SECONDS": "1"})
    eventually(lambda: not marks(site))
    assert scans(site)[0] == ({"4": 1}, 1)
    assert not site.sql("SELECT 1 FROM rumen.dead_letters")


def test_with_write_back_the_pipeline_goes_quiet_and_a_forget_leaves_no_trace(streaming, model):
    site = streaming
    site.start_worker(QUICK | model.env | {"RUMEN_WRITES": "links,insights"})
    marked = [
        insert(site, (f"Quokkaberry: {WEBHOOKS[0]}", *WEBHOOKS[1:]))[0],
        insert(site, (TABS[0].replace("every", "every quokkaberry"), TABS[1]), "decision")[0],
    ]
    eventually(lambda: site.sql("SELECT 1 FROM doctrine_registry WHERE status = 'drafted'") and not marks(site))
    site.wait()

    def activity():
        topics = Topics(site.settings.namespace)
        return len(records(site, [topics.live, topics.bulk, topics.doctrine])), len(model.requests())

    def stands_still():
        before = activity()
        time.sleep(2)
        return activity() == before

    eventually(stands_still)
    copies = "SELECT content FROM memory_items WHERE metadata ? 'rumen_insight_id'"
    assert len(site.sql(copies)) == site.value("SELECT count(*) FROM rumen_insights") == 2
    for query in (copies, "SELECT evidence FROM doctrine_registry", "SELECT question FROM rumen_questions"):
        assert "quokkaberry" in str(site.sql(query)).lower()

    site.sql("UPDATE memory_items SET archived = true, is_active = false WHERE id = ANY (%s)", [marked])
    site.wait()
    assert "quokkaberry" not in (site.dump_of_rumen() + str(site.sql(copies)) + site.logs()).lower()
    assert len(site.sql(copies)) == 1
