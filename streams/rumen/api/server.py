"""Runs the API in the foreground."""

import asyncio
import logging
import socket
from types import FrameType
from urllib.parse import urlsplit

import uvicorn

from rumen.api.app import create_app
from rumen.api.hosts import host_of, is_loopback
from rumen.db.connection import store_url
from rumen.errors import RumenError
from rumen.logs import log_to_stderr, logger
from rumen.settings import Settings

DEFAULT_PORT = 8640

_GRACE_SECONDS = 3

log = logger("api")


class _Server(uvicorn.Server):
    """Sleeps until it is told to stop, where the stock one wakes ten times a second."""

    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event) -> None:
        super().__init__(config)
        self._stopping = stopping
        self._loop: asyncio.AbstractEventLoop | None = None

    async def main_loop(self) -> None:
        self._loop = asyncio.get_running_loop()
        if not self.should_exit:
            await self._stopping.wait()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit, self.should_exit = self.should_exit, True
        if self._loop:
            self._loop.call_soon_threadsafe(self._stopping.set)


def serve(settings: Settings, host: str, port: int | None) -> None:
    if port is None:
        port = urlsplit(settings.local_endpoints().get("RUMEN_API_URL", "")).port or DEFAULT_PORT
    # Beyond loopback the names are the deployment's to choose, and the token alone guards.
    hosts = [host_of(settings.api_url or "") or host] if is_loopback(host) else None
    app = create_app(settings, hosts)
    store_url(settings)  # With no store named at all, one line says so.
    log_to_stderr()
    # It logs each connection that fails, and a look at the pipeline reports the same.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with _bound(host, port) as listener:
        log.info("serving", host=host, port=listener.getsockname()[1])
        _Server(config, app.state.stopping).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Not yet listening, so that a port that accepts means an API that answers."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise RumenError(
            f"Cannot listen on {host}:{port}: {error.strerror}. If `rumen up` is running it serves the API "
            "already; otherwise choose another --host or --port."
        ) from None
    return listener
