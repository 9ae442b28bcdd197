"""What every request passes first: host, token, rights, size and depth. Plain ASGI, since it is on the hot path."""

from collections.abc import Collection, Sequence

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rumen.api.hosts import host_of, is_loopback
from rumen.api.problems import problem
from rumen.api.tokens import Tokens
from rumen.errors import NotRunningError, RefusedTokenError
from rumen.logs import describe, logger
from rumen.settings import WRITE_SCOPE
from rumen.text.nesting import TOO_DEEP, Nesting

MAX_BODY_BYTES = 4 * 2**20
PROBES = ("/healthz", "/readyz")
PAGE_FILES = "/page/"
SCHEMA = "/openapi.json"
MCP = "/mcp"

_TOO_LARGE = f"A request body may have {MAX_BODY_BYTES // 2**20} MiB. Send it in several parts."
_READ_ONLY = f"This token may only read. Get one that may write, as a JWT with the scope {WRITE_SCOPE} does."
_CONFINED = "This token reaches one space, and none of that space's routes has this method and path."
_READING = ("GET", "HEAD")
# MCP offers a reader only the tools that read. A prompt goes in a body, which proxies do not log.
_READ_BY_POST = (MCP, "/context")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]

log = logger("api")


class Guard:
    """`hosts` are the names that the server answers to beside loopback's. None means any.

    A caller that is confined to a space gets through to `space_routes` and the schema, and to nothing else.
    """

    def __init__(
        self, app: ASGIApp, tokens: Tokens, hosts: Collection[str] | None, space_routes: Sequence[BaseRoute]
    ) -> None:
        self._app = app
        self._tokens = tokens
        self._hosts = hosts
        self._space_routes = space_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_begun = False

        async def send_guarded(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            await (await self._refusal(scope) or self._app)(scope, _limited(receive), send_guarded)
        except Exception as error:  # The server's own traceback could quote a row.
            log.error("request_failed", cause=describe(error))
            if not has_begun:
                await problem(500, "Rumen failed. The API's log says where.")(scope, receive, send_guarded)
        return None

    async def _refusal(self, scope: Scope) -> Response | None:
        headers, path, is_reading = dict(scope["headers"]), scope["path"], scope["method"] in _READING
        if not self._answers_to(headers.get(b"host", b"localhost")):
            return problem(421, "The API does not answer to this host name. Set RUMEN_API_URL to its address.")
        if is_reading and (path == "/" or path in PROBES or path.startswith(PAGE_FILES)):
            return None
        try:
            caller = await self._tokens.caller(headers.get(b"authorization", b""), scope["state"]["services"])
        except RefusedTokenError as error:
            return problem(401, str(error), {"WWW-Authenticate": "Bearer"})
        except NotRunningError as error:
            return problem(503, str(error), {"Retry-After": "5"})
        if caller.space is not None and not self._is_open_to_spaces(scope):
            return problem(403, _CONFINED)
        if not (caller.may_write or is_reading or path in _READ_BY_POST):
            return problem(403, _READ_ONLY, {"WWW-Authenticate": 'Bearer error="insufficient_scope"'})
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        scope["state"]["caller"] = caller
        return None

    def _is_open_to_spaces(self, scope: Scope) -> bool:
        # An MCP client probes with other methods, and must be told 405.
        is_open = scope["path"] in (SCHEMA, MCP)
        return is_open or any(each.matches(scope)[0] == Match.FULL for each in self._space_routes)

    def _answers_to(self, header: bytes) -> bool:
        host = host_of(f"//{header.decode('latin-1')}")
        return self._hosts is None or is_loopback(host) or host in self._hosts


def _limited(receive: Receive) -> Receive:
    """A chunked body does not state its size."""
    size, nesting = 0, Nesting()

    async def receive_limited() -> Message:
        nonlocal size, nesting
        message = await receive()
        body = message.get("body", b"")
        size += len(body)
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        nesting = nesting.after(body)
        if nesting.too_deep:
            raise HTTPException(400, f"The body is {TOO_DEEP}.")
        return message

    return receive_limited
