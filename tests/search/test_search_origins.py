"""A search says truly where its answer comes from: which server, and which projects."""

import socket

import pytest

from tests.support.fixed_server import fixed_server
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.searching import searching


@pytest.mark.parametrize(
    ("status", "body", "code", "cause"),
    [
        (503, b'{"detail": "The store is away\\u001b[2J"}', 1, "answered 503 (The store is away"),
        (404, b"<html>", 1, "answered 404"),
        (302, b"", 1, "answered 302"),
        (200, b"<html>", 1, "did not answer with search results"),
        (200, b'{"results": [{}]}', 1, "did not answer with search results"),
        (422, b'{"detail": "q is too long"}', 2, "q is too long"),
    ],
)
def test_a_named_server_that_fails_is_not_replaced_by_the_local_store(site, status, body, code, cause):
    with fixed_server(status, body) as (url, _):
        done = site.run("search", "webhooks", env={"RUMEN_API_URL": url, "RUMEN_API_TOKEN": "a-token"})
    assert (done.returncode, done.stdout, cause in done.stderr, "\x1b" in done.stderr) == (code, "", True, False)


@pytest.mark.parametrize(("token", "code", "cause"), [("a-token", 1, "does not answer"), ("", 2, "RUMEN_API_TOKEN")])
def test_nor_is_one_that_cannot_be_asked(site, token, code, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = site.run("search", "webhooks", env={"RUMEN_API_URL": url, "RUMEN_API_TOKEN": token})
    assert (done.returncode, done.stdout, cause in done.stderr) == (code, "", True)


async def test_a_hit_names_every_project_that_it_quotes(keyless):
    for text in UNRELATED:
        await keyless.add(text)
    await keyless.add(WEBHOOKS[0], project="a")
    await keyless.add(WEBHOOKS[1], project="b")
    async with searching(keyless) as recall:
        for project in ("a", "b"):
            hits = await recall.search(WEBHOOKS[0], project=project)
            assert {hit.kind: hit.project for hit in hits} == {"memory": project, "insight": "global"}
            assert {hit.kind: hit.projects for hit in hits} == {"memory": [project], "insight": ["a", "b"]}
    assert " · a, b · " in keyless.site.ok("search", WEBHOOKS[1], "--project", "b")
