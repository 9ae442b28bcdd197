"""A caller in one space, through each entry point. A call gives whether it succeeded, and all that came back."""

import asyncio
import os
from contextlib import asynccontextmanager

from typer.testing import CliRunner

from rumen.cli.main import app
from rumen.db.connection import connect
from rumen.errors import RumenError
from rumen.ops import space_tokens
from tests.api.test_mcp import client
from tests.support.api import Api, bearer


@asynccontextmanager
async def confined_api(site, env, space):
    async with connect(site.settings) as conn:
        token, _ = await space_tokens.create(conn, space, read_only=False)
    api = Api(site, env)
    api.headers.update(bearer(token))
    yield api
    api.close()
    site.stop(api.process)  # It writes the recall log that it has held back.


def _streamed(api, path):
    """From the start, up to the caller's newest insight."""
    last, lines = max(each["revision"] for each in api.read("/insights", limit=100)["insights"]), []
    with api.stream("GET", path, headers={"Last-Event-ID": "0"}) as answer:
        for line in answer.iter_lines():
            lines.append(line)
            if line == f"id: {last}":
                break
    return answer.is_success, "\n".join(lines)


@asynccontextmanager
async def over_http(site, env, space):
    async with confined_api(site, env, space) as api:

        async def call(route, arguments):
            method, path = route.split()
            if path.endswith("/stream"):
                return _streamed(api, path)
            answer = api.request(method, path.replace("{id}", arguments.pop("id", "")), **arguments)
            assert answer.status_code < 500, answer.text
            return answer.is_success, f"{answer.status_code} {answer.text}"

        yield call


@asynccontextmanager
async def over_mcp(site, env, space):
    async with client(site.env | env, "--allow-forget", "--space", space) as agent:

        async def call(tool, arguments):
            result = await agent.call_tool(tool, arguments)
            return not result.is_error, result.model_dump_json()

        yield call


@asynccontextmanager
async def by_command(site, env, space):
    """In this process, since hundreds of new ones would take minutes."""
    runner = CliRunner(env=dict.fromkeys(os.environ) | site.env | env | {"COLUMNS": "2000"})

    async def call(command, arguments):
        words, stdin = (arguments[:-2], arguments[-1]) if "<" in arguments else (arguments, None)
        done = await asyncio.to_thread(runner.invoke, app, [*command.split(), *words, "--space", space], stdin)
        assert isinstance(done.exception, RumenError | None), (command, done.output, done.exception)
        return done.exit_code == 0, f"{done.output} {done.exception or ''}"

    yield call
