"""Adds a memory to Mnestra's table, at any schema level, or to Rumen's own in a mapped store."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from rumen.db import migrate
from rumen.db.connection import Connection, fetch_column
from rumen.db.literals import Vector, literal
from rumen.db.publication import OWN_MEMORIES
from rumen.db.sql import fill, load_sql

_SQL = load_sql("source/adding")

# How Mnestra's clients label the space of a row's vector.
STORE_SPACE = "text-embedding-3-large@1536"


async def columns_of(conn: Connection, table: str) -> set[str]:
    """Empty if the store has no such table."""
    return set(await fetch_column(conn, _SQL["columns"], {"table": table}))


async def mnestra_columns(conn: Connection, table: str) -> set[str]:
    """Empty in a mapped store, whose table of that name would be somebody else's."""
    return set() if await migrate.is_mapped(conn) else await columns_of(conn, table)


async def written_table(conn: Connection) -> str:
    """Where what a person adds goes. A statement names it by the slot `written`."""
    return OWN_MEMORIES if await migrate.is_mapped(conn) else "public.memory_items"


async def on_written_table(conn: Connection, statement: str) -> str:
    return fill(statement, written=await written_table(conn))


async def add_memory(
    conn: Connection,
    *,
    id: UUID,
    content: str,
    space: str,
    project: str,
    source_type: str,
    metadata: Mapping[str, Any],
    vector: "Vector | None",
    source_agent: str | None = None,
    insist: bool = False,
) -> UUID | None:
    """None if the id is taken, or the project has this very text. Take `vector` from `store_vector`.

    An attached store's unique index may refuse a text that another project has. That gives None too, unless you
    `insist`, and then the store's error passes through.
    """
    present = await columns_of(conn, await written_table(conn))
    # No category: stores disagree on which are allowed, and all allow NULL.
    values = {
        "id": id,
        "content": content,
        "space": space,
        "project": project,
        "source_type": source_type,
        "metadata": Jsonb({**metadata} if vector is None else {**metadata, "embedding_model": STORE_SPACE}),
        "embedding": None if vector is None else literal(vector),
        "source_agent": source_agent,
    }
    known = {name: value for name, value in values.items() if name in present}
    return id if await insert(conn, known, has_content_hash="content_hash" in present, insist=insist) else None


async def insert(
    conn: Connection, values: Mapping[str, Any], *, has_content_hash: bool, insist: bool = False, **computed: str
) -> bool:
    """False if the row or its text is there already. `computed` gives more columns, as SQL."""
    statement = fill(
        _SQL["add"],
        written=await written_table(conn),
        columns=", ".join([*values, *computed]),
        values=", ".join([*(f"%({name})s" for name in values), *computed.values()]),
        content_hash="m.content_hash" if has_content_hash else "md5(m.content)",
        same_space="m.space = %(space)s::text" if "space" in values else "true",
        allowed_conflict="(id)" if insist else "",
    )
    return bool(await fetch_column(conn, statement, values))
