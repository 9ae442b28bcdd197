"""`rumen up`, `env` and `down` as a user runs them."""

import json
import re
import signal
import stat
from pathlib import Path

import httpx2
import pytest

from rumen.errors import BadInputError
from rumen.local import control
from tests.local.homes import Home
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.site import eventually

SERVERS = {"supervisor", "postgres", "kafka", "connect", "api"}


def restore_under_the_running_stack(home: Home, file: str) -> None:
    def ok(*arguments: str) -> str:
        done = home.rumen(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add(text: str) -> None:
        [(memory,)] = home.sql("INSERT INTO memory_items (content) VALUES (%s) RETURNING id", text)
        eventually(lambda: home.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", memory))

    add(WEBHOOKS[0])
    ok("backup", file)
    add(TIME_ZONES[0])
    # As a search books it. The worker then reports it to Kafka.
    eventually(lambda: home.sql("UPDATE rumen.ledger SET usd = 1.5, unreported_usd = 1.5 RETURNING 1"))
    eventually(lambda: home.sql("SELECT 1 FROM rumen.ledger WHERE unreported_usd = 0"))
    before = home.pids()

    ok("restore", file, "--yes")
    assert {name for name, pid in home.pids().items() if pid != before[name]} == {"api", "worker-1"}
    assert home.sql("SELECT content FROM memory_items") == [(WEBHOOKS[0],)]
    eventually(lambda: home.sql("SELECT usd FROM rumen.ledger") == [(1.5,)])
    # The worker has its settings still, which this command was not given.
    eventually(lambda: home.sql("SELECT rules ->> 'max_llm_calls_hard' FROM rumen.workers") == [("7",)])
    add(WEBHOOKS[1])
    assert home.sql("SELECT state FROM pg_stat_replication") == [("streaming",)]
    assert home.sql("SELECT count(*) FROM pg_publication_tables WHERE tablename = 'memory_items'") == [(1,)]


def test_up_scales_and_applies_settings_a_backup_is_restored_and_down_purges(home: Home, tmp_path: Path) -> None:
    up = home.rumen("up", "--detach", "--workers", "0")
    assert up.returncode == 0, up.stderr
    servers = home.pids()
    assert set(servers) == SERVERS
    url, token = re.search(r"Open (\S+)/#token=(\S+)", up.stdout).groups()
    answer = httpx2.get(f"{url}/memory/search?q=x", headers={"Authorization": f"Bearer {token}"}, trust_env=False)
    assert answer.json()["results"] == []
    assert home.sql("select state from pg_stat_replication") == [("streaming",)]

    exported = dict(line.split("=", 1) for line in home.rumen("env").stdout.splitlines())
    assert exported == json.loads(home.rumen("env", "--json").stdout)
    assert len(exported) == 5

    # The stack's own addresses in the shell must not read as outside services.
    up = home.rumen("up", "--workers", "2", **exported)
    assert up.returncode == 0, up.stderr
    two = home.pids()
    assert set(two) == SERVERS | {"worker-1", "worker-2"}
    assert servers.items() <= two.items()

    assert home.rumen("up", "--detach", "--workers", "1").returncode == 0
    assert home.pids() == servers | {"worker-1": two["worker-1"]}

    assert home.rumen("up", "--detach", RUMEN_MAX_LLM_CALLS_HARD="7").returncode == 0
    assert {name for name, pid in home.pids().items() if pid != two[name]} == {"api", "worker-1"}

    restore_under_the_running_stack(home, str(tmp_path / "backup"))

    (home.path / "logs" / "mine.log").write_text("not Rumen's")
    assert home.rumen("down", "--purge").returncode == 2
    assert set(home.pids()) >= SERVERS
    assert home.rumen("down", "--purge", "--yes", RUMEN_MAX_LLM_CALLS_HARD="bad").returncode == 0
    assert home.processes() == []
    assert [path.name for path in home.path.rglob("*") if path.is_file()] == ["mine.log"]


def test_ctrl_c_stops_a_stack_in_the_foreground(home: Home) -> None:
    with home.spawn("-m", "rumen", "up", "--workers", "0") as up:
        try:
            assert any("Ctrl-C" in line for line in up.stdout), up.stderr.read()
        finally:
            up.send_signal(signal.SIGINT)
        assert up.communicate()[1] == ""
    assert up.returncode == 0
    assert home.processes() == []


def test_ctrl_c_during_the_start_leaves_nothing_running(home: Home) -> None:
    with home.spawn("-m", "rumen", "up", "--detach") as up:
        try:
            eventually(lambda: "connect" in home.pids())
        finally:
            up.send_signal(signal.SIGINT)
        assert "Traceback" not in up.communicate()[1]
    assert up.returncode != 0
    assert home.processes() == []


def test_a_failed_migration_is_relayed_and_stops_everything(home: Home) -> None:
    only_the_child_sees = home.env | {"RUMEN_MAX_LLM_CALLS_HARD": "many"}
    with pytest.raises(BadInputError, match=r"^Bad setting in the environment\. RUMEN_MAX_LLM_CALLS_HARD"):
        control.start(home.settings, 0, only_the_child_sees)
    assert home.processes() == []


def test_env_and_down_with_no_stack(home: Home) -> None:
    env = home.rumen("env")
    assert (env.returncode, env.stdout) == (1, "")
    assert "rumen up" in env.stderr
    assert home.rumen("down").returncode == 0
    assert not home.path.exists()


@pytest.mark.parametrize("variable", ["RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL"])
def test_settings_that_cannot_work_are_refused_before_anything_starts(home: Home, variable: str) -> None:
    up = home.rumen("up", **{variable: "http://connect.invalid"})
    assert up.returncode == 2
    assert variable in up.stderr
    assert not home.path.exists()


def test_a_folder_with_other_files_keeps_its_permissions(home: Home) -> None:
    home.path.mkdir()
    home.path.chmod(0o755)
    (home.path / "local-stack").write_text("somebody else's")
    up = home.rumen("up")
    assert up.returncode == 1
    assert "RUMEN_HOME" in up.stderr
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o755
    (home.path / "local-stack").unlink()
