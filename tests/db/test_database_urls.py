import pytest

from rumen.db.connection import store_url
from rumen.errors import BadInputError
from rumen.stream.capture.connector import configuration
from tests.support.site import settings_from

ADDRESS = "postgresql://postgres.abc:hunter?2@pooler.example:6543/postgres"


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("", ""),
        ("?pgbouncer=true&connection_limit=1", ""),
        ("?schema=public&sslmode=require&supa=base-pooler.x", "?sslmode=require"),
        ("?options=-c%20a%3Db&pool_timeout=0&password=a+b", "?options=-c%20a%3Db&password=a+b"),
    ],
)
def test_parameters_for_other_clients_are_left_out(tmp_path, query, kept):
    assert store_url(settings_from({"RUMEN_HOME": str(tmp_path), "DATABASE_URL": ADDRESS + query})) == ADDRESS + kept


@pytest.mark.parametrize("name", ["DATABASE_URL", "RUMEN_REPLICATION_URL"])
def test_debezium_takes_such_a_url_and_an_unknown_parameter_is_named(tmp_path, name):
    def configured(url):
        return configuration(settings_from({"RUMEN_HOME": str(tmp_path), name: url}), {})

    assert configured(f"{ADDRESS}?pgbouncer=true&sslmode=require") == configured(f"{ADDRESS}?sslmode=require")
    for query, unknown in [("sslmode=require&sslaccept=strict", "sslaccept"), ("schema=other", "schema")]:
        with pytest.raises(BadInputError, match=f"{name} has the parameter `{unknown}`"):
            configured(f"{ADDRESS}?pgbouncer=true&{query}")


@pytest.mark.parametrize("url", ["postgresql://me:a/b?hunter2=c@db/store", "postgresql://db/a?password=b&hunter2=c"])
def test_no_part_of_a_password_is_taken_for_a_parameter(tmp_path, url):
    with pytest.raises(BadInputError, match="DATABASE_URL must look like") as raised:
        store_url(settings_from({"RUMEN_HOME": str(tmp_path), "DATABASE_URL": url}))
    assert "hunter2" not in str(raised.value)
