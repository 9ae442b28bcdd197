"""The HTTP API as an ASGI application."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError

from rumen.api.guard import Guard
from rumen.api.problems import Problem, explain
from rumen.api.routes import memory, operating
from rumen.api.services import open_services
from rumen.api.tokens import Tokens
from rumen.errors import RumenError
from rumen.settings import Settings


class Api(FastAPI):
    """The routes alone. `Api().openapi()` needs no settings."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            title="Rumen",
            version=version("rumen-streams"),
            # Both load their scripts from another site.
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            responses={
                "4XX": {"model": Problem, "description": "The request was refused."},
                503: {"model": Problem, "description": "A service is away. Try again."},
            },
            exception_handlers={RumenError: explain, RequestValidationError: explain},
            **options,
        )
        for routes in (memory, operating):
            self.include_router(routes.router)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def create_app(settings: Settings, hosts: Collection[str] | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        async with open_services(settings) as services:
            yield {"services": services}

    app = Api(lifespan=lifespan)
    app.add_middleware(Guard, Tokens(settings), hosts)
    return app
