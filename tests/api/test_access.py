"""Who gets in, and what they may do."""

import asyncio
import re
import time
from uuid import uuid4

import httpx2
import jwt
import pytest

from rumen.api import oidc
from rumen.api.caller import Caller
from rumen.errors import NotRunningError, RefusedTokenError
from tests.support.api import TOKEN, Api, bearer
from tests.support.conversations import say
from tests.support.issuer import AUDIENCE, ec_key, rsa_key
from tests.support.review import TABS, add_series, scanned_cluster


def operations(api):
    paths = api.read("/openapi.json")["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def test_only_a_good_token_gets_past_the_probes(site, issuer):
    api = Api(site, issuer.env)
    refused = {
        "expired": issuer.token(exp=time.time() - 60),
        "never expiring": issuer.token(exp=None),
        "not yet valid": issuer.token(nbf=time.time() + 60),
        "unsigned": jwt.encode(issuer.claims(), None, "none", {"kid": "first"}),
        "signed with a shared secret": jwt.encode(issuer.claims(), "x" * 32, "HS256", {"kid": "first"}),
        "signed by another": issuer.token(key=rsa_key()),
        "signed with another kind of key": issuer.token(key=ec_key()),
        "unknown key": issuer.token("other", ec_key()),
        "wrong audience": issuer.token(aud="another-application"),
        "no audience": issuer.token(aud=None),
        "another client": issuer.token(aud=None, token_use="access", client_id="another-application"),
        "our client, for another audience": issuer.token(aud="other", token_use="access", client_id=AUDIENCE),
        "part of the audience": issuer.token(aud=f"not {AUDIENCE}"),
        "wrong issuer": issuer.token(iss=f"{issuer.url}/other"),
        "not a JWT": TOKEN[:-1],
    }
    statuses = {name: api.get("/insights", headers=bearer(token)).status_code for name, token in refused.items()}
    assert statuses == dict.fromkeys(refused, 401)
    for token in (TOKEN, issuer.token(), issuer.token(aud=["other", AUDIENCE])):
        assert api.get("/insights", headers=bearer(token)).status_code == 200

    with httpx2.Client(base_url=api.url, trust_env=False) as anonymous:
        answers = {
            (method, path): anonymous.request(method, path)
            for method, path in [*operations(api), ("GET", "/openapi.json")]
        }
    assert {path for (_, path), answer in answers.items() if answer.status_code != 401} == {"/healthz", "/readyz"}
    assert answers["GET", "/metrics"].headers["www-authenticate"] == "Bearer"

    assert api.get("/", headers={"Host": "rebound.example"}).status_code == 421
    assert api.get("/insights", headers={"Host": "127.0.0.1.rebound.example"}).status_code == 421
    assert api.get("/insights", headers={"Host": f"localhost:{api.port}"}).status_code == 200

    api.search("a quokkaberry")
    site.stop(api.process)
    assert not any(secret in site.logs() for secret in ("quokkaberry", TOKEN[:-1], *refused.values()))


async def test_a_read_only_token_changes_nothing_by_any_route(kafka, bench, issuer):
    site = bench.site
    [memory, *_] = await scanned_cluster(bench)
    await add_series(bench, TABS, source_type="decision")
    ids = {
        "memory": await say(bench, "We use Redis."),
        "items": memory,
        "why": memory,
        "insights": bench.insights()[0]["id"],
        "questions": site.value("SELECT id FROM rumen_questions"),
        "doctrine": site.value("SELECT id FROM doctrine_registry"),
    }
    site.sql("INSERT INTO rumen.dead_letters (id, stage, reason) VALUES (%s, 'route', 'broken')", [uuid4()])
    query = {"q": "webhook delivered twice", "name": "Redis", "id": str(memory), "log": "true", "project": "global"}
    bodies = {
        "/memory/remember": {"text": "Something new."},
        "/memory/ingest": {"messages": [{"speaker": "Bo", "text": "Hello."}]},
        "/memory/citations": {"ids": [str(memory)]},
        "/context": {"prompt": "The payment webhook was delivered twice."},
        "/insights/{id}/mark": {"mark": "dismissed"},
        "/questions/{id}/answer": {"text": "My words."},
        "/doctrine/{id}/ratify": {"text": "My words."},
    }

    def everything():
        owners = [site.sql(f"SELECT t::text FROM {table} t") for table in ("memory_items", "memory_recall_log")]
        return site.dump_of_rumen(), owners

    def call_all(token):
        """Stops the server afterwards, which writes out whatever it held back."""
        api, statuses = Api(site, issuer.env), {}
        documented = api.read("/openapi.json")["paths"]
        for method, path in operations(api):
            kind = "items" if "/items/" in path else path.split("/")[1]
            url = re.sub("{id}", lambda _, kind=kind: str(ids[kind]), path)
            taken = {
                each["name"] for each in documented[path][method.lower()].get("parameters", []) if each["in"] == "query"
            }
            sent = {"params": {name: query[name] for name in taken & query.keys()}}
            sent["json"] = None if method == "GET" else bodies.get(path)
            with api.stream(method, url, headers=bearer(token), **sent) as answer:
                statuses[method, path] = answer.status_code
        site.stop(api.process)
        return statuses

    before = everything()
    statuses = call_all(issuer.token())
    assert statuses == {
        (method, path): 200 if method == "GET" or path == "/context" else 403 for method, path in statuses
    }
    assert everything() == before

    # The same requests do change things, given the right.
    assert 403 not in call_all(issuer.token(scp=["rumen:read", "rumen:write"])).values()
    assert site.value("SELECT count(*) FROM memory_recall_log") > 0
    assert site.value("SELECT answer FROM rumen_questions") == "My words."


@pytest.mark.parametrize(
    ("claims", "may_write"),
    [
        ({}, False),
        ({"scope": "openid profile"}, False),
        ({"scope": "openid rumen:read"}, False),
        ({"scope": "rumen:writer not-rumen:write"}, False),
        ({"scope": {"rumen:write": False}}, False),
        ({"scope": "openid rumen:write"}, True),
        ({"scope": "rumen:read", "scp": ["rumen:write"]}, True),
    ],
)
async def test_only_the_write_scope_lets_a_jwt_write(issuer, claims, may_write):
    assert await oidc.Issuer(issuer.url, AUDIENCE).caller(issuer.token(**claims).encode()) == Caller(may_write)


async def test_keys_rotate_and_unknown_ones_do_not_hammer_the_issuer(issuer, monkeypatch):
    monkeypatch.setattr(oidc, "REFETCH_SECONDS", 3_600)
    checker = oidc.Issuer(issuer.url, AUDIENCE)
    old, stranger = issuer.token(scope="rumen:write").encode(), ec_key()
    unknown = (checker.caller(issuer.token(str(kid), stranger).encode()) for kid in range(50))
    assert {type(each) for each in await asyncio.gather(*unknown, return_exceptions=True)} == {RefusedTokenError}
    assert (await checker.caller(old)).may_write
    assert issuer.requests == 2

    monkeypatch.setattr(oidc, "REFETCH_SECONDS", 0)
    issuer.keys["second"] = ec_key()
    assert not (await checker.caller(issuer.token("second", scp="rumen:read").encode())).may_write

    monkeypatch.setattr(oidc, "KEYS_FRESH_SECONDS", 0)
    monkeypatch.setattr(oidc, "GRACE_SECONDS", 60)
    del issuer.keys["first"]
    issuer.is_down = True
    assert (await checker.caller(old)).may_write
    with pytest.raises(NotRunningError):
        await oidc.Issuer(issuer.url, AUDIENCE).caller(old)
    issuer.is_down = False
    with pytest.raises(RefusedTokenError):
        await checker.caller(old)


async def test_the_tokens_of_cognito_and_entra_may_read_and_write(issuer):
    checker, cognito = oidc.Issuer(issuer.url, AUDIENCE), {"aud": None, "token_use": "access", "client_id": AUDIENCE}
    for claims, may_write in [
        (cognito | {"scope": "openid"}, False),
        (cognito | {"scope": "openid rumen/write"}, True),
        ({"roles": ["Reader"]}, False),
        ({"roles": ["Reader", "rumen:write"]}, True),
    ]:
        assert await checker.caller(issuer.token(**claims).encode()) == Caller(may_write, None)


async def test_an_issuer_that_hangs_does_not_hold_up_a_known_key(issuer, monkeypatch):
    checker, token = oidc.Issuer(issuer.url, AUDIENCE), issuer.token(scope="rumen:write").encode()
    assert (await checker.caller(token)).may_write
    for name, seconds in {"KEYS_FRESH_SECONDS": 0, "REFETCH_SECONDS": 0, "_FETCH_SECONDS": 3_600}.items():
        monkeypatch.setattr(oidc, name, seconds)
    issuer.answering.clear()
    async with asyncio.timeout(30):
        for _ in range(20):
            assert (await checker.caller(token)).may_write

    issuer.keys["second"] = ec_key()
    issuer.answering.set()
    assert (await checker.caller(issuer.token("second", scope="rumen:write").encode())).may_write
    assert issuer.requests == 4


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({}, "RUMEN_API_TOKEN"),
        ({"RUMEN_API_TOKEN": "rumen_space_1a2b3c4d_00"}, "a space's token"),
        ({"RUMEN_OIDC_ISSUER": "https://issuer.invalid"}, "RUMEN_OIDC_AUDIENCE"),
        ({"RUMEN_OIDC_ISSUER": "http://issuer.invalid", "RUMEN_OIDC_AUDIENCE": "rumen"}, "https://"),
    ],
)
def test_it_does_not_start_unguarded(site, env, named):
    done = site.run("serve", "--port", "0", env=env)
    assert done.returncode == 2
    assert named in done.stderr
