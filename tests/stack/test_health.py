"""`rumen status`, `rumen lag` and the metrics, on the real stack."""

import asyncio
import json
import time

from prometheus_client.parser import text_string_to_metric_families

from rumen.pipeline.lag import measure_lag
from rumen.pipeline.metrics import exposition
from tests.support.site import eventually

NO_EMBEDDER = {"RUMEN_EMBEDDER": "none"}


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
    print(table)
    assert "extractive" in table
    assert "stamp" in table
