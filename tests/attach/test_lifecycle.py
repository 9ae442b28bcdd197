"""A home with a stack of its own, and an outside store: attach, down, up and detach."""

import signal
import subprocess
import sys

import httpx2
import psycopg
import pytest

from rumen.db import publication
from rumen.db.connection import connect
from rumen.local import control, saved
from rumen.ops.attach import queries as attachment
from rumen.settings import isolated_environment
from tests.attach.stores import Mnestra
from tests.support.site import Site, eventually

TEXT = "Webhook retries charged a customer twice until the handler checked the idempotency key."


@pytest.fixture
def home(kafka, tmp_path, cleanup):
    """Its shell names no store."""
    site = Site({**isolated_environment(tmp_path / "home"), "RUMEN_EMBEDDER": "none"}, tmp_path)
    yield site
    control.stop(site.settings, purge=True)


def is_indexed(store: Mnestra, memory_id):
    return store.site.sql("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'relate'", [memory_id])


def connectors(home):
    return httpx2.get(f"{home.settings.url('RUMEN_CONNECT_URL')}/connectors", trust_env=False).json()


def test_one_home_serves_two_stores_in_turn_and_leaves_no_slot_behind(mnestra, home):
    first, second = mnestra("036"), mnestra("027")
    # Neither password is the other's, so Connect has to be given the new one.
    second.servers.sql(f"ALTER ROLE {second.owner} PASSWORD 'p@ss $word'")
    second.site.env["DATABASE_URL"] = f"postgresql://{second.owner}:p%40ss%20$word@{second.url.partition('@')[2]}"

    # Attach, then up. There is no slot before there is a reader.
    assert "rumen up" in home.ok("attach", "--yes", "--writes", "links", env={"DATABASE_URL": first.url})
    name = home.settings.namespace
    assert (first.slots(), first.publications()) == ({}, [name])
    home.ok("up", "--detach")
    assert set(first.slots()) == {name}
    eventually(lambda: first.slots()[name])

    # Down needs no valid settings. What happens while it is down is found by the sweep.
    home.ok("down", env={"RUMEN_MAX_LLM_CALLS_HARD": "many"})
    assert (first.slots(), first.publications()) == ({}, [name])
    missed = first.site.insert(TEXT)
    command = [sys.executable, "-m", "rumen", "up"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, text=True) as up:
        try:
            assert any("Ctrl-C" in line for line in up.stdout)
            assert "failed" not in (home.settings.home / "logs" / "migrate.log").read_text(), "a stale position"
            eventually(lambda: is_indexed(first, missed))

            # Attach while it runs.
            home.ok("attach", "--yes", env={"DATABASE_URL": second.site.env["DATABASE_URL"]})
            other = home.settings.namespace
            assert other != name
            assert (first.slots(), set(second.slots()), connectors(home)) == ({}, {other}, [other])
            eventually(lambda: second.slots()[other])
            assert home.settings.writes == ("none",)
            added = second.site.insert(TEXT)
            eventually(lambda: is_indexed(second, added))
        finally:
            up.send_signal(signal.SIGINT)
            up.communicate()
    assert (up.returncode, second.slots()) == (0, {})

    # A crash leaves a slot, and detach removes it with Connect gone.
    second.admin.sql("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [other])
    home.ok("detach")
    assert (second.slots(), second.publications()) == ({}, [])
    assert "detached" in home.run("migrate").stderr
    assert second.publications() == []
    home.ok("detach", "--purge", "--yes")
    assert set(saved.read(home.settings.home)) == {"RUMEN_EMBEDDER"}


@pytest.fixture
def server(shared_servers, home):
    """A store on a Postgres that no other test uses. With Kafka and Connect elsewhere, the home runs only that."""
    home.env |= {name: shared_servers.endpoints[name] for name in ("RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL")}
    control.start(home.settings, 0, home.env, migrate=False, stop_with_parent=True)
    url = home.settings.url("DATABASE_URL")
    server = Site({**isolated_environment(home.folder / "other"), "DATABASE_URL": url}, home.folder)
    server.sql("CREATE EXTENSION vector;" + Mnestra.schema("017"))
    return server


def test_a_server_with_no_wal_limit_is_refused_until_its_fix_is_applied(server):
    def set_and_reload(statement, limit):
        server.sql(statement)
        server.sql("SELECT pg_reload_conf()")
        eventually(lambda: server.value("SHOW max_slot_wal_keep_size") == limit)

    set_and_reload("ALTER SYSTEM SET max_slot_wal_keep_size = -1", "-1")
    refused = server.run("attach", "--yes")
    assert refused.returncode == 1
    assert server.value("SELECT to_regnamespace('rumen')") is None
    set_and_reload(refused.stderr.partition("As a superuser: ")[2].partition(";")[0], "1GB")
    server.ok("attach", "--yes")


async def test_a_slot_that_is_still_being_made_is_not_streaming_and_can_be_dropped(server):
    url = server.env["DATABASE_URL"]
    server.sql("CREATE ROLE ordinary")
    with server.connect(autocommit=False) as slow, psycopg.connect(url, replication="database") as reader:
        slow.execute("SELECT pg_current_xact_id()")
        reader.pgconn.send_query(b"CREATE_REPLICATION_SLOT rumen LOGICAL pgoutput")
        eventually(lambda: server.sql("SELECT 1 FROM pg_replication_slots WHERE active"))
        async with connect(server.settings) as conn:
            await conn.execute("SET ROLE ordinary")
            assert not (await publication.slot(conn, "rumen")).streaming
        await attachment.drop_slot(server.settings)
        reader.close()
    assert server.sql("SELECT 1 FROM pg_replication_slots") == []
