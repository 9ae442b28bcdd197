"""RUMEN_DB_QUERY_TIMEOUT_MS, as commands and routes meet it."""

import json

import pytest

from rumen.db import migrate
from rumen.stream.capture.provision import migrate_store
from tests.support.api import Api
from tests.support.site import settings_from

LIMIT = {"RUMEN_DB_QUERY_TIMEOUT_MS": "1000"}
NOTE = "Retry webhooks with an idempotency key."


def test_forget_gives_way_to_a_locked_row(site):
    memory = site.insert(NOTE)
    with site.connect(autocommit=False) as other:
        other.execute("SET idle_in_transaction_session_timeout = '20s'; SELECT FROM memory_items FOR UPDATE")
        done = site.run("forget", memory, env=LIMIT)
        assert (done.returncode, "RUMEN_DB_QUERY_TIMEOUT_MS" in done.stderr) == (1, True)
    assert site.sql("SELECT archived FROM memory_items") == [{"archived": False}]


@pytest.mark.parametrize("command", [("remember", NOTE), ("export",), ("import", "-", "--yes")])
def test_a_command_gives_way_to_a_locked_table(site, command):
    with site.connect(autocommit=False) as other:
        other.execute("SET idle_in_transaction_session_timeout = '20s'; LOCK memory_items")
        done = site.run(*command, stdin=json.dumps({"content": NOTE}), env=LIMIT)
        assert (done.returncode, "holds a lock" in done.stderr) == (1, True)


def test_a_route_names_the_limit(site):
    api = Api(site, LIMIT)
    with site.connect(autocommit=False) as other:
        other.execute("LOCK rumen_insights")
        answer = api.get("/insights")
    assert (answer.status_code, "RUMEN_DB_QUERY_TIMEOUT_MS" in answer.text) == (503, True)


def test_an_import_may_outlast_the_limit_that_stops_another_command(site):
    site.sql(
        "CREATE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.2); RETURN NEW; END';"
        "CREATE TRIGGER slowly BEFORE INSERT ON memory_items FOR EACH ROW EXECUTE FUNCTION slowly()"
    )
    assert "RUMEN_DB_QUERY_TIMEOUT_MS" in site.run("remember", "We use Valkey for the cache.", env=LIMIT).stderr
    site.ok("import", "-", "--yes", stdin=json.dumps({"content": NOTE}), env=LIMIT)
    assert site.sql("SELECT content FROM memory_items") == [{"content": NOTE}]


async def test_a_migration_may_outlast_the_limit(site, tmp_path, monkeypatch):
    (tmp_path / "slow.sql").write_text("SELECT pg_sleep(1.2)")
    shipped = migrate._shipped
    monkeypatch.setattr(migrate, "_shipped", lambda **kind: shipped(**kind) | {"slow": tmp_path / "slow.sql"})
    assert await migrate_store(settings_from(site.env | LIMIT), create_store=False) == ["slow"]
