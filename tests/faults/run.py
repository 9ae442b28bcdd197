"""Runs a schedule of faults under steady writes, and returns what the checkers find."""

import json
import random
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rumen.stream.kafka.topics import Topics
from tests.faults import checker, event_checker
from tests.faults.faults import FAULTS
from tests.faults.rig import NoRecoveryError, Rig, open_rig
from tests.faults.scenes import SCENES
from tests.support.kafka import records

# A little more than the steady writes ask for, so that the model's faults meet requests to the end.
CALLS_PER_FAULT = 15
# The share of faults that strike before the last has been recovered from.
_OVERLAPPING = 0.2
_LAST_EVENT = "SELECT count(*), max(revision) FROM rumen.events"
_UNSETTLED = {
    "a redo did not finish": "rumen.replay_steps WHERE result IS NULL",
    "paid work did not settle": "rumen.tasks WHERE state NOT IN ('parked', 'failed')",
    "events were not published": "rumen.events WHERE NOT published",
    "webhooks were not sent": "rumen.deliveries",
}


def run(
    names: Sequence[str],
    seed: int,
    logs: Path,
    say: Callable[[str], None],
    *,
    scene: str = "plain",
    cap: int | None = None,
    worker_options: Sequence[str] = (),
    outside: Mapping[str, str] | None = None,
    faults: Mapping[str, Callable] = FAULTS,
) -> list[str]:
    cap = cap or CALLS_PER_FAULT * len(names)
    logs.mkdir(parents=True, exist_ok=True)
    log = logs / "workers.log"
    log.write_text("")
    with open_rig(seed, SCENES[scene], cap, worker_options, log, outside or {}) as rig:
        try:
            _inflict(rig, [(name, faults[name]) for name in names], random.Random(seed), say)
            _press_on_the_cap(rig)
            rig.writer.finish()
            findings = _check_at_rest(rig, SCENES[scene].table)
        except NoRecoveryError as error:
            findings = [str(error)]
        rig.writer.finish()
        calls = rig.model.counts().calls
        [counts] = rig.sql(
            "SELECT count(*) AS insights, (SELECT count(*) FROM rumen.events) AS events FROM rumen_insights"
        )
        say(
            f"{len(rig.writer.record):,} changes, {counts['insights']:,} insights, {counts['events']:,} events, "
            f"{calls} model calls under a cap of {cap}."
        )
        findings += checker.overspending(rig.sql, calls, cap) + checker.mixed_spaces(rig.sql, rig.model.requests())
    return findings + checker.holes(log.read_text())


def _inflict(rig: Rig, faults: Sequence[tuple[str, Callable]], chance: random.Random, say: Callable[[str], None]):
    rig.ready_workers()
    for number, (name, fault) in enumerate(faults, 1):
        time.sleep(chance.random())
        started = time.monotonic()
        say(f"{time.strftime('%H:%M:%S')} {number}/{len(faults)} {name}")
        if note := fault(rig, chance):
            say(f"    {note}")
        if chance.random() >= _OVERLAPPING:
            # Enough further changes to pass through every partition.
            upto = len(rig.writer.record) + 10
            rig.until(lambda upto=upto: len(rig.writer.record) >= upto, "the writer could not write")
            rig.catch_up(upto)
            say(f"    caught up {time.monotonic() - started:.1f} s after it began")


def _press_on_the_cap(rig: Rig):
    """A cap that was never reached would prove nothing."""
    rig.writer.share_of_repeats = 1
    refused = "SELECT 1 FROM rumen.tasks WHERE reason ~ 'model calls are used|its share of' LIMIT 1"
    booked = "SELECT coalesce(max(calls), 0) AS calls FROM rumen.ledger"
    while not rig.sql(refused):
        before = rig.sql(booked)
        rig.until(lambda before=before: rig.sql(refused) or rig.sql(booked) != before, "no model call was made")


def settle(rig: Rig):
    """Each of these may give work to the others, so the last look is at all of them together."""
    rig.catch_up(every_stage=True)
    for failure, rows in _UNSETTLED.items():
        rig.until(lambda rows=rows: not rig.sql(f"SELECT 1 FROM {rows} LIMIT 1"), failure)
    rig.catch_up(every_stage=True)
    anything = " UNION ALL ".join(f"SELECT 1 FROM {rows}" for rows in _UNSETTLED.values())
    rig.until(lambda: not rig.sql(anything), "the work did not settle")


def _check_at_rest(rig: Rig, table: str) -> list[str]:
    """The workers still run, so a check counts only if no event was recorded while it read."""
    while True:
        before = rig.sql(_LAST_EVENT)
        settle(rig)
        findings = checker.wrong_effects(rig.sql, table) + _check_events(rig)
        if rig.sql(_LAST_EVENT) == before:
            return findings


def _check_events(rig: Rig) -> list[str]:
    published = [json.loads(each.value) for each in records(rig, [Topics(rig.settings.namespace).events])]
    accepted = {
        space: [each.body for each in receiver.requests if each.status == 204]
        for space, receiver in rig.receivers.items()
    }
    return [
        *event_checker.misrecorded(rig.sql),
        *event_checker.unpublished(rig.sql, published, rig.kafka_whole_since),
        *event_checker.undelivered(rig.sql, accepted),
    ]
