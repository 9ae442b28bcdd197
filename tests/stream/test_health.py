"""`rumen status`, `rumen lag` and the metrics, on the real stack."""

import asyncio
import json
import socket
import time
from uuid import uuid4

import pytest
from aiokafka import AIOKafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from rumen.db.connection import connect
from rumen.db.pool import lock_rows
from rumen.registry import CAPTURED_TABLES
from rumen.stream.capture.provision import start_capture
from rumen.stream.kafka.admin import client_options, create_topics
from rumen.stream.kafka.notices import Work
from rumen.stream.kafka.topics import Topics
from rumen.stream.monitor.health import examine, why_not_ready
from rumen.stream.monitor.lag import measure_lag
from rumen.stream.monitor.metrics import exposition
from tests.support.notes import WEBHOOKS
from tests.support.site import eventually, settings_from

NO_EMBEDDER = {"RUMEN_EMBEDDER": "none"}
WAITING_FOR_LOCKS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
)


def lags(site):
    return {lag.stage: lag for lag in asyncio.run(measure_lag(site.settings))}


def problems(site, env=None):
    done = site.run("status", "--json", env=env)
    found = {check["stage"]: check["detail"] for check in json.loads(done.stdout)["stages"] if not check["ok"]}
    assert done.returncode == bool(found)
    assert all(stage in done.stderr for stage in found)
    return found


def samples(site):
    families = text_string_to_metric_families(asyncio.run(exposition(site.settings)).decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_a_memory_that_waits_for_a_worker_shows_with_its_true_age(streaming):
    before_insert = time.time()
    streaming.insert("The nightly export fails whenever the disk holds more than a week of snapshots.")
    after_insert = time.time()
    eventually(lambda: lags(streaming)["route"].events)
    time.sleep(2)

    asked = time.time()
    shown = {row["stage"]: row for row in streaming.json("lag")}
    assert asked - after_insert - 0.1 <= shown["route"]["seconds"] <= time.time() - before_insert + 0.1
    assert list(shown) == ["capture", "route", "live", "bulk", "gate", "calls", "parked"]
    assert [shown[stage]["events"] for stage in ("route", "live", "bulk")] == [1, 0, 0]
    assert problems(streaming).keys() == {"workers", "route"}
    metrics = samples(streaming)
    assert metrics["rumen_lag_events", "route"] == 1
    assert (metrics["rumen_healthy", "route"], metrics["rumen_healthy", "broker"]) == (0, 1)

    streaming.start_worker(NO_EMBEDDER)
    eventually(lambda: not any(lag.events for lag in lags(streaming).values()))
    table = streaming.ok("status")
    assert "insights quote their sources" in table
    assert "model queue" in table
    assert "stamp" in table


def test_with_no_worker_status_and_wait_give_a_command_that_starts_one(kafka, site):
    site.insert(WEBHOOKS[0])
    assert "--workers 1" in problems(site)["workers"]
    waited = site.run("wait", "--timeout", "0")
    assert (waited.returncode, waited.stderr.count("--workers 1")) == (1, 1)


async def test_bulk_lag_counts_rows_and_goes_by_when_they_changed(kafka, site):
    settings = site.settings
    await create_topics(settings, CAPTURED_TABLES)
    sent = time.time()
    an_hour_ago = round(sent - 3600) * 1000
    async with AIOKafkaProducer(**client_options(settings)) as producer:
        # More than is read of one partition, so that the rest has to be estimated.
        for partition, records, size in ((0, 300, 64), (1, 1, 5)):
            work = Work(feed="memory_items", ids=[uuid4() for _ in range(size)], since_ms=an_hour_ago)
            for _ in range(records):
                await producer.send(
                    Topics(settings.namespace).bulk.name, work.model_dump_json().encode(), None, partition
                )
    lag = {each.stage: each for each in await measure_lag(settings)}
    assert lag["bulk"].events == 300 * 64 + 5
    assert lag["bulk"].seconds >= 3599
    assert lag["bulk"].still_seconds <= time.time() - sent + 1, "a lane is not stalled before its records arrive"
    assert lag["capture"].events is None

    watcher = site.spawn("-m", "rumen", "lag", "--watch", "--json")
    eventually(lambda: site.logs().count('"bulk"') >= 2)
    watcher.kill()
    looks = [json.loads(line) for line in site.logs().splitlines() if '"bulk"' in line]
    assert (looks[1]["events_per_second"], looks[1]["seconds_to_catch_up"]) == (0, None)


async def test_the_bulk_lane_is_judged_by_its_own_progress(kafka, site):
    async def bulk_is_well():
        return {check.stage: check.ok for check in (await examine(site.settings)).checks}["bulk"]

    rows = site.insert_many(WEBHOOKS[:2])
    await start_capture(site.settings)
    an_hour_ago = round(time.time() - 3600) * 1000
    async with AIOKafkaProducer(**client_options(site.settings)) as producer:
        for partition, row in enumerate(rows):
            work = Work(feed="memory_items", ids=[row], since_ms=an_hour_ago).model_dump_json().encode()
            await producer.send(Topics(site.settings.namespace).bulk.name, work, None, partition, an_hour_ago)

    async with connect(site.settings) as long_holder, long_holder.transaction():
        await lock_rows(long_holder, rows[:1])
        async with connect(site.settings) as short_holder, short_holder.transaction():
            await lock_rows(short_holder, rows[1:])
            site.start_worker(NO_EMBEDDER)
            eventually(lambda: site.value(WAITING_FOR_LOCKS) >= 2)
            live = site.insert("The nightly export fails whenever the disk holds more than a week of snapshots.")
            eventually(lambda: site.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [live]))
            assert not await bulk_is_well()

        await asyncio.to_thread(eventually, lambda: lags(site)["bulk"].handled)
        assert (await asyncio.to_thread(lags, site))["bulk"].seconds >= 3599
        assert await bulk_is_well()


async def test_status_names_a_rejected_key_and_says_why_work_is_parked(kafka, bench, site, model):
    model.script("status", status=401, times=None)
    for text in WEBHOOKS[:2]:
        await bench.add(text)
    status = json.loads(site.run("status", "--json").stdout)
    found = {check["stage"]: check["detail"] for check in status["stages"] if not check["ok"]}
    assert "ANTHROPIC_API_KEY" in found["writer"]
    assert "no connector" in found["connector"]
    assert "no publication" in found["capture"]
    [parked] = (each for each in status["parked"] if each["pass"] == "synthesize")
    assert (parked["count"], "ANTHROPIC_API_KEY" in parked["reason"]) == (1, True)


@pytest.mark.parametrize(
    ("variable", "scheme", "stage"),
    [
        ("DATABASE_URL", "postgresql", "store"),
        ("RUMEN_KAFKA_URL", "kafka", "broker"),
        ("RUMEN_CONNECT_URL", "http", "connector"),
    ],
)
def test_a_service_that_is_away_is_named_and_its_password_is_not(kafka, site, variable, scheme, stage):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = {variable: f"{scheme}://someone:hunter2@127.0.0.1:{closed.getsockname()[1]}"}
        found = problems(site, away)
        is_ready = asyncio.run(why_not_ready(settings_from(site.env | away))) is None
    assert "does not answer" in found[stage]
    assert "hunter2" not in str(found)
    assert is_ready == (stage != "store")
