import asyncio
import json
import signal
from datetime import UTC, datetime
from uuid import UUID

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from rumen.stream.capture.provision import start_capture
from rumen.stream.kafka.admin import admin_client
from rumen.stream.kafka.topics import Topics
from tests.support.kafka import records
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS, related_pairs
from tests.support.redo import sources_of_insights
from tests.support.site import eventually

KEYWORDS = {"RUMEN_EMBEDDER": "none"}


def memory_topic(site):
    return Topics(site.settings.namespace).changes("public.memory_items")


def lose_outcomes(site, *ids):
    site.sql("DELETE FROM rumen.outcomes WHERE id = ANY (%s) AND stage = 'relate'", [list(ids)])


def expire_notices(site, count):
    async def delete():
        async with admin_client(site.settings) as admin:
            await admin.delete_records({TopicPartition(memory_topic(site).name, 0): RecordsToDelete(count)})

    asyncio.run(delete())


def test_replay_fills_gaps_from_the_topics_and_the_store_and_redoes_beside_a_worker(kafka, site, model):
    before_the_slot = site.insert(WEBHOOKS[0], project="billing", created_at="2020-01-01")
    asyncio.run(start_capture(site.settings))
    site.start_worker(model.env | KEYWORDS)
    edited = site.insert(UNRELATED[0], created_at="2021-01-01")
    site.insert_many(TIME_ZONES)
    eventually(lambda: len(records(site, [memory_topic(site)])) == 3)
    site.wait()
    midway = datetime.now(UTC).isoformat()
    site.sql("UPDATE memory_items SET content = %s WHERE id = %s", [WEBHOOKS[1], edited])
    eventually(lambda: len(records(site, [memory_topic(site)])) == 4)
    site.wait()
    healthy, calls = site.json("insights"), model.counts().calls

    [report] = site.json("replay", "--redo")
    assert (report["notices"], report["gaps"], report["differences"], report["swept"]) == (4, 0, [], True)
    assert "does not reach back" in report["notes"][0]

    lose_outcomes(site, before_the_slot, edited)
    [report] = site.json("replay", "--since", midway)
    assert (report["notices"], report["gaps"], report["swept"]) == (1, 1, False)
    assert site.json("replay", "--project", "other", "--dry-run")[0]["gaps"] == 0
    expire_notices(site, 4)
    assert "Filled 1 gap." in site.ok("replay", "--since", "1h")
    assert site.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [before_the_slot])
    assert (site.json("insights"), model.counts().calls) == (healthy, calls)

    refused = site.run("replay", "--redo", env={"RUMEN_SYNTH_MODEL": "claude-sonnet-4-5"})
    assert refused.returncode == 2
    assert "RUMEN_SYNTH_MODEL is claude-sonnet-4-5 here and claude-haiku-5-5 in the workers" in refused.stderr

    local = {"RUMEN_EMBEDDER": "local"}
    expected = sources_of_insights(site)
    [forecast] = site.json("replay", "--redo", "--dry-run", env=local)
    [done] = site.json("replay", "--redo", env=local)
    assert (done["embedder"], done["differences"]) == ("local", forecast["differences"])
    assert site.value("SELECT embedder FROM rumen.installation") == "local"
    assert sources_of_insights(site) == expected
    assert {each["method"] for each in site.json("insights")} == {"model"}
    assert model.counts().calls == calls + forecast["calls"]


def test_the_workers_redo_the_rows_that_the_topic_names_though_the_command_is_killed(streaming):
    site = streaming
    worker = site.start_worker(KEYWORDS)
    pairs = [[site.insert(text, created_at="2020-01-01") for text in pair] for pair in related_pairs(2)]
    eventually(lambda: len(records(site, [memory_topic(site)])) == 4)
    site.wait()
    since = datetime.now(UTC).isoformat()
    # Both pairs are old, so only the topic knows that one has been touched since.
    touched, untouched = pairs
    site.sql("UPDATE memory_items SET category = 'technical' WHERE id = ANY (%s)", [touched])
    eventually(lambda: len(records(site, [memory_topic(site)])) == 6)
    site.wait()
    eventually(lambda: site.value("SELECT rules FROM rumen.workers"))
    site.sql("UPDATE rumen.judged SET relate = 'earlier rules', links = 'earlier rules'")
    site.sql("UPDATE rumen_insights SET insight_text = 'Old words.'")
    site.sql("DELETE FROM rumen.links")

    def sent():
        notices = (json.loads(each.value) for each in records(site, [Topics(site.settings.namespace).bulk]))
        return {each["feed"]: sorted(map(UUID, each["ids"])) for each in notices if each["step"]}

    worker.send_signal(signal.SIGSTOP)
    try:
        # As if the worker were only slow.
        site.sql("UPDATE rumen.workers SET seen_at = now() + interval '1 hour'")
        command = site.spawn("-m", "rumen", "replay", "--redo", "--since", since)
        eventually(sent, timeout=30)
        command.kill()
        assert command.wait() == -signal.SIGKILL
        lag = {each["stage"]: each["events"] for each in site.json("lag")}
        assert lag["bulk"] >= 2
        assert lag["replay"] > 0
        assert {each["insight_text"] for each in site.sql("SELECT * FROM rumen_insights")} == {"Old words."}
    finally:
        worker.send_signal(signal.SIGCONT)
    site.wait()

    old = site.sql("SELECT source_memory_ids FROM rumen_insights WHERE insight_text = 'Old words.'")
    assert [sorted(each["source_memory_ids"]) for each in old] == [sorted(untouched)]
    assert len(sources_of_insights(site)) == 2
    assert site.sql("SELECT low, high FROM rumen.links") == [{"low": min(touched), "high": max(touched)}]
    assert sent()["memory_items"] == sent()["links"] == sorted(touched)


def test_failed_work_is_listed_and_retried(streaming, model):
    site = streaming
    model.script("garbage", times=None)
    site.start_worker(model.env | KEYWORDS)
    site.insert_many([UNRELATED[0], UNRELATED[0] + " Really."])
    poisoned = site.insert(UNRELATED[1])
    site.wait()

    def has_failed():
        site.sql("UPDATE rumen.tasks SET due_at = now(), attempts = 4 WHERE state = 'parked'")
        return site.sql("SELECT 1 FROM rumen.tasks WHERE state = 'failed'")

    eventually(has_failed)
    site.sql("INSERT INTO rumen.dead_letters VALUES (%s, 'memory_items', 'handle', 'ValueError')", [poisoned])
    lose_outcomes(site, poisoned)
    model.clear_scripts()

    assert [each["stage"] for each in site.json("failed")] == ["synthesize", "handle"]
    site.ok("failed", "--retry")
    site.wait()

    assert site.ok("failed") == "Nothing has failed.\n"
    assert site.value("SELECT method FROM rumen.patterns") == "model"
    assert site.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [poisoned])


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--since", "soon"], 2, "--since is not a date"),
        (["--since", "1d", "--until", "2d"], 2, "--since is later"),
        (["--pass", "dream"], 2, "--pass must be one of extract"),
        (["--redo"], 1, "No worker is running"),
    ],
)
def test_refusals_name_the_cause(rumen, arguments, code, message):
    done = rumen("replay", *arguments)
    assert (done.returncode, message in done.stderr) == (code, True)
