"""Whatever ends a process, the next start or stop leaves no orphan and loses no data."""

import os
import shutil
import socket
from dataclasses import replace
from urllib.parse import urlsplit

from rumen.local import control
from rumen.local.layout import Layout
from tests.local.homes import Home
from tests.support.site import eventually

SERVERS = ("postgres", "kafka", "connect")
START_AND_WAIT = """
import signal
from rumen.local import control
from rumen.local.layout import Layout
from rumen.settings import load_settings
control.start(load_settings(), 0, migrate=False, stop_with_parent=True)
print("up", flush=True)
signal.pause()
"""


def test_a_second_start_changes_nothing(servers: Home) -> None:
    before = servers.pids()
    servers.start_servers()
    assert servers.pids() == before


def test_killed_servers_come_back_with_their_data(servers: Home) -> None:
    servers.sql("create table before_crash as select 1 as n")
    before = servers.pids()
    for name in SERVERS:
        servers.kill(name)
    eventually(lambda: all(servers.children()[name].restarts for name in SERVERS))
    servers.start_servers()  # Only waits until they answer.
    after = servers.pids()
    assert [name for name in before if before[name] == after[name]] == ["supervisor"]
    assert servers.sql("table before_crash") == [(1,)]


def test_restarts_that_a_full_disk_kept_off_the_record_do_not_fail_the_next_start(servers: Home) -> None:
    for _ in range(control.RESTARTS_BEFORE_GIVING_UP + 1):
        eventually(lambda: servers.children()["connect"].pid)
        servers.kill("connect")
    eventually(lambda: servers.children()["connect"].state == "restarting")
    replace(servers.children()["connect"], restarts=0).save(Layout(servers.path))
    servers.start_servers()
    assert servers.children()["connect"].state == "running"


def test_start_and_stop_both_clear_up_after_a_killed_supervisor(servers: Home) -> None:
    servers.sql("create table before_orphans as select 1 as n")
    endpoints = control.endpoints(servers.settings)
    servers.kill("supervisor")
    orphans = servers.children()
    assert orphans["supervisor"].state == "dead"
    assert all(orphans[name].is_alive() for name in SERVERS)

    servers.start_servers()
    assert not any(orphan.is_alive() for orphan in orphans.values())
    assert control.endpoints(servers.settings) == endpoints
    assert servers.sql("table before_orphans") == [(1,)]

    servers.kill("supervisor")
    assert servers.rumen("down").stdout == "Stopped.\n"
    assert servers.processes() == []


def test_a_taken_port_and_a_stale_lock_do_not_stop_the_next_start(servers: Home) -> None:
    servers.sql("create table before_move as select 1 as n")
    old_url = servers.settings.url("DATABASE_URL")
    lock = servers.path / "local-stack/postgres/data/postmaster.pid"
    old_lock = lock.read_bytes()
    control.stop(servers.settings)
    lock.write_bytes(b"%d\n%b" % (os.getpid(), old_lock.partition(b"\n")[2]))
    with socket.create_server(("127.0.0.1", urlsplit(old_url).port)):
        servers.start_servers()
    new = urlsplit(servers.settings.url("DATABASE_URL"))
    assert (new.port != urlsplit(old_url).port, new.password) == (True, urlsplit(old_url).password)
    assert servers.sql("table before_move") == [(1,)]


def test_a_throw_away_stack_ends_with_its_parent(shared_home: Home) -> None:
    control.stop(shared_home.settings)
    with shared_home.spawn("-c", START_AND_WAIT) as parent:
        try:
            assert parent.stdout.readline() == "up\n"
            assert shared_home.processes()
        finally:
            parent.kill()
    eventually(lambda: not shared_home.processes())


def test_a_first_start_that_was_killed_is_taken_up_and_a_deleted_home_ends_its_stack(home: Home) -> None:
    with home.spawn("-c", START_AND_WAIT) as starter:
        try:
            eventually((home.path / "local-stack/postgres/data.partial").exists)
        finally:
            starter.kill()
    home.start_servers()
    assert home.sql("select 1") == [(1,)]

    children = home.children().values()
    shutil.rmtree(home.path, ignore_errors=True)
    eventually(lambda: not any(child.is_alive() for child in children))
