"""What the three servers offer, and whom they let in."""

import asyncio
import stat
from urllib.parse import urlsplit

import httpx2
import psutil
import psycopg
import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from rumen.kafka_url import parse_kafka_url
from tests.local.homes import Home


def topics(url: str, **changes: str) -> list[str]:
    address = parse_kafka_url(url)
    options = {
        "security_protocol": address.security_protocol,
        "sasl_plain_username": address.username,
        "sasl_plain_password": address.password,
    }

    async def ask() -> list[str]:
        admin = AIOKafkaAdminClient(bootstrap_servers=address.servers, **options | changes)
        try:
            await admin.start()
            return await admin.list_topics()
        finally:
            await admin.close()

    return asyncio.run(ask())


def test_the_store_has_vectors_unicode_and_a_bounded_logical_wal(servers: Home) -> None:
    servers.sql("create extension if not exists vector")
    assert servers.sql("select '[3,4]'::vector <-> '[0,0]', lower('ÉΣ')") == [(5, "éσ")]
    settings = dict(servers.sql("select name, setting from pg_settings"))
    assert settings["server_version"].startswith("18.")
    assert (settings["wal_level"], settings["fsync"]) == ("logical", "on")
    assert int(settings["max_slot_wal_keep_size"]) > 0


def test_postgres_wants_its_password_and_has_no_socket_file(servers: Home) -> None:
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(servers.settings.url("DATABASE_URL"), password="wrong")
    assert servers.sql("show unix_socket_directories") == [("",)]


def test_kafka_wants_its_password(servers: Home) -> None:
    url = servers.settings.url("RUMEN_KAFKA_URL")
    assert "rumen-connect-configs" in topics(url)
    for changes in ({"sasl_plain_password": "wrong"}, {"security_protocol": "PLAINTEXT"}):
        with pytest.raises(KafkaError):
            topics(url, **changes)


def test_connect_wants_its_password_and_has_debezium(servers: Home) -> None:
    url = f"{servers.settings.url('RUMEN_CONNECT_URL')}/connector-plugins"
    assert "PostgresConnector" in httpx2.get(url, trust_env=False).text
    bare = f"http://127.0.0.1:{urlsplit(url).port}/connector-plugins"
    assert httpx2.get(bare, trust_env=False).status_code == 401
    assert httpx2.get(bare, auth=("rumen", "wrong"), trust_env=False).status_code == 401


def test_a_connector_can_read_the_stores_password_and_no_other_variable(servers: Home) -> None:
    store = urlsplit(servers.settings.url("DATABASE_URL"))
    url = f"{servers.settings.url('RUMEN_CONNECT_URL')}/connector-plugins/PostgresConnector/config/validate"
    config = {
        "name": "probe",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "topic.prefix": "probe",
        "plugin.name": "pgoutput",
        "database.hostname": store.hostname,
        "database.port": store.port,
        "database.dbname": "postgres",
        "database.user": store.username,
        "database.password": "${env:RUMEN_DATABASE_PASSWORD}",
    }

    def errors(changes: dict[str, str]) -> int:
        return httpx2.put(url, json=config | changes, trust_env=False, timeout=60).json()["error_count"]

    assert errors({}) == 0
    assert errors({"database.password": "wrong"}) > 0
    # The variable's value would be a valid prefix. The unresolved reference is not.
    assert errors({"topic.prefix": "${env:LC_ALL}"}) > 0


def test_everything_listens_on_loopback_only(servers: Home) -> None:
    listeners = [
        connection.laddr.ip
        for pid in servers.pids().values()
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len(listeners) == 4
    assert set(listeners) <= {"127.0.0.1", "::ffff:127.0.0.1"}


def test_passwords_are_on_no_command_line_and_only_in_private_files(servers: Home) -> None:
    endpoints = servers.settings.local_endpoints().values()
    passwords = [password for url in endpoints if (password := urlsplit(url).password)]
    assert len(set(passwords)) == 3
    command_lines = " ".join(word for process in servers.processes() for word in process.cmdline())
    assert "kafka.Kafka" in command_lines
    assert not any(password in command_lines for password in passwords)
    small_files = (path for path in servers.path.rglob("*") if path.is_file() and path.stat().st_size < 1e6)
    holders = [path for path in small_files if any(each.encode() in path.read_bytes() for each in passwords)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}
    assert not any(path.suffix == ".log" for path in holders)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (servers.path, servers.path.parent)} == {0o700}


def test_a_failed_statement_leaves_no_text_in_the_log(servers: Home) -> None:
    servers.sql("create table notes (text text primary key); insert into notes values ('zanzibar')")
    for statement in ("insert into notes values (%s)", "select %s::uuid", "select %s from zanzibar"):
        with pytest.raises(psycopg.Error, match="zanzibar"):
            servers.sql(statement, "zanzibar")
    log = (servers.path / "logs" / "postgres.log").read_text()
    assert "ready to accept connections" in log
    assert "zanzibar" not in log


def test_the_supervisor_loads_no_heavy_library(servers: Home) -> None:
    mapped = " ".join(area.path for area in psutil.Process(servers.pids()["supervisor"]).memory_maps())
    assert "psutil" in mapped
    assert not [name for name in ("numpy", "rattler", "faust", "pydantic") if name in mapped]
