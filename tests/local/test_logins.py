"""A refused login is reported at once, since no wait would mend it."""

import json
from urllib.parse import urlsplit

import pytest

from rumen.errors import NotRunningError
from rumen.local import control
from rumen.local.layout import Layout
from rumen.stream.capture.provision import migrate_store
from rumen.stream.retry import retry_for
from tests.local.homes import Home
from tests.support.site import settings_from


def with_login(url: str, login: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=f"{login}@{parts.hostname}:{parts.port}").geturl()


@pytest.mark.parametrize("variable", ["DATABASE_URL", "RUMEN_REPLICATION_URL", "RUMEN_KAFKA_URL"])
def test_up_names_the_setting_with_the_stale_password_and_starts_nothing(kafka, site, variable):
    url = site.env.get(variable, site.env["DATABASE_URL"])
    try:
        up = site.run("up", "--detach", env={variable: with_login(url, f"{urlsplit(url).username}:hunter2")})
        assert not site.settings.home.exists()
    finally:
        control.stop(site.settings)
    assert up.returncode == 1
    assert "refused the login" in up.stderr
    assert variable in up.stderr
    assert "hunter2" not in up.stderr


@pytest.mark.parametrize(
    ("login", "database"),
    [("{user}:hunter2", "{name}"), ("{user}", "{name}"), ("nobody:hunter2", "{name}"), ("{user}:{password}", "absent")],
)
async def test_a_refused_login_is_tried_once(site, login, database):
    url = urlsplit(site.env["DATABASE_URL"])
    values = {"user": url.username, "password": url.password, "name": url.path[1:]}
    refused = with_login(url._replace(path=f"/{database.format(**values)}").geturl(), login.format(**values))
    attempts = []

    async def attempt():
        assert not attempts
        attempts.append(refused)
        await migrate_store(settings_from(site.env | {"DATABASE_URL": refused}), create_store=False)

    with pytest.raises(NotRunningError, match="refused the login"):
        await retry_for(attempt)


def test_the_embedded_stores_new_password_goes_where_the_message_says(home: Home):
    home.start_servers()
    home.sql("ALTER ROLE rumen PASSWORD 'rotated'")
    up = home.rumen("up", "--detach", "--workers", "0")
    assert up.returncode == 1
    assert "refused the login" in up.stderr
    assert "local-stack/access.json" in up.stderr

    file = Layout(home.path).access_file
    access = json.loads(file.read_text())
    access["postgres"]["password"] = "rotated"
    file.write_text(json.dumps(access))
    up = home.rumen("up", "--detach", "--workers", "0")
    assert up.returncode == 0, up.stderr
    assert home.sql("select state from pg_stat_replication") == [("streaming",)]
