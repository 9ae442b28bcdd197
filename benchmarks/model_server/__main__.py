"""Serves the stand-in on loopback, and prints its URL."""

import argparse
import asyncio
import contextlib
import socket
import sys

from aiohttp import web

from benchmarks.model_server.server import build_app


async def serve(listener: socket.socket, latency: float, *, until_stdin_closes: bool) -> None:
    runner = web.AppRunner(build_app(latency), access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    try:
        await (asyncio.to_thread(sys.stdin.read) if until_stdin_closes else asyncio.Event().wait())
    finally:
        await runner.cleanup()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.model_server", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="0 takes a free one")
    parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
    parser.add_argument("--until-stdin-closes", action="store_true", help="so as not to outlive a killed parent")
    options = parser.parse_args()
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
    except (OSError, OverflowError) as error:
        parser.error(f"cannot listen on port {options.port} ({error}); --port 0 takes a free one")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(listener, options.latency, until_stdin_closes=options.until_stdin_closes))


if __name__ == "__main__":
    main()
