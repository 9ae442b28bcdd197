"""The three API routes. Each records a request, checks it, waits as told, and answers as scripted."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from aiohttp import web
from pydantic import BaseModel

from benchmarks.model_server.control import control_routes
from benchmarks.model_server.embeddings import embeddings_body
from benchmarks.model_server.errors import billing_response, error_response, is_anthropic
from benchmarks.model_server.scripts import Script
from benchmarks.model_server.state import State
from benchmarks.model_server.wire import ChatRequest, EmbeddingsRequest, MessagesRequest
from benchmarks.model_server.writing import writing_body

_MAX_REQUEST_BYTES = 32 * 1024 * 1024

BuildBody = Callable[[Script], dict[str, Any]]


class _Document(BaseModel):
    task: str
    items: list[dict[str, Any]]


def _accept_writing(wire_type: type[MessagesRequest | ChatRequest], state: State, body: Any) -> tuple[str, BuildBody]:
    request = wire_type.model_validate(body)
    document = _Document.model_validate_json(request.texts()[-1])
    state.counts.items += len(document.items)
    state.counts.prompt_chars += sum(map(len, request.texts()))
    return document.task, partial(writing_body, request, document.task, document.items)


def _accept_embeddings(state: State, body: Any) -> tuple[str, BuildBody]:
    request = EmbeddingsRequest.model_validate(body)
    state.counts.embedding_inputs += len(request.texts())
    return "embeddings", partial(embeddings_body, request)


_ACCEPT = {
    "/v1/messages": partial(_accept_writing, MessagesRequest),
    "/v1/chat/completions": partial(_accept_writing, ChatRequest),
    "/v1/embeddings": _accept_embeddings,
}


def _has_key(request: web.Request) -> bool:
    if is_anthropic(request) and request.headers.get("x-api-key"):
        return True
    return bool(request.headers.get("authorization", "").removeprefix("Bearer").strip())


async def _answer(request: web.Request, script: Script, build_body: BuildBody) -> web.Response:
    match script.mode:
        case "status":
            response = error_response(request, script.status, script.message)
            if script.retry_after is not None:
                response.headers["Retry-After"] = str(script.retry_after).removesuffix(".0")
            return response
        case "billing":
            return billing_response(request)
        case "html":
            return web.Response(text="<html>Sign in to this network</html>", content_type="text/html")
        case "hang":
            await asyncio.Event().wait()
        case "disconnect" if request.transport:
            request.transport.close()
            return web.Response()
    body = build_body(script)
    if script.mode == "no_usage":
        del body["usage"]
    return web.json_response(body)


def build_app(latency: float) -> web.Application:
    state = State(latency)

    async def handle(request: web.Request) -> web.Response:
        text = await request.text()
        if request.path == "/v1/embeddings":
            state.counts.embedding_requests += 1
        else:
            state.counts.calls += 1
        if not _has_key(request):
            state.counts.rejected += 1
            return error_response(request, 401, "No API key was given.")
        try:
            record = {"path": request.path, "task": None, "body": json.loads(text)}
            state.requests.append(record)
            task, build_body = _ACCEPT[request.path](state, record["body"])
        except ValueError as error:
            state.counts.rejected += 1
            return error_response(request, 400, str(error))
        record["task"] = task
        script = state.scripts.take(task)
        await state.delay(task)
        return await _answer(request, script, build_body)

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.add_routes([*(web.post(path, handle) for path in _ACCEPT), *control_routes(state)])
    return app
