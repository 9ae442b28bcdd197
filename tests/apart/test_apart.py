"""Nothing of one space reaches another: not in a row, a request to a provider, or any reply."""

import json
import os
import re
from contextlib import contextmanager
from random import Random
from uuid import UUID

from docs.reference.generate import leaf_commands
from rumen.api.app import Api
from rumen.search import related
from tests.apart import calls
from tests.apart.callers import by_command, confined_api, over_http, over_mcp
from tests.apart.world import SPACES, World
from tests.api.test_mcp import client
from tests.support.bench import open_bench
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.redo import redo

SEED = int(os.environ.get("SEED", "1"))
ENTRY_POINTS = [(over_http, calls.ROUTES), (over_mcp, calls.TOOLS), (by_command, calls.COMMANDS)]
SETTINGS = {
    "RUMEN_EMBEDDER": "openai",
    "RUMEN_GRAPH_MEMORIES": "true",
    "RUMEN_WRITES": "stamp,promote,reinforce,links,insights",
    "RUMEN_MAX_LLM_CALLS_SOFT": "5000",
    "RUMEN_MAX_LLM_CALLS_HARD": "5000",
    "RUMEN_MAX_USD_PER_DAY": "500",
    # The stand-in's vectors only count shared words.
    "GRAPH_INFERENCE_THRESHOLD": "0.4",
}
# What each feature leaves behind. With none of these rows, there would be nothing to leak.
IN_EVERY_SPACE = (
    *("public.rumen_insights", "public.rumen_questions", "public.doctrine_registry", "public.memory_relationships"),
    *("public.memory_recall_log", "rumen.links", "rumen.decisions", "rumen.written_back", "rumen.replies"),
    *("rumen.turns", "rumen.entities", "rumen.facts", "rumen.notes", "rumen.boosts", "rumen.vectors_openai"),
)


def routes_of(router):
    for route in router.routes:
        if included := getattr(route, "original_router", None):
            yield from routes_of(included)
        else:
            yield from (f"{method} {route.path}" for method in route.methods)


async def test_every_route_tool_and_command_is_called_here_or_is_the_operators(site):
    routes = calls.ROUTES.keys() | calls.OPERATORS_ROUTES | calls.PUBLIC_ROUTES | calls.SCHEMA_ROUTES
    assert set(routes_of(Api())) == routes
    commands = {name.removeprefix("rumen ") for name, _ in leaf_commands()}
    assert commands == calls.COMMANDS.keys() | calls.OPERATORS_COMMANDS
    async with client(site.env, "--allow-forget") as agent:
        tools = (await agent.list_tools()).tools
    assert {tool.name for tool in tools} == calls.TOOLS.keys()
    assert [tool.name for tool in tools if "space" in tool.input_schema["properties"]] == []

    async with confined_api(site, {}, "default") as api:
        for route in (*calls.OPERATORS_ROUTES, "GET /a-route-of-tomorrow"):
            assert (route, api.request(*route.split()).status_code) == (route, 403)
        for route, [template, *_] in calls.ROUTES.items():
            values = dict.fromkeys(fields_of(template), str(UUID(int=1)))
            request = route.replace("{id}", str(UUID(int=1))).split()
            answer = api.request(*request, params={"space": "other"}, json=filled(template, values).get("json"))
            assert (route, answer.status_code) == (route, 403)


def values_of(world, space):
    def first(table, condition="true", skip=0):
        return world.site.value(
            f"SELECT id FROM {table} WHERE space = %s AND {condition} ORDER BY id OFFSET {skip} LIMIT 1", [space]
        )

    ids = {
        "memory": world.memory(space, WEBHOOKS[1]),
        "spare": world.memory(space, UNRELATED[0]),
        "erasable": world.memory(space, UNRELATED[1]),
        "outdated": world.memory(space, UNRELATED[2]),
        "insight": first("rumen_insights"),
        "question": first("rumen_questions"),
        "doctrine": first("doctrine_registry", "status = 'drafted'"),
        "draft": first("doctrine_registry", "status = 'drafted'", 1),
        "episode": first("rumen.episodes"),
        **{kind: first("rumen.documents", f"kind = '{kind}'") for kind in ("turn", "fact", "note")},
    }
    marker = world.markers[space]
    # No stored text has the marker in capitals, so that an echo of it can be told from a leak.
    names = {"word": marker.upper(), "project": world.project(space), "category": marker.lower()}
    return {name: str(value) for name, value in (ids | names | {"vault": world.vault(space)}).items()}


def filled(template, values):
    if isinstance(template, dict):
        return {key: filled(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [filled(each, values) for each in template]
    return template.format_map(values) if isinstance(template, str) else template


class Visit:
    """One caller's calls. Each reply is checked for what is another space's."""

    def __init__(self, world, space, call):
        self.world, self.space, self.call = world, space, call

    async def ask(self, name, template, values):
        """The reply, with a placeholder for each echo of the caller's own input."""
        world = self.world
        own = {"own": world.markers[self.space], "own_vault": world.vault(self.space), "nonce": world.invented_word()}
        succeeded, reply = await self.call(name, filled(template, values | own))
        for field in sorted(fields_of(template) & values.keys() - {"category"}):
            reply = reply.replace(values[field], field)
            reply = reply.replace(values[field][:8], field) if field in calls.IDS else reply
        assert world.spaces_in(reply) <= {self.space}, (self.space, name, template, reply)
        return succeeded, reply

    async def pry(self, name, template, theirs):
        """With whole ids and with their first digits, the answer is that for ids that nothing has."""
        if not fields_of(template) & theirs.keys():
            return
        if not fields_of(template) <= {*calls.IDS, "own"}:
            await self.ask(name, template, theirs)
            return
        unknown = {kind: str(UUID(int=self.world.rng.getrandbits(128))) for kind in calls.IDS}
        for digits in (36, 8):
            real, invented = ({kind: each[kind][:digits] for kind in calls.IDS} for each in (theirs, unknown))
            assert await self.ask(name, template, real) == await self.ask(name, template, invented), (name, template)


def each_call(templates):
    return [(name, template) for name in templates for template in templates[name]]


def fields_of(template):
    return set(re.findall(r"\{(\w+)\}", str(template)))


def rows_by_space(world):
    """Fails if a row has anything of two spaces."""
    world.learn_ids()
    capitals = "|".join(marker.upper() for marker in world.markers.values())
    found = {space: set() for space in SPACES}
    for row in world.rows():
        # A caller's own search for another space's marker is logged.
        text = re.sub(capitals, "", row["text"]) if row["name"] == "public.memory_recall_log" else row["text"]
        spaces = world.spaces_in(text) | ({row["space"]} & set(SPACES))
        assert len(spaces) <= 1, row
        for space in spaces:
            found[space].add((row["name"], text))
    return found


@contextmanager
def changing_only(world, space):
    before = rows_by_space(world)
    yield
    after = rows_by_space(world)
    assert sorted(row for other in SPACES if other != space for row in before[other] ^ after[other]) == []


async def pry_into_another(world, env, space):
    theirs = values_of(world, SPACES[SPACES.index(space) - 1])
    for entry_point, templates in ENTRY_POINTS:
        async with entry_point(world.site, env, space) as call:
            for name, template in each_call(templates):
                await Visit(world, space, call).pry(name, template, theirs)


async def use_everything(world, env, space):
    """Returns the calls that succeeded. A thing is decided only once, so each space starts at another entry point."""
    own, turn, succeeded = values_of(world, space), SPACES.index(space), set()
    for entry_point, templates in ENTRY_POINTS[turn:] + ENTRY_POINTS[:turn]:
        async with entry_point(world.site, env, space) as call:
            for name, template in each_call(templates):
                if (await Visit(world, space, call).ask(name, template, own))[0]:
                    succeeded.add((name, str(template)))
    return succeeded


async def test_no_marker_leaves_its_space(site, model, tmp_path, monkeypatch):
    env = model.env | model.openai_env | SETTINGS
    async with open_bench(site, env) as bench:
        world = World(bench, Random(SEED), tmp_path.resolve())
        await world.fill()
        rows_by_space(world)
        # From here on, one space passes for large, and is searched through the indexes that all share.
        for limit in ("_EXACT_BELOW", "_EXACT_BELOW_FORWARD"):
            monkeypatch.setattr(related, limit, 1)
        site.sql("UPDATE rumen.frequencies SET documents = 5000 WHERE term = 0 AND space = %s", [SPACES[SEED % 3]])
        await world.change()

        for space in SPACES:
            with changing_only(world, space):
                await pry_into_another(world, env, space)
        succeeded = set().union(*[await use_everything(world, env, space) for space in SPACES])
        every_call = {(name, str(each)) for _, known in ENTRY_POINTS for name, each in each_call(known)}
        assert every_call - succeeded == set()
        await world.settle()
        rows_by_space(world)

    async with open_bench(site, env | {"RUMEN_SYNTH_MODEL": "claude-sonnet-4-5", "RUMEN_RELATE_LEAD": "0.1"}) as bench:
        assert (await redo(bench)).differences

    for space, rows in rows_by_space(world).items():
        assert (space, set(IN_EVERY_SPACE) - {table for table, _ in rows}) == (space, set())
    assert site.value("SELECT rumen_processed_at IS NOT NULL FROM memory_sessions")
    assert site.value("SELECT status FROM memory_inbox") != "pending"

    gone = world.rng.choice(SPACES)
    with changing_only(world, gone):
        site.ok("forget", "--space", gone, "--yes", env=env)
    left = re.compile(f"{world.markers[gone]}|{world.markers[gone].lower()}")
    assert [row for row in world.rows() if left.search(row["text"])] == []

    asked = set()
    for request in model.requests():
        spaces = world.spaces_in(json.dumps(request["body"]))
        assert len(spaces) <= 1, request
        asked |= {("embeddings" if "embeddings" in request["path"] else request["task"], space) for space in spaces}
    assert asked >= {(task, space) for task in ("insight", "doctrine", "graph", "embeddings") for space in SPACES}
