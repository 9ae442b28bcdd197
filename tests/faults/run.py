"""Runs a schedule of faults under steady writes, and returns what the checker finds."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tests.faults import checker
from tests.faults.faults import FAULTS
from tests.faults.rig import NoRecoveryError, Rig, open_rig

# A little more than the steady writes ask for, so that the model's faults meet requests to the end.
CALLS_PER_FAULT = 15
# The share of faults that strike before the last has been recovered from.
_OVERLAPPING = 0.2


def run(
    names: Sequence[str],
    seed: int,
    logs: Path,
    say: Callable[[str], None],
    *,
    cap: int | None = None,
    worker_options: Sequence[str] = (),
) -> list[str]:
    cap = cap or CALLS_PER_FAULT * len(names)
    logs.mkdir(parents=True, exist_ok=True)
    log = logs / "workers.log"
    log.write_text("")
    with open_rig(seed, cap, worker_options, log) as rig:
        try:
            _inflict(rig, names, random.Random(seed), say)
            _press_on_the_cap(rig)
            rig.writer.finish()
            rig.catch_up(every_stage=True)
            busy = "SELECT FROM rumen.tasks WHERE state NOT IN ('parked', 'failed')"
            rig.until(lambda: not rig.sql(f"SELECT 1 WHERE EXISTS ({busy})"), "paid work did not settle")
            findings = checker.doubled_effects(rig.sql)
        except NoRecoveryError as error:
            findings = [str(error)]
        rig.writer.finish()
        calls = rig.model.counts().calls
        insights = rig.sql("SELECT count(*) FROM rumen_insights")[0]["count"]
        say(f"{len(rig.writer.record):,} changes, {insights:,} insights, {calls} model calls under a cap of {cap}.")
        findings += checker.overspending(rig.sql, calls, cap)
    return findings + checker.holes(log.read_text())


def _inflict(rig: Rig, names: Sequence[str], chance: random.Random, say: Callable[[str], None]):
    rig.ready_workers()
    for number, name in enumerate(names, 1):
        time.sleep(chance.random())
        started = time.monotonic()
        say(f"{time.strftime('%H:%M:%S')} {number}/{len(names)} {name}")
        if note := FAULTS[name](rig, chance):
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
    refused = "SELECT 1 FROM rumen.tasks WHERE reason ~ 'model calls are used' LIMIT 1"
    booked = "SELECT coalesce(max(calls), 0) AS calls FROM rumen.ledger"
    while not rig.sql(refused):
        before = rig.sql(booked)
        rig.until(lambda before=before: rig.sql(refused) or rig.sql(booked) != before, "no model call was made")
