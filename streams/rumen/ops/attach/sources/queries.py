"""What the catalog says of a table, and what a mapping makes of its rows. Run these in a read-only transaction."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import psycopg
from psycopg.sql import Identifier, Literal

from rumen.db.connection import Connection, fetch_as, fetch_column, server_of
from rumen.db.sql import fill, load_sql
from rumen.source.mapping import EXPRESSIONS, Mapping
from rumen.text.limits import MAX_MEMORY_BYTES

_SQL = load_sql("ops/attach/sources/queries")

_SAMPLE_ROWS = 5
# Of the connection, of the server's resources, of a lock, or of a person who cancels: no fault of an expression's.
_OUTSIDE_CAUSES = ("080", "40", "53", "55P03", "57", "58")


@dataclass(frozen=True)
class Relation:
    oid: int
    schema: str
    name: str
    """With its schema."""
    sql_name: str
    kind: str
    """As in pg_class, like `identity`."""
    is_logged: bool
    has_children: bool
    identity: str
    may_use_schema: bool
    may_read: bool
    columns: dict[str, str]
    """Each with its type."""
    nullable: list[str]
    generated: list[str]


@dataclass(frozen=True)
class UniqueIndex:
    name: str
    is_primary: bool
    is_identity: bool
    is_partial: bool
    is_immediate: bool
    columns: list[str]


@dataclass(frozen=True)
class Compiled:
    type: str
    category: str
    """As in pg_type."""
    is_volatile: bool


@dataclass(frozen=True)
class Refusal:
    code: str
    kind: str
    message: str


@dataclass(frozen=True)
class RowCounts:
    rows: int
    memories: int
    """The rows that are live, have a text and a space, and that no setting leaves out."""
    spaces: int
    characters: int
    without_space: int
    without_text: int
    largest_space: str | None


@dataclass(frozen=True)
class SampleRow:
    key: dict[str, str]
    space: str
    project: str
    created_at: datetime | None
    text: str


async def relations(conn: Connection) -> list[Relation]:
    return await fetch_as(conn, Relation, _SQL["relations"])


async def unique_indexes(conn: Connection, table: Relation) -> list[UniqueIndex]:
    return await fetch_as(conn, UniqueIndex, _SQL["unique_indexes"], {"oid": table.oid})


async def read_as_workers_do(conn: Connection) -> None:
    """For the rest of this transaction."""
    await conn.execute((await server_of(conn)).path_setter)
    await conn.execute(_SQL["as_workers_read"])


async def compiled(conn: Connection, table: Relation, expression: str) -> Compiled | Refusal:
    """It reads no row."""
    found = {}
    for step in ("stands_alone", "is_of_one_row", "type_of", "volatility"):
        if isinstance(result := await _attempt(conn, step, table, expression), Refusal):
            return result
        found[step] = result
    plan = found["volatility"]["QUERY PLAN"][0]["Plan"]
    return Compiled(found["type_of"]["name"], found["type_of"]["category"], plan["Node Type"] == "CTE Scan")


async def failing_rows(conn: Connection, table: Relation, expression: str) -> tuple[str, list[str]] | None:
    """The first error's kind, since its message may quote a row, and the place of each row that raises one."""
    if not isinstance(refusal := await _attempt(conn, "evaluate", table, expression), Refusal):
        return None
    statements = {
        "rows": fill(_SQL["every_row"], table=table.sql_name),
        "trial": fill(_SQL["one_row"], table=table.sql_name, expression=f"{expression}\n"),
    }
    await conn.execute(_SQL["prepare_trial"], statements)
    await conn.execute(_SQL["try_each_row"])
    return refusal.kind, await fetch_column(conn, _SQL["failed_rows"])


async def _attempt(conn: Connection, step: str, table: Relation, expression: str) -> dict[str, Any] | Refusal:
    statement = fill(_SQL[step], table=table.sql_name, expression=f"{expression}\n")
    try:
        async with conn.transaction():
            # Binary results need the protocol that takes one statement and no more.
            return (await (await conn.execute(statement, binary=True)).fetchall())[0]
    except psycopg.Error as error:
        if error.sqlstate is None or error.sqlstate.startswith(_OUTSIDE_CAUSES):
            raise
        kind = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
        return Refusal(error.sqlstate, kind, error.diag.message_primary or "")


async def count(conn: Connection, table: Relation) -> int:
    return int((await fetch_column(conn, fill(_SQL["count"], table=table.sql_name)))[0])


async def indexed(conn: Connection) -> int:
    return int((await fetch_column(conn, _SQL["indexed"]))[0])


async def json_keys(conn: Connection, table: Relation, pattern: str) -> list[str]:
    """Those that match, in any of the table's JSON."""
    found = []
    for column in (name for name, kind in table.columns.items() if kind in ("json", "jsonb")):
        statement = _beside_parameters("mentioned_keys", table=table.sql_name, column=Identifier(column).as_string())
        found += await fetch_column(conn, statement, {"pattern": rf'"({pattern})"\s*:'})
    return found


async def survey(
    conn: Connection, mapping: Mapping, table: Relation, unreadable: Collection[str], filters: dict[str, Any]
) -> tuple[RowCounts, list[SampleRow]]:
    """`filters` has `since` and `excluded`. The rows are not masked."""
    slots = {field: f"{getattr(mapping, field)}\n" for field in EXPRESSIONS} | {
        "table": table.sql_name,
        "key": ", ".join(f"{Literal(name).as_string()}, {Identifier(name).as_string()}::text" for name in mapping.key),
    }
    values = filters | {"unreadable": list(unreadable), "rows": _SAMPLE_ROWS, "characters": MAX_MEMORY_BYTES}
    [totals] = await fetch_as(conn, RowCounts, _beside_parameters("totals", **slots), values)
    return totals, await fetch_as(conn, SampleRow, _beside_parameters("sample", **slots), values)


def _beside_parameters(name: str, /, **slots: str) -> str:
    return fill(_SQL[name], **{slot: sql.replace("%", "%%") for slot, sql in slots.items()})
