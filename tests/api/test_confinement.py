"""How a request comes by its space, and what a token for one space gets."""

import json
import time

import pytest

from rumen.api import oidc
from rumen.api.caller import Caller
from rumen.errors import RefusedTokenError
from tests.support.api import TOKEN, Api, bearer
from tests.support.issuer import AUDIENCE
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import add_series

SAID = [{"speaker": "Bo", "text": "Hello."}]


def new_token(site, space, *options):
    [token] = site.ok("token", "create", "--space", space, *options).splitlines()
    return token


def test_a_request_acts_in_the_space_that_it_names_or_else_its_tokens(site, issuer):
    api = Api(site, issuer.env | {"RUMEN_SPACE": "the server's", "RUMEN_OIDC_SPACE_CLAIM": "user"})
    ana, jwt = new_token(site, "ana"), issuer.token(user="ana", scope="rumen:write")

    def landing(token, query=None, body=None):
        """The space of a memory and of an episode, or the status that refuses both."""
        found = set()
        for path, fields, table in (
            ("remember", {"text": f"Note {time.time_ns()}."}, "memory_items"),
            ("ingest", {"messages": SAID}, "rumen.episodes"),
        ):
            params = {} if query is None else {"space": query}
            answer = api.post(f"/memory/{path}", params=params, json=fields | {"space": body}, headers=bearer(token))
            key = answer.json().get("id") or answer.json().get("episode_id")
            found.add(site.value(f"SELECT space FROM {table} WHERE id = %s", [key]) if key else answer.status_code)
        [outcome] = found
        return outcome

    odd = "o'Neil \\ 100% ü"
    assert [landing(TOKEN), landing(TOKEN, "tom"), landing(TOKEN, body=odd)] == ["default", "tom", odd]
    assert [landing(TOKEN, "tom", "ana"), landing(TOKEN, ""), landing(TOKEN, body=" ")] == [422] * 3
    assert [landing(TOKEN, "a\0"), landing(TOKEN, body="x" * 201)] == [422] * 2
    for token in (ana, jwt):
        assert [landing(token), landing(token, "ana", "ana")] == ["ana"] * 2
        assert [landing(token, "tom"), landing(token, body="default"), landing(token, "ana", "Ana")] == [403] * 3
        for path in ("/spaces", "/spaces/names", "/spend?space=ana"):
            assert api.get(path, headers=bearer(token)).status_code == 403
    assert landing(issuer.token(scope="rumen:write")) == 401

    reader = new_token(site, "ana", "--read-only")
    assert landing(reader) == 403
    assert api.get("/whoami", headers=bearer(reader)).json() == {"space": "ana", "operator": False, "may_write": False}
    assert api.read("/spaces") == [{"space": "ana", "memories": 0, "turns": 0, "notes": 0, "insights": 0, "tokens": 2}]
    assert api.read("/spaces/names") == ["ana"]
    assert not any(
        each[-32:] in site.dump_of_rumen() + site.logs() + site.ok("token", "list") for each in (ana, reader)
    )


async def test_a_jwt_with_no_good_space_is_refused_and_never_the_operators(issuer):
    checker = oidc.Issuer(issuer.url, AUDIENCE, "https://example.com/user")
    for value in (None, "", " ", "x" * 201, "a\0", "\ud800", 7, True, ["ana"], {"id": "ana"}):
        with pytest.raises(RefusedTokenError, match="names its space"):
            await checker.caller(issuer.token(**{"https://example.com/user": value}).encode())
    assert await checker.caller(issuer.token(**{"https://example.com/user": " Ana"}).encode()) == Caller(False, " Ana")


async def test_a_stream_follows_one_space_until_its_token_is_revoked(keyless, api):
    site = keyless.site
    busy, idle, kept = (new_token(site, space) for space in ("ana", "nobody", "ana"))
    with (
        api.stream("GET", "/insights/stream", headers=bearer(busy)) as first,
        api.stream("GET", "/insights/stream", headers=bearer(idle)) as second,
    ):
        events = (json.loads(line[6:]) for line in first.iter_lines() if line.startswith("data: "))
        for space in ("default", "ana"):
            await add_series(keyless, WEBHOOKS[:2], space=space)
        assert next(events)["space"] == "ana"

        site.ok("token", "revoke", site.json("token", "list", "--space", "ana")[0]["id"][:8])
        await add_series(keyless, TIME_ZONES, space="ana")
        assert list(events) == []
        site.ok("token", "revoke", idle)
        assert "data: " not in second.read().decode()
    assert [api.get("/insights", headers=bearer(each)).status_code for each in (busy, idle, kept)] == [401, 401, 200]
    again = site.run("token", "revoke", idle)
    assert (again.returncode, idle in again.stderr) == (2, False)


async def test_the_search_command_tells_the_api_its_space(keyless, api):
    site = keyless.site
    memory = str(await keyless.add(WEBHOOKS[0], space="ana"))

    def search(token, *options):
        env = {"RUMEN_API_URL": api.url, "RUMEN_API_TOKEN": token}
        done = site.run("search", "webhook delivered twice", "--json", *options, env=env)
        return done.returncode, memory in done.stdout, "rumen spaces" in done.stderr

    ana = new_token(site, "ana")
    assert search(TOKEN) == (0, False, True)
    assert search(TOKEN, "--space", "ana") == search(ana) == (0, True, False)
    assert search(ana, "--space", "default") == (1, False, False)
