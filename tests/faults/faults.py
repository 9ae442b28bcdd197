"""Each fault. It returns when the harm is done, and repairs nothing that Rumen should repair."""

import asyncio
import random
import shutil
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import psutil

from rumen.local.layout import Layout
from rumen.stream.monitor.health import examine
from tests.faults.rig import NoRecoveryError, Rig

SERVERS = ("postgres", "kafka", "connect")
# Past the group's session, a worker's heartbeat, a request to Kafka and an idle transaction.
_FROZEN_SECONDS = 18
_SOME_JUDGED = "SELECT id FROM rumen.judged ORDER BY id LIMIT 200"
_END_READER = "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE active"


def _signal(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)


@contextmanager
def _frozen(processes):
    try:
        _signal(processes, psutil.Process.suspend)
        yield
    finally:
        _signal(processes, psutil.Process.resume)


def kill_worker(rig: Rig, chance: random.Random):
    chance.choice(rig.ready_workers()).kill()


def kill_server(name: str, rig: Rig, _):
    _signal(rig.server(name), psutil.Process.kill)


def freeze_worker(rig: Rig, chance: random.Random):
    with _frozen([psutil.Process(chance.choice(rig.ready_workers()).pid)]):
        time.sleep(_FROZEN_SECONDS)


def freeze_stack(rig: Rig, _):
    workers = [psutil.Process(each.pid) for each in rig.ready_workers()]
    with _frozen(workers + [process for name in SERVERS for process in rig.server(name)]):
        time.sleep(_FROZEN_SECONDS)


def join_and_leave(rig: Rig, chance: random.Random):
    rig.workers.wanted = 3
    leaver = chance.choice(rig.ready_workers())
    time.sleep(chance.random())
    rig.workers.wanted = 2
    leaver.terminate()
    leaver.wait()


@contextmanager
def losing_notices(rig: Rig):
    """Only the changes made meanwhile are excused, and Rumen has to think of sweeping for them."""

    def is_capturing():
        well = {check.stage for check in asyncio.run(examine(rig.settings)).checks if check.ok}
        return well >= {"broker", "connector", "capture"}

    with rig.writer.turn:
        rig.catch_up()
        rig.writer.excusing = True
    time.sleep(1)
    yield
    rig.until(is_capturing, "capture was not healed")
    with rig.writer.turn:
        rig.writer.excusing = False
    rig.catch_up()
    rig.sql("DELETE FROM public.excused")


def drop_slot(rig: Rig, _):
    # Frozen, or Debezium would take the slot back before it could be dropped.
    with losing_notices(rig), _frozen(rig.server("connect")):
        rig.sql(_END_READER)
        rig.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
        time.sleep(2)


def outgrow_slot(rig: Rig, _):
    """Postgres gives up a slot that holds more WAL than it may."""
    with losing_notices(rig), _frozen(rig.server("connect")):
        rig.sql("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
        rig.sql("SELECT pg_reload_conf()")

        def is_lost():
            rig.sql("SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal()")
            rig.sql("CHECKPOINT")
            return rig.sql("SELECT 1 FROM pg_replication_slots WHERE wal_status = 'lost'")

        # With no reader to wait for, the checkpoint need not stall on the frozen one.
        rig.sql(_END_READER)
        rig.until(is_lost, "the slot was not given up")
        rig.sql("ALTER SYSTEM RESET max_slot_wal_keep_size")
        rig.sql("SELECT pg_reload_conf()")


def delete_kafka_data(rig: Rig, _):
    with losing_notices(rig):
        doomed = rig.server("kafka")
        data = Layout(rig.settings.home).stack / "kafka" / "data"
        # Moved first, since the running broker would go on writing into it.
        shutil.rmtree(data.rename(data.with_name("deleted")), ignore_errors=True)
        rig.until(lambda: not any(each.is_running() for each in doomed), "the broker was not replaced")
        rig.kafka_whole_since = datetime.now(UTC)


def misbehave(mode: str, options: dict, rig: Rig, _):
    """Until two more requests have met with it, unless the cap allows none."""
    before = rig.model.counts().calls
    rig.model.script(mode, times=None, **options)
    with suppress(TimeoutError):
        rig.model.wait_until(lambda counts: counts.calls >= before + 2, timeout=15)
    rig.model.clear_scripts()
    return f"met {rig.model.counts().calls - before} requests"


def fail_receivers(rig: Rig, _):
    before = sum(len(each.requests) for each in rig.receivers.values())
    for receiver in rig.receivers.values():
        receiver.status = 503
    time.sleep(4)
    for receiver in rig.receivers.values():
        receiver.status = 204
    return f"met {sum(len(each.requests) for each in rig.receivers.values()) - before} requests"


def interrupt_redo(rig: Rig, chance: random.Random):
    """The command dies once it has handed its work over, and then a worker. The faults that follow meet the rest."""
    rig.ready_workers()
    # Otherwise the redo's own reading of the topic would make up for a notice that was lost earlier.
    rig.catch_up()
    rig.sql(f"UPDATE rumen.judged SET relate = 'older', links = 'older' WHERE id IN ({_SOME_JUDGED})")
    with rig.rumen("replay", "--redo") as command:
        under_way = "SELECT 1 FROM rumen.replay_steps WHERE result IS NULL"
        rig.until(lambda: command.poll() is not None or rig.sql(under_way), "the redo did not begin")
        if command.poll():
            raise NoRecoveryError(f"the redo was refused: {command.stderr.read()}")
        was_over = command.poll() == 0
        command.kill()
    kill_worker(rig, chance)
    return "it was over before it could be interrupted" if was_over else None


FAULTS = {
    "kill a worker": kill_worker,
    **{f"kill {name}": partial(kill_server, name) for name in SERVERS},
    "freeze a worker": freeze_worker,
    "freeze the stack": freeze_stack,
    "a worker joins and one leaves": join_and_leave,
    "drop the slot": drop_slot,
    "outgrow the slot": outgrow_slot,
    "delete Kafka's data": delete_kafka_data,
    "model answers 429": partial(misbehave, "status", {"status": 429, "retry_after": 1}),
    "model answers 500": partial(misbehave, "status", {"status": 500}),
    "model answers garbage": partial(misbehave, "garbage", {}),
    "model answers nothing": partial(misbehave, "hang", {}),
    "webhooks answer 503": fail_receivers,
    "a redo is interrupted": interrupt_redo,
}


def schedule(seed: int, count: int) -> list[str]:
    """Every kind of fault comes once before any comes again."""
    chance = random.Random(seed)
    rounds = (chance.sample(list(FAULTS), len(FAULTS)) for _ in range(count // len(FAULTS) + 1))
    return [name for names in rounds for name in names][:count]
