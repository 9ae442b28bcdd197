"""Installs a mapping in the database, as the functions through which Rumen reads the owner's table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.sql import Identifier, Literal
from psycopg.types.json import Jsonb

from rumen.db import migrate
from rumen.db.connection import Connection, fetch, fetch_as, fetch_column, server_of
from rumen.db.sql import fill, load_sql, quoted
from rumen.errors import BadInputError, UnfitMappingError
from rumen.source import keys
from rumen.source.mapping import EXPRESSIONS, Mapping
from rumen.spaces import MAX_SPACE_CHARACTERS
from rumen.text.records import UNTYPED

_SQL = load_sql("source/installing")

# The types that the rules tell apart. The owner's word for any other, even `insight`, means nothing to them.
_TYPES = ("fact", "decision", "preference", "architecture", "bug_fix", "code_context", "document_chunk")
_CLOCK = re.compile(
    r"\b(?:pg_catalog\.)?(?:(?:now|(?:transaction|statement|clock)_timestamp)\s*\(\s*\)"
    r"|(?:current_timestamp|(?P<timestamp>localtimestamp)|(?P<date>current_date))\b(?:\s*\(\d\))?)",
    re.IGNORECASE,
)
_START_AFRESH = "Run `rumen detach --purge` first, which deletes all that Rumen has derived."


@dataclass(frozen=True)
class _Column:
    name: str
    type: str | None


async def install(conn: Connection, mapping: Mapping | None) -> None:
    """Migrates an outside store and has Rumen read it through this mapping, or as Mnestra's with None.

    Attach calls this in place of `migrate`, and then `captured_keys` and `publish` as for any store. It is all or
    nothing. Changed expressions replace the installed ones, and the next sweep reads the rows again. Another table or
    key is refused once Rumen has seen a row.
    """
    async with conn.transaction():
        await migrate.migrate(conn, create_store=False, mapped=mapping is not None)
        old = await installed(conn)
        await refuse_another_source(conn, old, mapping)
        if mapping is None:
            return
        # What leaves a forgotten row out is a hash of what the mapping makes of it.
        forgotten = await keys.left_out(conn) if old and old != mapping else []
        if unusable := await _create_functions(conn, mapping):
            raise BadInputError(
                f"{mapping.table} has no column {unusable[0]} that is a UUID, an integer or text, as a key must be."
            )
        await keys.leave_out(conn, forgotten)
        expressions = Jsonb({name: getattr(mapping, name) for name in EXPRESSIONS})
        await conn.execute(_SQL["forget_digests"], {"expressions": expressions})
        await conn.execute(_SQL["record"], vars(mapping) | {"expressions": expressions})
        await migrate.close_to_web_roles(conn)


async def installed(conn: Connection) -> Mapping | None:
    """None for Mnestra's tables, and where Rumen is not set up."""
    if not await migrate.is_mapped(conn):
        return None
    [row] = await fetch(conn, _SQL["installed"])
    return Mapping(row["name"], row["table"], row["key"], **row["expressions"])


async def misfit(conn: Connection) -> UnfitMappingError | None:
    """What stops the installed mapping from reading any row of its table. A dropped table has none to read."""
    causes = await fetch_column(conn, _SQL["misfit"]) if await migrate.is_mapped(conn) else []
    return next(map(UnfitMappingError, causes), None)


async def follow_key_types(conn: Connection) -> None:
    """For a table that has been rewritten or made again, whose key may have another type now."""
    if mapping := await installed(conn):
        await _create_functions(conn, mapping)
        await keys.rewind(conn)


async def refuse_another_source(conn: Connection, old: Mapping | None, new: Mapping | None) -> None:
    def named(mapping: Mapping | None) -> str:
        return f"{mapping.table} by the key ({', '.join(sorted(mapping.key))})" if mapping else "Mnestra's tables"

    if named(old) == named(new):
        return
    if await migrate.owns_store(conn):
        raise BadInputError("This store is Rumen's own, and takes no mapping. Set DATABASE_URL to the other database.")
    if new is None or (await fetch_column(conn, _SQL["has_data"]))[0]:
        raise BadInputError(f"Rumen reads {named(old)} here, and cannot change to {named(new)}. {_START_AFRESH}")


async def unusable_key_columns(conn: Connection, mapping: Mapping) -> list[str]:
    """Those that are missing or of the wrong type."""
    return _unusable(mapping, await _key_columns(conn, mapping))


async def _key_columns(conn: Connection, mapping: Mapping) -> list[_Column]:
    return await fetch_as(conn, _Column, _SQL["key_columns"], {"table": quoted(mapping.table), "key": mapping.key})


def _unusable(mapping: Mapping, columns: Sequence[_Column]) -> list[str]:
    return sorted(set(mapping.key) - {column.name for column in columns if column.type})


async def _create_functions(conn: Connection, mapping: Mapping) -> list[str]:
    """Returns the key's columns that are missing or of the wrong type, and then changes nothing."""
    columns = await _key_columns(conn, mapping)
    if unusable := _unusable(mapping, columns):
        return unusable
    await conn.execute((await server_of(conn)).path_setter)
    bodies = {name: _literal(body) for name, body in _bodies(mapping, columns).items()}
    await conn.execute(fill(_SQL["create_functions"], **bodies))
    return []


def _bodies(mapping: Mapping, columns: Sequence[_Column]) -> dict[str, str]:
    names = [Identifier(column.name).as_string() for column in columns]
    values = [f"($1 ->> {_literal(column.name)})::{column.type}" for column in columns]
    pairs = (f"{_literal(column.name)}, {name}" for column, name in zip(columns, names, strict=True))
    table = {
        "table": quoted(mapping.table),
        "table_name": _literal(quoted(mapping.table)),
        "schema_and_name": ", ".join(map(_literal, mapping.table.split("."))),
        "key": f"jsonb_build_object({', '.join(pairs)})",
        "columns": ", ".join(names),
        "values": ", ".join(values),
    }
    expressions = {name: getattr(mapping, name) for name in EXPRESSIONS}
    if mapping.type == Mapping.type:
        expressions["type"] = "NULL"
    fields = (fill(_SQL["field"], name=name, expression=expressions[name], type=to) for name, to in EXPRESSIONS.items())
    live_then = _CLOCK.sub(lambda found: f"(rumen_at::{found.lastgroup or 'timestamptz'})", mapping.live)
    is_id = [column.type for column in columns] == ["uuid"]
    row = fill(
        _SQL["row"],
        **table,
        fields=", ".join(fields),
        turns_at=fill(_SQL["turns_at"], live=mapping.live, live_then=live_then),
        file="NULL" if is_id else fill(_SQL["file"], **table),
        id=fill(_SQL["key_as_id"], column=_literal(columns[0].name))
        if is_id
        else "md5(concat(rumen_row.file, $1))::uuid",
    )
    types = ", ".join(map(_literal, _TYPES))
    memories = fill(_SQL["memories"], types=types, untyped=_literal(UNTYPED), longest_space=str(MAX_SPACE_CHARACTERS))
    return {"row": row, "keys": fill(_SQL["keys"], **table), "memories": memories}


def follows_the_clock(mapping: Mapping) -> bool:
    return bool(_CLOCK.search(mapping.live))


def _literal(text: str) -> str:
    return Literal(text).as_string()
