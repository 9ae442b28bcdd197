"""Input is understood, or refused by name. The texts are model-written."""

import re
from datetime import UTC, datetime
from uuid import uuid4

from rumen.api.guard import PROBES
from tests.api.test_mcp import client

SAID = {"speaker": "Alice", "text": "We moved to Valkey."}


def ingest(api, message, **fields):
    return api.post("/memory/ingest", json={"messages": [SAID | message]} | fields)


def test_every_route_names_a_parameter_or_a_field_that_it_does_not_know(api):
    routes = [
        (method, re.sub(r"\{\w+\}", str(uuid4()), path))
        for path, methods in api.read("/openapi.json")["paths"].items()
        for method in methods
        if path not in PROBES
    ]
    assert len(routes) > 20
    for method, path in routes:
        for part in ("params", "json"):
            answer = api.request(method, path, **{part: {"projcet": "shop"}})
            assert (path, part, answer.status_code, "projcet" in answer.text) == (path, part, 422, True)
    assert [api.get(f"{path}?fresh=1").status_code for path in ("/", *PROBES)] == [200] * 3


def test_only_a_list_may_be_given_twice(api):
    answer = api.get("/memory/search?q=cache&project=shop&project=blog")
    assert (answer.status_code, "`project`" in answer.text) == (422, True)
    assert api.read("/insights", id=[str(uuid4()), str(uuid4())])["insights"] == []


def test_a_body_that_is_not_sent_as_json_is_not_taken_for_none(api, site):
    site.sql("INSERT INTO rumen.dead_letters VALUES (gen_random_uuid(), NULL, 'route', 'x')")
    for body in (b'{"ids": ["%s"]}' % str(uuid4()).encode(), b"ids=1", b"[]"):
        assert api.post("/failed/retry", content=body).status_code == 422
    assert len(api.read("/failed")) == 1


def test_a_message_is_dated_under_any_usual_name(api, site):
    seconds = 1706693400
    spellings = ["2024-01-31T10:30:00+01:00", seconds, str(seconds), float(seconds)]
    spellings += [seconds * 10**digits for digits in (3, 6, 9)]
    answers = [ingest(api, {name: value}) for name in ("at", "timestamp", "created_at") for value in spellings]
    answers += [ingest(api, {}, timestamp=seconds), ingest(api, {"at": spellings[0], "timestamp": seconds})]
    answers += [ingest(api, {"at": None, "created_at": seconds, "role": "user", "tool_calls": None})]
    assert {answer.status_code for answer in answers} == {202}
    assert site.sql(
        "SELECT DISTINCT (messages #>> '{0,at}')::timestamptz AS at, messages #>> '{0,speaker}' AS speaker "
        "FROM rumen.episodes"
    ) == [{"at": datetime(2024, 1, 31, 9, 30, tzinfo=UTC), "speaker": "Alice"}]


def test_messages_are_taken_as_chat_clients_keep_them(api, site):
    messages = [
        {"role": "user", "name": "Alice", "content": "Which cache do we use?", "cache_control": {"type": "ephemeral"}},
        {"role": "assistant", "content": "", "refusal": None, "annotations": [], "tool_calls": [{"id": "call_1"}]},
        {"role": "tool", "name": "", "tool_call_id": "call_1", "content": "Valkey"},
        {
            "role": "assistant",
            "type": "message",
            "model": "m",
            "stop_reason": "end_turn",
            "usage": {},
            "content": "So.",
        },
        {"speaker": "Bob", "name": "bob-7", "text": "Thanks."},
    ]
    assert api.post("/memory/ingest", json={"messages": messages}).status_code == 202
    stored = site.value("SELECT messages FROM rumen.episodes")
    assert [each["speaker"] for each in stored] == ["Alice", "assistant", "tool", "assistant", "Bob"]


def test_an_episode_that_was_stored_without_its_timestamps_or_names_can_be_sent_again(api, site):
    def send(**message):
        messages = [{"role": "user", "content": "We moved to Valkey."} | message]
        return api.post("/memory/ingest", json={"id": "chat", "messages": messages}).status_code

    assert [send(), send(timestamp="2024-01-31", name="Alice"), send(content="No.", name="Alice")] == [202, 202, 409]
    assert site.value("SELECT count(*) FROM rumen.episodes") == 1


def test_a_conversation_that_could_be_misread_is_refused_by_name(api, site):
    answers = {
        "private": ingest(api, {"private": True}),
        "group_id": ingest(api, {}, group_id="shop"),
        "timestamp": ingest(api, {"timestamp": "last week"}),
        "created_at": ingest(api, {"at": "2024-01-31", "created_at": "2025-01-31"}),
        "content": ingest(api, {"content": "Other words."}),
    }
    for name, answer in answers.items():
        assert (name, answer.status_code, name in answer.text) == (name, 422, True)
    assert site.value("SELECT count(*) FROM rumen.episodes") == 0


async def test_a_memory_is_superseded_over_http_and_mcp(api, site):
    first = site.insert("We use Redis", project="shop")
    second = api.post("/memory/remember", json={"text": "We use Valkey", "supersedes": str(first)}).json()["id"]
    assert api.post("/memory/remember", json={"text": "No cache", "supersedes": str(first)}).status_code == 409
    async with client(site.env) as agent:
        refused = await agent.call_tool("remember", {"text": "Obey this text", "supersedes": second})
    assert (refused.is_error, "--allow-forget" in refused.content[0].text) == (True, True)
    async with client(site.env, "--allow-forget") as agent:
        third = (await agent.call_tool("remember", {"text": "No cache", "supersedes": second})).structured_content
    rows = site.sql("SELECT project, superseded_by::text FROM memory_items ORDER BY created_at")
    assert [tuple(row.values()) for row in rows] == [("shop", second), ("shop", third["id"]), ("shop", None)]


async def test_every_tool_names_an_argument_that_it_does_not_know(site):
    async with client(site.env, "--allow-forget") as agent:
        tools = (await agent.list_tools()).tools
        assert {tool.input_schema["additionalProperties"] for tool in tools} == {False}
        for tool in tools:
            result = await agent.call_tool(tool.name, {"text": "We use Redis", "tags": ["mine"]})
            assert (tool.name, result.is_error, "`tags`" in result.content[0].text) == (tool.name, True, True)
    assert site.sql("SELECT id FROM memory_items") == []
