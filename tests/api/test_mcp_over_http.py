"""`POST /mcp`, as the official client uses it."""

import asyncio

from rumen.ops import space_tokens
from tests.support.api import bearer
from tests.support.notes import WEBHOOKS

READING = {"search", "get", "memories", "insights", "brief", "questions"}


async def names(agent):
    return {tool.name for tool in (await agent.list_tools()).tools}


async def texts(agent):
    return [each["text"] for each in (await agent.call_tool("memories", {})).structured_content["memories"]]


async def test_each_token_gets_its_own_space_and_only_the_tools_that_it_may_use(api, keyless, site, conn):
    writer, _ = await space_tokens.create(conn, "ana", read_only=False)
    reader, _ = await space_tokens.create(conn, "bo", read_only=True)
    await conn.commit()
    await keyless.add(WEBHOOKS[0], space="bo")
    async with (
        api.agent(token=writer, mode="legacy") as ana,
        api.agent("/mcp?allow_forget=true", reader) as bo,
        api.agent("/mcp?space=ana&allow_forget=true") as operator,
    ):
        assert await names(ana) == READING | {"cite", "remember", "answer", "dismiss"}
        assert await names(operator) == await names(ana) | {"forget"}
        assert {(each.name, each.annotations.read_only_hint) for each in (await bo.list_tools()).tools} == {
            (name, True) for name in READING
        }
        await ana.call_tool("remember", {"text": "Ana likes tea"})
        assert (await bo.call_tool("remember", {"text": "Bo likes tea"})).is_error
        assert (await bo.call_tool("search", {"query": "payment webhook"})).structured_content["result"]
        at_once = await asyncio.gather(*map(texts, [ana, bo, operator] * 4))
        assert at_once == [["Ana likes tea"], [WEBHOOKS[0]], ["Ana likes tea"]] * 4

    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    statuses = [
        api.post("/mcp", json=ping, headers={"Accept": "application/json, text/event-stream"}),
        api.post("/mcp", json=ping, headers=bearer("wrong")),
        api.post("/mcp?space=bo", json=ping, headers=bearer(writer)),
        api.post("/mcp", json=ping, headers={"Origin": "https://example.com"}),
        api.post("/mcp?spce=bo", json=ping),
        api.get("/mcp", headers=bearer(reader)),
    ]
    assert [each.status_code for each in statuses] == [200, 401, 403, 403, 422, 405]
    site.stop(api.process)
    assert site.sql("SELECT 1 FROM memory_recall_log") == []
    assert "ERROR" not in site.logs()
