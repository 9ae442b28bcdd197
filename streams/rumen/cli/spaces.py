"""`--space`, and `rumen spaces`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import typer

from rumen.cli.output import AsJson, print_json, say, warn
from rumen.cli.running import on_store
from rumen.cli.words import in_words

if TYPE_CHECKING:
    from rumen.db.connection import Connection

app = typer.Typer()

# The other commands work on the whole store.
_IN_A_SPACE = (
    *("import", "export", "remember", "insights", "dismiss", "related", "why"),
    *("search", "vault", "brief", "questions", "answer", "doctrine", "mcp", "hook"),
)
_ELSEWHERE = (
    "This looked in the space `default`, and there are others. `rumen spaces` lists them, and --space chooses one."
)


def checked(name: str | None) -> str | None:
    """The callback for any `--space`."""
    if name is None:
        return None
    from rumen.spaces import checked_space

    try:
        return checked_space(name)
    except ValueError as error:
        raise typer.BadParameter(f"it {error}.") from None


def choose(ctx: typer.Context, name: str | None) -> str | None:
    """Sets the variable, so that the settings have the space wherever the command loads them."""
    if space := checked(name):
        ctx.meta["space"] = space
        before = os.environ.get("RUMEN_SPACE")
        os.environ["RUMEN_SPACE"] = space
        ctx.call_on_close(lambda: os.environ.update(RUMEN_SPACE=before) if before else os.environ.pop("RUMEN_SPACE"))
    return space


def offer_space_option(commands: Mapping[str, Any]) -> None:
    """Adds `--space` to each command that acts in a space, unless it has its own."""
    meaning = "The space to act in. Default: RUMEN_SPACE, or else `default`."
    option = typer.Option(None, metavar="S", help=meaning, callback=choose, expose_value=False)
    bearer = typer.Typer(add_completion=False)

    @bearer.command()
    def _bear(space: str | None = option) -> None:
        pass

    shared = typer.main.get_command(bearer).params
    for name in _IN_A_SPACE:
        for command in getattr(commands[name], "commands", {name: commands[name]}).values():
            if not any("--space" in each.opts for each in command.params):
                command.params += shared


def point_elsewhere(*, on_stderr: bool) -> None:
    (warn if on_stderr else say)(_ELSEWHERE)


async def is_overlooking(conn: "Connection") -> bool:
    """Whether a command that found nothing may have looked in the wrong space."""
    from rumen.db.connection import caller_space
    from rumen.ops import space_sizes
    from rumen.spaces import DEFAULT_SPACE

    return await caller_space(conn) == DEFAULT_SPACE and await space_sizes.any_beside_default(conn)


async def mention_if_empty(conn: "Connection") -> None:
    """A space needs no creating, so a misspelt one looks like a quiet one."""
    from rumen.db.connection import caller_space
    from rumen.ops import space_sizes
    from rumen.spaces import DEFAULT_SPACE

    space = await caller_space(conn)
    if space != DEFAULT_SPACE and await space_sizes.is_empty(conn):
        warn(f"Nothing is indexed in the space `{shown(space)}` so far. `rumen spaces` lists the spaces.")


def shown(name: str) -> str:
    """Quoted wherever it could pass for another name, or for another line."""
    return name if name.isprintable() and name == name.strip(" '\"") else ascii(name)


def print_by_space(rows: list[dict[str, Any]]) -> None:
    """Rich takes seconds over thousands of rows. The space comes last, where its length upsets nothing."""
    columns = [name for name in rows[0] if name != "space"]
    cells = ([*(str(row[name]) for name in columns), shown(row["space"])] for row in rows)
    lines = [[*map(in_words, columns), "space"], *cells]
    widths = [*(max(len(line[place]) for line in lines) for place in range(len(columns))), 0]
    say("\n".join("  ".join(map(str.rjust, line, widths)) for line in lines))


@app.command(epilog="Example: rumen spaces --json")
def spaces(as_json: AsJson = False) -> None:
    """List the spaces and their sizes. Memories, turns and notes count once they are indexed."""
    from rumen.ops import space_sizes

    found = on_store(space_sizes.sizes)
    if as_json:
        for each in found:
            print_json(each)
    elif found:
        print_by_space([vars(each) for each in found])
    else:
        say("No space holds anything yet. Add memories with `rumen import FILE`, or see `rumen status`.")
