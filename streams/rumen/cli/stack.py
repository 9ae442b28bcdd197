"""`rumen up`, `down` and `env`."""

import shlex
import signal
from contextlib import suppress
from typing import Annotated

import typer

from rumen.cli.output import AsJson, Yes, confirm, print_json, say, warn

app = typer.Typer()


@app.command(epilog="Example: rumen up --detach --workers 2")
def up(
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return once changes flow, and leave the stack running.")
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option(min=0, max=64, metavar="N", help="How many workers. Default: as many as now, or 1."),
    ] = None,
) -> None:
    """Start Postgres, Kafka, Connect, the workers and the API.

    A service that the settings point elsewhere is not started. On a running stack, this applies changed
    settings and the number of workers.
    """
    from rumen.local import control
    from rumen.settings import load_settings

    settings = load_settings()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    in_background = detach or control.is_running(settings)
    addresses = settings.local_endpoints()
    control.start(settings, workers, stop_with_parent=not in_background)
    if any(addresses.get(name, url) != url for name, url in settings.local_endpoints().items()):
        warn("Another program had taken a port, so an address has changed. `rumen env` prints the new one.")
    names = ", ".join(child.name for child in control.children(settings) if child.pid)
    say(f"Rumen is up in {settings.home}: {names}.")
    say(f"Open {control.page_link(settings)}")
    if in_background:
        say("`rumen env` prints its addresses, and `rumen down` stops it.")
        return
    try:
        with suppress(KeyboardInterrupt):
            say("Ctrl-C stops it.")
            control.follow(settings, say)
    finally:
        control.stop(settings)
    say("Stopped.")


@app.command(epilog="Example: rumen down --purge --yes")
def down(
    purge: Annotated[bool, typer.Option("--purge", help="Also delete the local data, after asking.")] = False,
    yes: Yes = False,
) -> None:
    """Stop the local stack. Its data stays."""
    from rumen.local import control
    from rumen.setting_sources import default_home
    from rumen.settings import Settings

    # Only the home is read, so that a bad setting cannot keep a stack from being stopped.
    settings = Settings.model_construct(home=default_home())
    if purge:
        confirm(f"Delete the embedded store, with its memories, and the topics in {settings.home}?", yes=yes)
    say("Stopped." if control.stop(settings, purge=purge) else f"No stack is running in {settings.home}.")
    if purge:
        say("The local data is deleted. Unset any variables that came from `rumen env`.")


@app.command(epilog='Example: set -a; eval "$(rumen env)"; set +a')
def env(as_json: AsJson = False) -> None:
    """Print KEY=value lines for reaching the running stack. They hold passwords."""
    from rumen.local import control
    from rumen.settings import load_settings

    endpoints = control.endpoints(load_settings())
    if as_json:
        print_json(endpoints)
    else:
        say("\n".join(f"{name}={shlex.quote(value)}" for name, value in endpoints.items()))
