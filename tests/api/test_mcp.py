"""`rumen mcp`, as the official client uses it."""

import sys
from uuid import UUID

from mcp import Client, StdioServerParameters

from rumen.settings import isolated_environment
from tests.support.notes import WEBHOOKS
from tests.support.review import TABS, add_series


def client(env, *options):
    return Client(StdioServerParameters(command=sys.executable, args=["-m", "rumen", "mcp", *options], env=dict(env)))


async def test_the_client_lists_and_calls_every_tool(keyless):
    site, called = keyless.site, set()
    await add_series(keyless, TABS, source_type="decision")
    async with client(site.env, "--allow-forget") as agent:

        async def call(name, **arguments):
            called.add(name)
            result = await agent.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content.get("result", result.structured_content)

        memory = await call("remember", text=WEBHOOKS[0], project="shop", source_type="bug_fix")
        await keyless.handle(UUID(memory["id"]))
        await keyless.settle()
        [hit] = await call("search", query="webhook delivered twice", project="shop", as_of="2100-01-01")
        assert (hit["id"], hit["text"]) == (memory["id"], WEBHOOKS[0])
        [cut] = await call("search", query="webhook", project="Shop", since="2000-01-01", max_chars=40)
        assert (cut["truncated"], len(cut["text"]) <= 40) == (True, True)
        unknown = await agent.call_tool("search", {"query": "webhook", "project": "shopp"})
        assert unknown.structured_content["near_projects"] == ["shop"]
        assert "`shop`" in unknown.content[-1].text
        assert await call("cite", ids=[hit["id"]]) == 1

        [insight], [question] = await call("insights"), await call("questions")
        brief = await call("brief", project=None)
        assert await call("insights", project="", limit=None) == [insight]
        assert await call("brief", project=insight["projects"][0]) == brief
        elsewhere = await call("brief", project="elsewhere")
        assert (elsewhere["insights"], elsewhere["questions"], elsewhere["totals"]["open_questions"]) == ([], [], 0)
        assert (await call("get", id=f"[#{insight['id'][:8]}]"))["text"] == insight["text"]
        assert (await call("memories", limit=1, cursor=""))["memories"] == [await call("get", id=memory["id"])]
        await call("dismiss", insight_id=insight["id"][:8])
        assert await call("insights") == []
        await call("dismiss", insight_id=insight["id"], undo=True)
        assert (brief["insights"], brief["questions"]) == ([insight], [question])
        assert (await call("answer", question_id=question["id"][:8], text="Applications pin."))["memory_id"]

        assert (await call("forget", memory_id=memory["id"]))["changed"]
        assert await call("search", query="idempotent webhook") == []
        refused = await agent.call_tool("forget", {"memory_id": "nonsense"})
        assert refused.is_error
        assert "is not an id" in refused.content[0].text
        assert {tool.name for tool in (await agent.list_tools()).tools} == called


async def test_by_default_it_cannot_forget_and_with_no_stack_it_says_what_to_run(tmp_path):
    async with client(isolated_environment(tmp_path)) as agent:
        assert "forget" not in {tool.name for tool in (await agent.list_tools()).tools}
        result = await agent.call_tool("brief", {})
    assert result.is_error
    assert "rumen up" in result.content[0].text


async def test_a_tool_gives_way_to_a_locked_row(site):
    memory = site.insert(WEBHOOKS[0])
    async with client(site.env | {"RUMEN_DB_QUERY_TIMEOUT_MS": "1000"}, "--allow-forget") as agent:
        with site.connect(autocommit=False) as other:
            other.execute("SELECT FROM memory_items FOR UPDATE")
            result = await agent.call_tool("forget", {"memory_id": str(memory)})
    assert (result.is_error, "RUMEN_DB_QUERY_TIMEOUT_MS" in result.content[0].text) == (True, True)
