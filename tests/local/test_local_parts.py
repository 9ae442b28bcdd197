import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from rumen.errors import RumenError
from rumen.local import processes
from rumen.local.access import settle_access
from rumen.local.files import private_folder
from rumen.local.layout import Layout
from rumen.local.logfiles import MAX_LOG_BYTES, LogFollower, older_log, open_log, rotate_if_full
from rumen.local.processes import ProcessId, end_processes
from rumen.local.stack import password_in

STUBBORN_FAMILY = """
import os, signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if pid := os.fork():
    print(pid, flush=True)
signal.pause()
"""


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_process_is_still_known_after_the_clock_is_set(monkeypatch: pytest.MonkeyPatch, platform: str) -> None:
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform=platform))
    known = ProcessId.of(os.getpid())
    created = psutil.Process().create_time()
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: created + 3600)
    assert known.is_alive()


def test_a_process_that_ignores_the_request_is_killed_with_its_children() -> None:
    with subprocess.Popen([sys.executable, "-c", STUBBORN_FAMILY], stdout=subprocess.PIPE) as parent:
        child = ProcessId.of(int(parent.stdout.readline()))
        assert child.is_alive()
        end_processes({ProcessId.of(parent.pid): signal.SIGTERM}, grace_seconds=0.1)
    assert parent.returncode == -signal.SIGKILL
    assert not child.is_alive()


def test_a_pid_that_another_process_now_has_is_left_alone() -> None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        earlier = ProcessId(bystander.pid, ProcessId.of(1).created)
        end_processes({earlier: signal.SIGTERM}, grace_seconds=0)
    assert bystander.returncode == 0


def test_a_full_log_keeps_its_newest_lines_while_the_writer_goes_on(tmp_path: Path) -> None:
    path = tmp_path / "worker.log"
    with open_log(path) as log:
        log.write(b"x" * 2 * MAX_LOG_BYTES + b"newest\n")
        log.flush()
        follower = LogFollower(tmp_path)
        rotate_if_full(path)
        log.write(b"next\nunfinished")
    assert path.read_bytes() == b"next\nunfinished"
    assert older_log(path).read_bytes().endswith(b"newest\n")
    assert older_log(path).stat().st_size == MAX_LOG_BYTES
    assert stat.S_IMODE(older_log(path).stat().st_mode) == 0o600
    assert list(follower.new_lines()) == ["worker | next"]
    assert list(follower.new_lines()) == []


def test_only_a_port_taken_by_a_stranger_is_replaced(tmp_path: Path) -> None:
    layout = Layout(tmp_path)
    private_folder(layout.stack)
    first = settle_access(layout, running=[])
    with socket.create_server(("127.0.0.1", first["kafka"].port)):
        assert settle_access(layout, running=["kafka"]) == first
        second = settle_access(layout, running=[])
    assert [name for name in first if first[name] != second[name]] == ["kafka"]
    assert second["kafka"].password == first["kafka"].password
    assert settle_access(layout, running=[]) == second


def test_damaged_passwords_are_reported_and_not_replaced(tmp_path: Path) -> None:
    layout = Layout(tmp_path)
    private_folder(layout.stack)
    layout.access_file.write_text("{")
    with pytest.raises(RumenError, match="damaged"):
        settle_access(layout, running=[])


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("postgresql://me:p%40ss@db.example/store", "p@ss"),
        ("postgresql://me@db.example/store?sslmode=require&password=a+b%26", "a+b&"),
        ("postgresql://me@db.example/store", ""),
    ],
)
def test_the_stores_password_is_read_as_libpq_reads_it(url: str, password: str) -> None:
    assert password_in(url) == password
