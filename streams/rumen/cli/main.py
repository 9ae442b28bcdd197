"""The `rumen` command."""

import gc
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from rumen.cli import (
    attach,
    backup,
    demo,
    health,
    insights,
    memories,
    pipeline,
    replay,
    review,
    search,
    serve,
    spaces,
    stack,
    tokens,
    webhooks,
)
from rumen.cli.output import say, warn
from rumen.errors import RumenError


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        spaces.offer_space_option(self.commands)

    def invoke(self, ctx: Any) -> Any:
        """Follows a mistake in a command's arguments with that command's example."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            mistake: Any = error
            if not isinstance(command := getattr(error, "cmd", None), TyperCommand):
                raise
            mistake.show()
            warn(command.epilog or "")
            raise typer.Exit(mistake.exit_code) from None


app = typer.Typer(
    cls=_Commands,
    context_settings={"help_option_names": ["--help", "-h"]},
    help="Rumen finds the lessons that recur in AI agents' memories, and cites its sources.",
    epilog="Example: rumen demo",
    no_args_is_help=True,
    add_completion=False,
    # Rich triples the time to print help, and its tracebacks can show stored text.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (
    demo,
    stack,
    backup,
    memories,
    insights,
    search,
    review,
    spaces,
    tokens,
    webhooks,
    health,
    replay,
    attach,
    pipeline,
    serve,
):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"rumen {version('rumen-streams')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    pass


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
