"""The HTTP API as an ASGI application."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError

from rumen.api.following import Following
from rumen.api.guard import SCHEMA, Guard
from rumen.api.problems import Problem, explain
from rumen.api.routes import context, insights, mcp, memory, operating, own, page, replay, review
from rumen.api.services import open_services
from rumen.api.status import Watch
from rumen.api.strictness import refuse_ignored_input
from rumen.api.tokens import Tokens
from rumen.errors import RumenError
from rumen.settings import Settings

# Only these are open to a caller that is confined to a space. They come first, so no other can take their requests.
SPACE_ROUTERS = (memory.router, insights.router, review.router, own.router, context.router, mcp.router)


class Api(FastAPI):
    """The routes alone. `Api().openapi()` needs no settings."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            title="Rumen",
            version=version("rumen-streams"),
            openapi_url=SCHEMA,
            # Both load their scripts from another site.
            docs_url=None,
            redoc_url=None,
            # Its spans and logs would carry queries and bodies.
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            responses={
                "4XX": {"model": Problem, "description": "The request was refused."},
                503: {"model": Problem, "description": "A service is away. Try again."},
            },
            exception_handlers={RumenError: explain, RequestValidationError: explain},
            **options,
        )
        for router in (*SPACE_ROUTERS, operating.router, replay.router):
            self.include_router(router, dependencies=[Depends(refuse_ignored_input)])
        self.include_router(page.router)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def create_app(settings: Settings, hosts: Collection[str] | None) -> FastAPI:
    """Setting `app.state.stopping` ends the event streams, which would hold up a shutdown."""
    stopping = asyncio.Event()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        async with open_services(settings) as services:
            yield {"services": services, "following": Following(services, stopping), "watch": Watch(settings)}

    app = Api(lifespan=lifespan)
    app.state.stopping = stopping
    app.add_middleware(Guard, Tokens(settings), hosts, [route for each in SPACE_ROUTERS for route in each.routes])
    return app
