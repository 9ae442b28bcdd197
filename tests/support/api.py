"""`rumen serve` on a site, and a client for it."""

import re
from contextlib import asynccontextmanager

import httpx2

from tests.support.site import Site, eventually

TOKEN = "a-token-that-only-tests-use"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Api(httpx2.Client):
    """Carries the local token."""

    def __init__(self, site: Site, env=None, port=0):
        log = site.folder / f"process-{len(site.processes)}.log"
        env = {"RUMEN_API_TOKEN": TOKEN} | (env or {})
        self.process = site.start("serve", "--port", str(port), env=env)

        def serving():
            assert self.process.poll() is None, log.read_text()
            return re.search(r"serving host=127.0.0.1 port=(\d+)", log.read_text())

        self.port = int(eventually(serving)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        retrying = httpx2.HTTPTransport(retries=8)
        super().__init__(base_url=self.url, headers=bearer(TOKEN), transport=retrying, trust_env=False, timeout=60)
        self.read("/healthz")

    def read(self, path, **query):
        answer = self.get(path, params=query)
        assert answer.status_code == 200, answer.text
        return answer.json()

    @asynccontextmanager
    async def agent(self, path="/mcp", token=None, **options):
        """The official MCP client, by default with this client's token."""
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        headers = bearer(token) if token else {"Authorization": self.headers["Authorization"]}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(self.url + path, http_client=http), **options) as agent,
        ):
            yield agent

    def search(self, q, **query):
        return self.read("/memory/search", q=q, **query)["results"]

    def say(self, text, at=None, **fields):
        answer = self.post("/memory/ingest", json={"messages": [{"role": "Alice", "content": text, "at": at}]} | fields)
        assert answer.status_code == 202, answer.text
        return answer.json()["episode_id"]
