"""Doctrine, questions and write-back on real Debezium, Kafka and Faust."""

import json
import time

from rumen.pipeline.topics import DOCTRINE_TABLE, Topics
from tests.support.kafka import produce, records
from tests.support.notes import WEBHOOKS
from tests.support.review import EXPIRED, TABS, day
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


def test_a_burst_costs_one_scan_across_a_crash_and_a_backlog_of_ticks(streaming):
    site = streaming
    worker = site.start_worker(ENDLESS)
    insert(site, WEBHOOKS)
    insert(site, EXPIRED)
    site.wait()
    burst = marks(site)
    eventually(lambda: burst == {mark for each in changelog(site) for mark in json.loads(each.value)}, pause=0.5)
    entries = len(changelog(site))
    worker.kill()
    worker.wait()
    assert burst
    assert not site.sql(SCANS)

    produce(site, Topics(site.settings.namespace).doctrine.name, [b"{}"] * 200)
    site.start_worker(QUICK)
    eventually(lambda: not marks(site))
    # Each entry came back from the changelog, and was deleted after the scan. None had to be collected again.
    eventually(lambda: sum(not each.value for each in changelog(site)) == entries, pause=0.5)
    assert len(changelog(site)) == 2 * entries
    [scan] = site.sql(SCANS)
    assert (scan["component_histogram"], scan["candidates_drafted"]) == ({"3": 1, "4": 1}, 2)

    site.insert("Webhook handlers store the event id, skip duplicates and are idempotent.", source_type="decision")
    eventually(lambda: len(site.sql(SCANS)) > 1 and not marks(site))
    assert [(each["components_scanned"], each["candidates_reinforced"]) for each in site.sql(SCANS)] == [(2, 0), (1, 1)]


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
