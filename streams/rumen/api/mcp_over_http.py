"""MCP over streamable HTTP. It keeps no session, so each call has the rights and the space of its own token."""

from contextvars import ContextVar
from functools import cache

from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from rumen.api.mcp import server_of
from rumen.api.services import Services
from rumen.api.tools import Tools

_SERVICES: ContextVar[Services] = ContextVar("services")
# The API has checked the host and the origin.
_UNCHECKED = TransportSecuritySettings(enable_dns_rebinding_protection=False)


async def _services() -> Services:
    return _SERVICES.get()


@cache
def _server(may_write: bool, allow_forget: bool) -> MCPServer:
    return server_of(Tools(_services, may_write=may_write, allow_forget=allow_forget))


class Exchange(Response):
    """Lets the SDK answer a request whose body has been read."""

    def __init__(self, body: bytes, services: Services, *, may_write: bool, allow_forget: bool) -> None:
        super().__init__()
        self._unread: list[Message] = [{"type": "http.request", "body": body}]
        self._services = services
        self._server = _server(may_write, allow_forget)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        # This makes a new manager, whose tasks all start from this request and so see only its services.
        self._server.streamable_http_app(stateless_http=True, json_response=True, transport_security=_UNCHECKED)
        manager, earlier = self._server.session_manager, _SERVICES.set(self._services)
        try:
            async with manager.run():
                await manager.handle_request(scope, receive_again, send)
        finally:
            _SERVICES.reset(earlier)
