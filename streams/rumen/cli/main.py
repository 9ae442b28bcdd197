"""The `rumen` command."""

import gc
import sys

import typer

from rumen.cli import attach, demo, health, insights, memories, pipeline, replay, review, search, serve, stack
from rumen.cli.output import warn
from rumen.errors import RumenError

app = typer.Typer(
    help="Rumen learns from a memory store as each change lands.",
    epilog="Example: rumen demo",
    no_args_is_help=True,
    add_completion=False,
    # Rich triples the time to print help, and its tracebacks can show stored text.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (demo, stack, memories, insights, search, review, health, replay, attach, pipeline, serve):
    app.add_typer(commands.app)


def main() -> None:
    # Importing makes many objects and no garbage, and the default has the collector look every 700.
    gc.set_threshold(50_000)
    try:
        app(prog_name="rumen")
    except RumenError as error:
        warn(f"rumen: {error}")
        sys.exit(error.exit_code)
    finally:
        # Spares the exit a last collection of every module.
        gc.freeze()
