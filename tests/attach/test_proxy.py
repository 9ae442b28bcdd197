"""A proxy that greets with a process id of its own, as Neon's does, is no pooler if it passes replication on."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest

from rumen.ops.attach import catalog

GREETING = re.compile(rb"(K\0\0\0\x0c).{4}", re.DOTALL)


@asynccontextmanager
async def proxy(url, *, drops_replication):
    """Yields the URL through it."""
    target = urlsplit(url)

    def to_server(data):
        # Another parameter, of the same length.
        return data.replace(b"replication\0database", b"rumen.ignored\0always") if drops_replication else data

    async def relay(reader, writer, change):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(change(data))
        writer.close()

    async def serve(from_client, client):
        from_server, server = await asyncio.open_connection(target.hostname, target.port)
        await asyncio.gather(
            relay(from_client, server, to_server),
            relay(from_server, client, lambda data: GREETING.sub(rb"\1~~~~", data)),
        )

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listener:
        port = listener.sockets[0].getsockname()[1]
        yield url.replace(f":{target.port}/", f":{port}/") + "?sslmode=disable"


@pytest.mark.parametrize("drops_replication", [False, True])
async def test_it_is_a_pooler_only_if_replication_does_not_pass(site, drops_replication):
    async with proxy(site.env["DATABASE_URL"], drops_replication=drops_replication) as url:
        assert (await catalog.route(url, site.settings, for_replication=False)).is_pooler
        route = await catalog.route(url, site.settings, for_replication=True)
    assert (route.error, route.is_pooler, bool(route.replication_error)) == (None, drops_replication, drops_replication)


async def test_a_role_that_may_not_replicate_is_not_blamed_on_the_proxy(site):
    role = f"{site.settings.namespace}_plain"
    site.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'plain'")
    try:
        async with proxy(site.env["DATABASE_URL"], drops_replication=False) as url:
            route = await catalog.route(re.sub("//.*@", f"//{role}:plain@", url), site.settings, for_replication=True)
    finally:
        site.sql(f"DROP ROLE {role}")
    assert route.replication_error
    assert not route.is_pooler
