"""The keys of a mapped table's rows, and the ids that Rumen knows them by. A row is a memory once it has one."""

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any
from uuid import UUID

from more_itertools import chunked
from psycopg.rows import DictRow
from psycopg.types.json import Jsonb

from rumen.db import migrate, queue
from rumen.db.connection import Connection, fetch, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("source/keys")

Key = dict[str, Any]
"""Each key column of the owner's row, with its value."""

# The kind of queued work that looks at a row when its `live` changes with the clock.
EXPIRY = "expiry"
PRUNE = _SQL["prune"]
LISTING = _SQL["list"]
# The sweep's cursor in the mapped table.
WALK = "mapped keys"
# Each row is read by itself, so a statement over a large table would run out of time.
ROWS_AT_ONCE = 5_000


async def note(conn: Connection, keys: Sequence[Key]) -> list[UUID]:
    """Gives these rows ids, if they exist and have none. Returns the ids of earlier rows whose keys they have taken."""
    values = {"keys": Jsonb(keys)}
    displaced = await fetch_column(conn, _SQL["note"], values)
    await conn.execute(_SQL["add"], values)
    return displaced


async def note_deleted(conn: Connection, keys: Sequence[Key], committed_ms: Sequence[int]) -> None:
    """A row that was left out with its space has gone, so the next to take its key is new, whatever its text."""
    await conn.execute(_SQL["note_deleted"], {"keys": Jsonb(keys), "committed_ms": list(committed_ms)})


async def note_all(conn: Connection) -> None:
    after = await note_page(conn, None)
    while after:
        after = await note_page(conn, after)


async def note_page(conn: Connection, after: Key | None) -> Key | None:
    """Finds the rows that no notice has named. Returns the page's last key, unless the table ends there."""
    if not await migrate.is_mapped(conn):
        return None
    page = await fetch(conn, _SQL["page"], {"after": after and Jsonb(after), "limit": ROWS_AT_ONCE})
    if new := [row["key"] for row in page if row["is_new"]]:
        await note(conn, new)
    return page[-1]["key"] if len(page) == ROWS_AT_ONCE else None


async def rewind(conn: Connection) -> None:
    """The key that the sweep stopped at may no longer fit the table."""
    await conn.execute(_SQL["rewind"], {"name": WALK})


async def pages(conn: Connection, statement: str, **values: object) -> AsyncIterator[list[DictRow]]:
    """Goes through the table with a statement that gives the `limit` keys that follow `after`."""
    after = None
    while page := await fetch(conn, statement, values | {"after": after, "limit": ROWS_AT_ONCE}):
        yield page
        after = Jsonb(page[-1]["key"])


async def left_out(conn: Connection) -> list[Key]:
    """The rows of forgotten spaces."""
    if not await fetch(conn, _SQL["any_left_out"]):
        return []
    return [row["key"] async for page in pages(conn, _SQL["left_out_page"]) for row in page if row["is_left_out"]]


async def leave_out(conn: Connection, keys: Sequence[Key]) -> None:
    """As the mapping reads them now."""
    for some in chunked(keys, ROWS_AT_ONCE):
        await conn.execute(_SQL["leave_out"], {"keys": Jsonb(some)})


async def ids_of(conn: Connection, keys: Sequence[Key]) -> list[UUID | None]:
    return await fetch_column(conn, _SQL["ids"], {"keys": Jsonb(keys)})


async def of(conn: Connection, ids: Collection[UUID]) -> dict[UUID, Key]:
    """Of those that are rows of a mapped table, or lessons from conversations."""
    return {row["id"]: row["key"] for row in await fetch(conn, _SQL["of"], {"ids": list(ids)})}


async def id_pages(conn: Connection) -> list[list[UUID]]:
    """Every memory of a mapped store."""
    return list(chunked(await fetch_column(conn, _SQL["all_ids"]), ROWS_AT_ONCE))


async def await_expiry(conn: Connection, ids: Collection[UUID]) -> None:
    """Queues those that will expire, or come to life, within a day. The sweep looks at the others again."""
    for row in await fetch(conn, _SQL["turning"], {"ids": list(ids), "kind": EXPIRY}):
        await queue.put(conn, EXPIRY, row["ids"], "it is read again when its `live` changes", row["turns_at"])
