"""The fault run on replicated servers. `make cluster` runs these."""

import asyncio
import logging
import time
from functools import partial

import pytest
from aiokafka.admin import NewTopic
from aiokafka.errors import TopicAuthorizationFailedError

from rumen.local import control
from rumen.local.throwaway import settings_from
from rumen.settings import isolated_environment
from rumen.stream.capture.provision import migrate_store
from tests.cluster.brokers import Brokers
from tests.cluster.standby import Pair
from tests.faults.faults import losing_notices
from tests.faults.run import run, settle

pytestmark = pytest.mark.timeout(900)
say = partial(print, flush=True)


@pytest.fixture(autouse=True)
def programs(tmp_path, caplog):
    caplog.set_level(logging.CRITICAL, "aiokafka")
    control.fetch(settings_from(isolated_environment(tmp_path / "home")))


def test_no_change_is_lost_when_each_of_three_brokers_is_killed_in_turn(tmp_path):
    def kill(node, rig, _):
        def in_step():
            return all(len(each["isr"]) == 3 for each in brokers.partitions().values())

        rig.until(in_step, "not every partition had three replicas in step")
        led = [name for name, each in brokers.partitions().items() if each["leader"] == node]
        brokers.kill(node)
        killed = time.monotonic()
        # Written after its death, and handled without it.
        upto = len(rig.writer.record) + 20
        rig.until(lambda: len(rig.writer.record) >= upto, "the writer could not write")
        rig.catch_up(upto, every_stage=True)
        seconds = time.monotonic() - killed
        brokers.start(node)
        deposed.update(led)
        return f"it led {len(led)} partitions; changes flowed without it after {seconds:.0f} s"

    deposed = set()
    with Brokers(tmp_path) as brokers:
        brokers.grant_rights()
        refused = brokers.ask(lambda admin: admin.create_topics([NewTopic("another", 1, 3)]), user="rumen")
        assert refused.topic_errors[0][1] == TopicAuthorizationFailedError.errno
        faults = {f"kill broker {node}": partial(kill, node) for node in (1, 2, 3)}
        outside = {"RUMEN_KAFKA_URL": brokers.url("rumen")}
        assert run(list(faults), 1, tmp_path / "logs", say, cap=80, outside=outside, faults=faults) == []
        assert deposed == brokers.partitions().keys()


def test_no_change_is_lost_when_postgres_fails_over_to_a_standby(tmp_path):
    def to_one_in_step(rig, _):
        pair.add_standby(synchronous=True)
        with losing_notices(rig):
            pair.fail_over()

    def to_one_that_is_behind(rig, _):
        """Debezium has then read further than the new primary has ever written."""
        pair.add_standby(synchronous=False)
        with losing_notices(rig), rig.writer.turn:
            settle(rig)
            pair.await_standby()
            pair.stop_standby()
            for _ in range(10):
                pair.sql("UPDATE rumen.pulse SET at = now(); SELECT pg_switch_wal()")
            [(ahead,)] = pair.sql("SELECT pg_current_wal_lsn()")
            confirmed = f"SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn >= '{ahead}'"
            rig.until(lambda: pair.sql(confirmed), "Debezium did not read on")
            pair.fail_over()

    faults = {"fail over to a standby in step": to_one_in_step, "fail over to one behind": to_one_that_is_behind}
    with Pair(tmp_path) as pair:
        outside = {"DATABASE_URL": pair.url}
        settings = settings_from({**isolated_environment(tmp_path / "home"), **outside})
        asyncio.run(migrate_store(settings, create_store=True))
        assert run(list(faults), 2, tmp_path / "logs", say, cap=60, outside=outside, faults=faults) == []
