"""Variables that mean something to the libraries beneath Rumen."""

import pytest

from rumen.models.anthropic_writer import AnthropicWriter
from rumen.models.openai_client import open_client
from rumen.models.providers import Provider
from rumen.stream.agents import create_app
from rumen.stream.capture.connector import configuration
from tests.support.site import settings_from

SYSTEM_TRUST = {"sslmode": "verify-full", "sslfactory": "org.postgresql.ssl.DefaultJavaSSLFactory"}


async def test_faust_ignores_its_own_variables(tmp_path, monkeypatch):
    settings = settings_from({"RUMEN_HOME": str(tmp_path), "RUMEN_KAFKA_URL": "kafka://127.0.0.1:9"})
    for name, value in {"BROKER_URL": "redis://127.0.0.1", "APP_VERSION": "1.4.2", "APP_WEB_ENABLED": "1"}.items():
        monkeypatch.setenv(name, value)
    conf = create_app(settings).conf
    assert ([str(url) for url in conf.broker], conf.web_enabled) == (["kafka://127.0.0.1:9"], False)


@pytest.mark.parametrize(
    ("query", "variables", "expected"),
    [
        ("", {}, {}),
        ("sslmode=verify-ca&sslrootcert=/ca.pem", {}, {"sslmode": "verify-ca", "sslrootcert": "/ca.pem"}),
        ("sslrootcert=system", {}, SYSTEM_TRUST),
        ("", {"PGSSLROOTCERT": "system"}, SYSTEM_TRUST),
        ("", {"PGSSLMODE": "require"}, {"sslmode": "require"}),
        ("sslmode=verify-full", {"PGSSLMODE": "disable"}, {"sslmode": "verify-full"}),
    ],
)
def test_debezium_checks_the_store_as_strictly_as_the_workers_do(tmp_path, monkeypatch, query, variables, expected):
    settings = settings_from({"RUMEN_HOME": str(tmp_path), "DATABASE_URL": f"postgresql://me@db.example/store?{query}"})
    for name in ("PGSSLMODE", "PGSSLROOTCERT"):
        monkeypatch.setenv(name, variables.get(name, ""))
    options = {name.removeprefix("database."): value for name, value in configuration(settings, {}).items()}
    assert {name: value for name, value in options.items() if name.startswith("ssl")} == expected


def test_custom_headers_do_not_replace_the_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Api-Key: other")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer other")
    anthropic = AnthropicWriter(Provider("anthropic", None, "http://127.0.0.1:9", 1), "a-model")._client
    openai = open_client(Provider("openai", None, "http://127.0.0.1:9", 1))
    assert anthropic.default_headers["X-Api-Key"] == "none"
    assert openai.default_headers["Authorization"] == "Bearer none"
