"""How commands print: JSON for scripts, tables for people."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any

import typer

from rumen.cli.words import in_words
from rumen.errors import BadInputError, RumenError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON; lists as JSON Lines.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to every question.")]

# Stored text must not move the cursor, retitle the window or reorder what is shown.
_UNSAFE = dict.fromkeys(
    [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)],
    "\N{REPLACEMENT CHARACTER}",
) | {ord("\r"): ""}


def printable(text: str) -> str:
    return text.translate(_UNSAFE)


def say(text: str) -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def print_json(document: object) -> None:
    import orjson

    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(document, default=_plain, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def _plain(value: object) -> float:
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(type(value).__name__)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    Console().print(table)


def report(rows: Sequence[Mapping[str, Any]], *, as_json: bool, empty: str) -> None:
    """A list of like records, as JSON Lines or a table. `empty` says what to do when there are none."""
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        print_table([in_words(name) for name in rows[0]], (list(row.values()) for row in rows))
    else:
        say(empty)


def confirm(question: str, *, yes: bool) -> None:
    """Goes on only with consent, which must come from `--yes` when there is no terminal."""

    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInputError(f"{question} There is no terminal to ask on: pass --yes to go on.")
    if not typer.confirm(question, err=True):
        raise RumenError("Nothing was changed.")
