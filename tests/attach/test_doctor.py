"""The doctor on real stores: each finding, and that its fix works."""

import asyncio
import json
import re
import socket

import pytest

from rumen.ops.attach.doctor import examine
from tests.support.site import eventually, settings_from


def findings(store, **env):
    return {each.check: each for each in asyncio.run(examine(settings_from(store.site.env | env))).findings}


def problems(store, **env):
    return {check: each for check, each in findings(store, **env).items() if each.status == "problem"}


def apply_fix(store, finding):
    """The statements in it, as printed."""
    statements = re.findall(r"(?:ALTER|GRANT) [^;]+;", finding.fix)
    assert statements
    for statement in statements:
        store.admin.sql(statement)


def test_a_pass_is_off_until_the_store_has_its_tables(mnestra):
    store = mnestra("017")
    for upgrade, off in [((), {"stamp", "promote", "reinforce"}), (["027"], {"reinforce"}), (["036"], set())]:
        store.apply(*upgrade)
        found = findings(store).values()
        assert {each.check.removeprefix("pass ") for each in found if each.detail.startswith("off")} == off
        assert problems(store) == {}


def test_the_command_writes_nothing_and_attach_refuses_what_it_finds(mnestra):
    store = mnestra(original=True)
    store.admin.sql(
        f"CREATE SCHEMA cron AUTHORIZATION {store.owner}; SET LOCAL ROLE {store.owner};"
        "CREATE TABLE cron.job AS SELECT 7 AS jobid, 'rumen-tick' AS jobname, '' AS command, true AS active"
    )
    store.site.sql("ALTER TABLE memory_items REPLICA IDENTITY FULL")
    before = store.dump()

    doctor = store.site.run("doctor", "--json", env={"PGOPTIONS": "-c default_transaction_read_only=on"})
    found = {each["check"]: each for each in map(json.loads, doctor.stdout.splitlines())}
    assert doctor.returncode == 1
    assert found["cron"]["fix"] == "SELECT cron.unschedule(7);"
    assert all(each["fix"] for each in found.values() if each["status"] != "ok")

    attach = store.site.run("attach", "--yes")
    assert attach.returncode == 1
    assert found["replica identity"]["fix"] in attach.stderr
    assert store.dump() == before
    assert not store.site.settings.home.exists()

    apply_fix(store, problems(store)["replica identity"])
    assert problems(store) == {}


def test_a_role_that_only_holds_grants_is_told_what_it_lacks(mnestra):
    store = mnestra()
    reader = store.add_role("reader")
    store.site.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {reader}")
    url = store.url_as(reader)
    found = problems(store, DATABASE_URL=url)
    assert set(found) == {"replication", "rights", "row security"}
    for finding in found.values():
        apply_fix(store, finding)
    assert problems(store, DATABASE_URL=url) == {}


def test_forced_row_security_hides_rows_even_from_the_owner(mnestra):
    store = mnestra()
    store.site.sql("ALTER TABLE memory_inbox FORCE ROW LEVEL SECURITY")
    assert "memory_inbox" in problems(store)["row security"].detail
    store.site.sql(f"CREATE POLICY mine ON memory_inbox TO {store.owner} USING (true)")
    assert problems(store) == {}


def test_a_pooler_needs_a_direct_url_to_the_same_database(mnestra, pooled):
    if not pooled:
        pytest.skip("PgBouncer is not installed")
    store = mnestra()
    env = pooled(store)
    assert problems(store, **env) == {}
    assert "pooler" in problems(store, DATABASE_URL=env["DATABASE_URL"])["replication"].detail
    elsewhere = env | {"RUMEN_REPLICATION_URL": store.servers.url("postgres")}
    assert "another database" in problems(store, **elsewhere)["replication"].detail


def test_a_store_that_cannot_be_reached_or_is_not_one(mnestra):
    store = mnestra()
    wrong = problems(store, DATABASE_URL=re.sub(r":\w+@", ":hunter2@", store.url))["DATABASE_URL"]
    assert "password" in wrong.detail
    assert "hunter2" not in repr(wrong)
    store.site.sql("DROP TABLE memory_items CASCADE")
    assert set(problems(store)) == {"store"}
    store.site.sql("CREATE TABLE memory_items (id uuid PRIMARY KEY); CREATE SCHEMA rumen CREATE TABLE mine ()")
    assert set(problems(store)) == {"schema", "store"}


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_an_ipv6_address_that_does_not_answer(mnestra):
    with socket.socket(socket.AF_INET6) as silent:
        silent.bind(("::1", 0))
        url = f"postgresql://owner:secret@[::1]:{silent.getsockname()[1]}/store"
        assert "IPv4" in findings(mnestra(), RUMEN_REPLICATION_URL=url)["RUMEN_REPLICATION_URL"].fix


def test_debezium_may_have_a_role_of_its_own(mnestra):
    store = mnestra()
    store.servers.sql(f"ALTER ROLE {store.owner} NOREPLICATION")
    streamer = store.url_as(store.add_role("streamer", "REPLICATION"))
    assert findings(store, RUMEN_REPLICATION_URL=streamer)["replication"].status == "warning"
    store.site.ok("attach", "--yes", env={"RUMEN_REPLICATION_URL": streamer})
    attached = store.site.value("SELECT now()")
    eventually(lambda: store.site.value("SELECT at FROM rumen.pulse") > attached)
    assert "schema rumen" in problems(store, DATABASE_URL=streamer)["rights"].detail
    store.site.ok("detach")
    assert store.slots() == {}
