"""The rules that need no server: findings about settings that a shared server cannot be given, names and files."""

import stat
from dataclasses import replace
from decimal import Decimal

import pytest

from rumen.db.publication import Slot
from rumen.local import saved
from rumen.ops.attach import checks
from rumen.ops.attach.attachment import choose_namespace
from rumen.ops.attach.catalog import CronJob, Memories, Route, ServerFacts
from rumen.ops.attach.estimate import backfill_cost
from rumen.settings import isolated_environment
from tests.support.site import settings_from

GOOD = ServerFacts(
    17,
    "postgres",
    5,
    "owner",
    False,
    "logical",
    "1GB",
    3,
    True,
    True,
    True,
    [0, 8],
    True,
    True,
    "extensions",
    False,
    None,
)
DIRECT = Route("db.example", identity="one", role="owner")


def problems(found):
    return {finding.check: finding.fix for finding in found if finding.status == "problem"}


@pytest.mark.parametrize(
    ("change", "check", "fix"),
    [
        ({"version": 14}, "server", "PostgreSQL 15"),
        ({"is_standby": True}, "server", "primary"),
        ({"wal_level": "replica"}, "wal_level", "SET wal_level = 'logical'"),
        ({"slot_limit": "-1"}, "wal limit", "SET max_slot_wal_keep_size = '1GB'"),
        ({"free_slots": 0}, "slot", "max_replication_slots"),
        ({"vector_version": None}, "pgvector", "CREATE EXTENSION vector"),
        ({"vector_version": None, "vector_is_available": False}, "pgvector", "postgresql-17-pgvector"),
        ({"vector_version": [0, 7]}, "pgvector", "ALTER EXTENSION vector UPDATE"),
        ({"may_use_vector": False}, "pgvector", "GRANT USAGE ON SCHEMA extensions TO owner"),
    ],
)
def test_each_unfit_setting_is_one_problem_with_its_fix(change, check, fix):
    assert problems(checks.about_server(GOOD, None)) == {}
    found = problems(checks.about_server(replace(GOOD, **change), None))
    assert list(found) == [check]
    assert fix in found[check]


def test_the_fix_for_supabase_does_not_restart_the_owners_database():
    fix = problems(checks.about_server(replace(GOOD, slot_limit="-1"), None))["wal limit"]
    assert fix.endswith("max_slot_wal_keep_size=1GB --no-restart")


def test_rumens_own_slot_needs_no_free_one_and_an_unread_one_is_reported():
    full = replace(GOOD, free_slots=0, vector_version=[0, 10])
    assert problems(checks.about_server(full, Slot(streaming=True, lost=False, bytes_behind=0))) == {}
    unread = checks.about_server(full, Slot(streaming=False, lost=False, bytes_behind=5 * 2**20))
    [warning] = (finding for finding in unread if finding.status == "warning")
    assert "5 MB behind" in warning.detail


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"is_pooler": True}, "RUMEN_REPLICATION_URL"),
        ({"needs_libpq": True}, "TCP"),
        ({"replication_error": "number of requested standby connections exceeds max_wal_senders"}, "max_wal_senders"),
        ({"replication_error": "no pg_hba.conf entry"}, "pg_hba.conf"),
    ],
)
def test_a_route_that_debezium_cannot_take(change, fix):
    assert checks.about_replication(DIRECT, DIRECT, GOOD).status == "ok"
    assert fix in problems([checks.about_replication(DIRECT, replace(DIRECT, **change), GOOD)])["replication"]


def test_ipv6_is_blamed_only_when_the_server_was_not_reached():
    route = Route("db.example", "Network is unreachable", is_ipv6_only=True)
    assert "IPv4" in checks.about_route("DATABASE_URL", route).fix
    assert "IPv4" not in checks.about_route("DATABASE_URL", replace(route, error="password authentication failed")).fix


def test_a_cron_job_is_stopped_only_once_rumen_may_do_its_work():
    jobs = [
        CronJob("rumen-tick", 1, ""),
        CronJob("nightly", 2, "SELECT net.http_post('https://example.com/functions/v1/inbox-promote', 'secret')"),
        CronJob("graph-inference-tick", 3, ""),
        CronJob("graph-consolidation", 4, ""),
        CronJob(None, 5, "SELECT purge_recall_log(90)"),
        CronJob("backup", 6, ""),
    ]
    found = list(checks.about_cron(jobs, ["links"]))
    assert [" ".join(finding.detail.replace(":", "").split()[:2]) for finding in found] == [
        "stop rumen-tick",
        "keep nightly",
        "stop graph-inference-tick",
        "keep graph-consolidation",
        "keep job",
    ]
    assert found[0].fix == "SELECT cron.unschedule(1);"
    assert "secret" not in repr(found)


def test_the_embedder_is_judged_against_the_stored_vectors():
    memories = Memories(count=10, characters=900, reusable=7, characters_to_embed=200)
    assert checks.about_embedder("openai", memories, has_key=True).status == "ok"
    assert checks.about_embedder("openai", memories, has_key=False).status == "warning"
    assert "OPENAI_API_KEY" in checks.about_embedder("local", memories, has_key=False).fix
    assert "RUMEN_EMBEDDER=openai" in checks.about_embedder("local", memories, has_key=True).fix


def test_only_what_is_sent_to_a_provider_costs_dollars(tmp_path):
    keyless = settings_from(isolated_environment(tmp_path))
    keyed = settings_from({**isolated_environment(tmp_path), "ANTHROPIC_API_KEY": "key"})
    memories = Memories(count=7000, characters=7_000_000, reusable=3500, characters_to_embed=3_500_000)
    free, paid = backfill_cost(keyless, "local", memories), backfill_cost(keyed, "openai", memories)
    assert (free.embedding_usd, free.model_usd, free.reused_vectors) == (0, 0, 0)
    assert paid.embedding_usd == Decimal("0.13")
    assert 0 < paid.model_usd < 2
    assert paid.disk_bytes > free.disk_bytes > memories.characters


def test_each_store_gets_its_own_namespace_and_keeps_it():
    first = choose_namespace(None, None, 5)
    assert choose_namespace(None, None, 5) != first
    assert choose_namespace(None, first, 5) == choose_namespace(first, first, 5) == first
    assert choose_namespace(first, None, 5) != first, "another store, from a shell that still names the first"
    assert choose_namespace(first, first, 6) != first, "a copy of the store on the same server"
    assert choose_namespace("mine", first, 5) == choose_namespace(None, "mine", 5) == "mine"


def test_saving_keeps_other_lines_and_closes_the_file(tmp_path):
    others = "# mine\nexport ANTHROPIC_API_KEY=key  # note\nLONG='a\nb=c'\n"
    (tmp_path / ".env").write_text(f"{others}database_url=old\nRUMEN_WRITES=links")
    url = "postgresql://me:it's #1\\${HOME}@db.example/store"
    for _ in range(2):
        path = saved.write(tmp_path, {"DATABASE_URL": url, "RUMEN_WRITES": None})
    settings = settings_from(isolated_environment(tmp_path))
    assert (settings.url("DATABASE_URL"), settings.writes) == (url, None)
    assert path.read_text().removeprefix(others).count("\n") == 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
