"""Writes the reference pages from the code. Run by `make reference`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer
from pydantic import SecretStr

from rumen.api.app import create_app
from rumen.cli.main import app
from rumen.registry import CAPTURED_TABLES
from rumen.resources import shipped
from rumen.settings import Settings, variable_of
from rumen.stream.kafka.topics import Topics

FOLDER = Path(__file__).parent
_TABLE = re.compile(r"((?:^--[^\n]*\n)*)^CREATE TABLE (?:IF NOT EXISTS )?(\S+) \((.*?)^\)", re.MULTILINE | re.DOTALL)
_CHANGE = re.compile(r"^(ALTER|DROP) TABLE ([\w.]+)([^;]*);", re.MULTILINE)
_COLUMN = re.compile(r"\b(ADD|DROP) (?:COLUMN )?(?:IF NOT EXISTS )?([a-z_]+)")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def tables(folder: str) -> list[tuple[str, str, str]]:
    """As the last migration leaves them."""
    columns: dict[str, list[str]] = {}
    notes = {}
    for path in sorted((shipped("migrations") / folder).glob("*.sql")):
        text = path.read_text("utf-8")
        for block in text.split("\n\n"):
            for comment, name, body in _TABLE.findall(block):
                columns[name] = re.findall(r"^ {4}([a-z_]+) ", body, re.MULTILINE)
                notes[name] = " ".join(line[3:] for line in comment.splitlines() if line.startswith("--"))
        for verb, name, body in _CHANGE.findall(re.sub(r"--.*", "", text)):
            if verb == "DROP":
                del columns[name]
            for action, column in _COLUMN.findall(body):
                (columns[name].append if action == "ADD" else columns[name].remove)(column)
    return [(f"`{name}`", ", ".join(names), notes[name]) for name, names in columns.items()]


def leaf_commands(command=None, name: str = "rumen") -> Iterator[tuple[str, object]]:
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield name, command
        return
    for part, child in command.commands.items():
        yield from leaf_commands(child, f"{name} {part}")


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Exit 0 is success, 1 a failure or an unhealthy finding, and 2 bad usage or input. `--json` prints one "
        "document, or a list as JSON Lines. An id may be given by its first 8 digits."
    )
    for name, command in leaf_commands():
        yield f"## `{name}`"
        yield re.sub(r"\n +", "\n", command.help.strip()).replace("<", "\\<")
        rows = [
            (
                f"`{each.opts[0] if each.param_type_name == 'option' else (each.metavar or each.name).upper()}`",
                each.help or "",
            )
            for each in command.params
            if not getattr(each, "hidden", False)
        ]
        if rows:
            yield table(["Takes", "Meaning"], rows)
        yield f"```sh\n{command.epilog.removeprefix('Example: ')}\n```"


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Settings are environment variables, or lines in `.env` in `RUMEN_HOME`, which only you should be able to "
        "read. The environment wins. A bad value stops start-up and is named. Run `rumen up --detach` again to "
        "apply a change to a running stack."
    )
    rows = [
        (
            f"`{variable_of(name)}`",
            "" if field.is_required() or field.default in (None, ()) else f"`{field.default}`",
            field.description,
        )
        for name, field in Settings.model_fields.items()
    ]
    yield table(["Name", "Default", "Meaning"], rows)
    yield "## How they are read"
    yield (
        "`.env` is UTF-8, with one `NAME=value` to a line. `export`, quotes around a whole value, and comments that "
        "start with `# ` are allowed. Outside single quotes, `${NAME}` and `${NAME:-default}` are filled in. A list "
        'is written as `one,two` or as a JSON array, `["one","two"]`, which can hold any name.'
    )
    yield (
        "Start-up stops, and names the line without its value, at a line that cannot be read, an unclosed quote, two "
        "values for one setting, a `${NAME}` that is not set, an ambiguous list, or a `RUMEN_` name that is not a "
        "setting. Other programs share the environment, so there an unknown name is refused only if it is nearly "
        "a setting's."
    )


def routes() -> Iterator[str]:
    yield "# HTTP routes"
    yield "[The API](../http.md) covers tokens, limits and examples. `/openapi.json` has every body's schema."
    paths = create_app(
        Settings.model_construct(home=FOLDER, api_token=SecretStr("only the document is read")), None
    ).openapi()["paths"]
    rows = [
        (
            f"`{method.upper()} {path}`",
            ", ".join(f"`{each['name']}`" for each in operation.get("parameters", ()) if each["in"] == "query"),
            operation["summary"],
        )
        for path, operations in paths.items()
        for method, operation in operations.items()
    ]
    yield table(["Route", "Query", "Does"], rows)


def storage() -> Iterator[str]:
    yield "# Tables and topics"
    yield (
        "Outside readers may rely on the tables in schema `public`. Those in schema `rumen` may change in any "
        "release, through a migration. [Privacy](../privacy.md#how-long-records-are-kept) gives the tables' retention."
    )
    for folder, title in (("rumen", "Rumen's tables"), ("store", "The embedded store's tables")):
        yield f"## {title}"
        yield table(["Table", "Columns", "Note"], tables(folder))
    yield "## Topics"
    yield (
        "They carry ids and times, never text. `rumen` in each name is `RUMEN_NAMESPACE`. With a mapped table, "
        "`rumen.source` carries its keys, and `rumen.public.memory_items` the ids of `rumen.own_memories`."
    )
    rows = [
        (
            f"`{each.name}`",
            each.partitions,
            f"{int(each.config['retention.ms']) / 3_600_000:g}",
            each.config["cleanup.policy"],
        )
        for each in Topics("rumen").all(CAPTURED_TABLES)
    ]
    yield table(["Topic", "Partitions", "Hours kept", "Cleanup"], rows)


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([*page(), "<!-- Generated by `make reference`. -->\n"])
        for page in (commands, settings, routes, storage)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
