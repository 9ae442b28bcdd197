"""Root without the capabilities that containers withhold."""

import os
import subprocess
import sys

import pytest

from tests.local.homes import Home

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root on Linux")

RUN_POSTGRES = """
import subprocess, time, psycopg
from rumen.local.access import settle_access
from rumen.local.control import fetch
from rumen.local.files import private_folder
from rumen.local.layout import Layout
from rumen.local.postgres import Postgres
from rumen.settings import load_settings

settings = load_settings()
fetch(settings)
layout = Layout(private_folder(settings.home))
private_folder(layout.stack)
postgres = Postgres(layout, settle_access(layout, running=[])["postgres"])
child = postgres.prepare()
with subprocess.Popen(child.command, env=child.env) as server:
    try:
        while not postgres.answers() and server.poll() is None:
            time.sleep(0.05)
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute("create extension if not exists vector; create table if not exists runs ()")
            connection.execute("insert into runs default values")
            print(connection.execute("select count(*) from runs").fetchone()[0])
    finally:
        server.send_signal(child.stop_signal)
"""


def run_without(home: Home, capabilities: str) -> str:
    command = ["setpriv", f"--bounding-set={capabilities}", sys.executable, "-c", RUN_POSTGRES]
    return subprocess.check_output(command, env=home.env, text=True).strip()


def test_one_store_serves_under_each_way_of_leaving_root(home: Home) -> None:
    assert run_without(home, "-dac_read_search,-sys_admin") == "1"
    if subprocess.run(["unshare", "--user", "--map-user=1", "true"]).returncode:
        pytest.skip("user namespaces are forbidden here")
    assert run_without(home, "-setuid") == "2"
    assert run_without(home, "-sys_admin") == "3"
