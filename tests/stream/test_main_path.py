"""From a plain INSERT to an insight, through Debezium, Kafka and Faust."""

import asyncio
import json
import re
import subprocess
import sys
import threading

from rumen.stream.kafka.markers import is_marker
from rumen.stream.kafka.offsets import read_offsets
from rumen.stream.kafka.topics import Topics
from rumen.text.citations import cited
from tests.chatter import chatter
from tests.support import kafka
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.site import eventually

API_KEY = "sk-ant-" + "api03-Zx81kQ7vLmN4pR2sT6uW9yB3dF5gH0jK"
PRIVATE = "quetzalcoatlus"


def related(site, memory):
    """Without `rumen wait`, so that only a notice can have brought this about before the next sweep."""
    return site.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [memory])


def after_the_first_sweep(site, env=None):
    site.start_worker(env)
    eventually(lambda: site.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep'"))


def test_insights_are_cited_private_and_free_of_chatter(streaming, model):
    site = streaming
    after_the_first_sweep(site, model.env)
    command = [sys.executable, "-m", "rumen", "insights", "--follow", "--json"]
    follower = subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE)
    site.processes.append(follower)

    lessons = [
        f"<private>{PRIVATE} told me</private> {WEBHOOKS[0]}",
        f"The key was {API_KEY} then. {WEBHOOKS[1]}",
        *TIME_ZONES,
        *UNRELATED,
    ]
    lines = chatter()[:200]
    lesson_ids, chatter_ids = [], []
    for number, lesson in enumerate(lessons):
        chatter_ids += site.insert_many(lines[20 * number : 20 * number + 20])
        lesson_ids.append(site.insert(lesson, project=f"p{number}"))
    site.insert(f"{WEBHOOKS[2]} {PRIVATE}", privacy_tags=["legal"])
    site.insert(f"{PRIVATE} " * 500_000)
    site.wait()

    insights = site.json("insights")
    assert len(chatter_ids) == 200
    assert sorted(each["source_memory_ids"] for each in insights) == sorted(
        [list(map(str, lesson_ids[:2])), list(map(str, lesson_ids[2:4]))]
    )
    prompts = json.dumps(model.requests())
    for insight in insights:
        assert insight["method"] == "model"
        assert set(cited(insight["text"])) == {source[:8] for source in insight["source_memory_ids"]}
        assert all(source in prompts for source in cited(insight["text"]))
    followed = [json.loads(follower.stdout.readline())["id"] for _ in insights]
    assert sorted(followed) == sorted(each["id"] for each in insights)

    topics = repr(kafka.records(site))
    assert str(lesson_ids[0]) in topics
    for place in (prompts, topics, site.logs(), site.dump_of_rumen()):
        assert API_KEY[7:] not in place
        assert PRIVATE not in place
    assert "webhook" not in (topics + site.logs()).lower()
    assert {"extract", "relate", "synthesize", "surface"} <= set(re.findall(r"\[rumen-(\w+)\]", site.logs()))
    assert "input_tokens=" in site.logs()

    site.ok("forget", lesson_ids[0].hex[:8])
    eventually(lambda: len(site.json("insights")) == 1)


def test_bad_records_become_dead_letters_and_neither_they_nor_transaction_markers_block_anything(streaming):
    site = streaming
    topics = Topics(site.settings.namespace)
    after_the_first_sweep(site)
    changes = topics.changes("public.memory_items")
    kafka.produce(site, changes.name, [b"\xff not json", None, b'{"op": "c"}'], in_transactions=True)
    kafka.produce(site, topics.live.name, [b"[]"])
    site.sql("ALTER TABLE rumen.documents ADD CHECK (project <> 'cursed')")
    with site.connect() as conn, conn.transaction():
        insert = "INSERT INTO memory_items (content, project) VALUES (%s, %s) RETURNING id"
        cursed, good = (
            conn.execute(insert, row).fetchone()["id"] for row in zip(WEBHOOKS, ("cursed", "ok"), strict=False)
        )

    eventually(lambda: related(site, good))
    eventually(lambda: site.value("SELECT count(*) FROM rumen.dead_letters") == 5)
    site.wait()
    assert [step["outcome"] for step in site.json("why", cursed)] == ["failed"]
    assert "webhook" not in site.logs().lower() + str(site.sql("SELECT * FROM rumen.dead_letters")).lower()

    # As Connect writes with exactly-once support. The marker at the end of the topic is no backlog, and no notice.
    kafka.produce(site, changes.name, [kafka.records(site, [changes])[-1].value], in_transactions=True)
    eventually(lambda: is_marker(kafka.records(site, [changes])[-1].key))
    eventually(lambda: not asyncio.run(read_offsets(site.settings, 30)).of([changes.name])[0].count, pause=0.3)
    assert "Read 6 changes" in site.ok("replay", "--dry-run")
    assert site.value("SELECT count(*) FROM rumen.dead_letters") == 5


def test_a_burst_goes_to_the_bulk_topic_and_a_lone_memory_does_not(streaming):
    site = streaming
    topics = Topics(site.settings.namespace)
    after_the_first_sweep(site)
    burst = site.insert_many(f"/tmp/file-{number}.txt" for number in range(500))
    lone = site.insert(WEBHOOKS[0])
    eventually(lambda: related(site, lone))
    live = {each for record in kafka.records(site, [topics.live]) for each in json.loads(record.value)["ids"]}
    assert str(lone) in live
    # The first few rows of a transaction can be read before its size is known.
    assert len(live & set(map(str, burst))) <= 16


def test_a_notice_that_outruns_its_commit_is_not_lost(streaming):
    """A commit that waits for a synchronous standby is in the WAL, and so on Kafka, but not yet visible."""
    site = streaming
    site.sql(f"ALTER DATABASE {site.settings.namespace} SET synchronous_commit = local")
    after_the_first_sweep(site)
    changes = [Topics(site.settings.namespace).changes("public.memory_items")]
    site.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
    try:
        site.sql("SELECT pg_reload_conf()")
        eventually(lambda: site.value("SHOW synchronous_standby_names"))
        insert = (
            "SET synchronous_commit = on; INSERT INTO memory_items (content) VALUES ('Retry with backoff, always.')"
        )
        writer = threading.Thread(target=site.sql, args=[insert])
        writer.start()
        eventually(lambda: kafka.records(site, changes))
        # The worker has the notice, and is asking after its transaction.
        asked = "SELECT 1 FROM pg_locks WHERE relation = 'pg_locks'::regclass AND pid <> pg_backend_pid()"
        eventually(lambda: site.sql(asked), pause=0)
        assert site.sql("SELECT * FROM memory_items") == []
        assert site.sql("SELECT * FROM rumen.outcomes") == []
    finally:
        site.sql("ALTER SYSTEM RESET synchronous_standby_names")
        site.sql("SELECT pg_reload_conf()")
    writer.join()
    eventually(lambda: related(site, site.value("SELECT id FROM memory_items")))
