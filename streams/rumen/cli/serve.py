"""`rumen serve`, `rumen mcp` and `rumen hook`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command(epilog="Example: rumen serve --port 8640")
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: the local stack's, or 8640.")] = None,
) -> None:
    """Run the HTTP API and the web page in the foreground. `rumen up` does this by itself."""
    from rumen.api import server
    from rumen.settings import load_settings

    server.serve(load_settings(), host, port)


@app.command(epilog="Example: rumen mcp --allow-forget")
def mcp(
    allow_forget: Annotated[bool, typer.Option("--allow-forget", help="Let the agent forget and supersede.")] = False,
) -> None:
    """Serve an agent over MCP on stdin and stdout. An MCP client starts this for you."""
    from rumen.api.mcp import serve as serve_mcp
    from rumen.settings import load_settings

    serve_mcp(load_settings(), allow_forget=allow_forget)


@app.command(epilog="Example: rumen hook < event.json")
def hook() -> None:
    """Answer a Claude Code hook, whose JSON is on stdin. It always exits 0."""
    from rumen.cli.hook import run

    run([])
