"""The routes under /control, through which tests watch and steer the stand-in."""

from dataclasses import asdict

from aiohttp import web

from benchmarks.model_server.scripts import Script, Scripts
from benchmarks.model_server.state import State


def control_routes(state: State) -> list[web.RouteDef]:
    async def counts(request: web.Request) -> web.Response:
        return web.json_response(asdict(state.counts))

    async def requests(request: web.Request) -> web.Response:
        return web.json_response(state.requests)

    async def command(request: web.Request) -> web.Response:
        try:
            _obey(state, request.match_info["command"], await request.json() if request.can_read_body else {})
        except (ValueError, KeyError, TypeError) as error:
            raise web.HTTPBadRequest(text=repr(error)) from error
        return web.json_response({})

    return [
        web.get("/control/counts", counts),
        web.get("/control/requests", requests),
        web.post("/control/{command}", command),
    ]


def _obey(state: State, command: str, options: dict) -> None:
    match command:
        case "reset":
            state.reset()
        case "latency":
            state.latency = float(options["seconds"])
        case "hold":
            state.hold(options.get("task"))
        case "release":
            state.release()
        case "script":
            state.scripts.add(Script.model_validate(options))
        case "clear-scripts":
            state.scripts = Scripts()
        case _:
            raise web.HTTPNotFound
