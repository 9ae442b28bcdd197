"""Deletes bookkeeping that has outlived its use."""

from datetime import timedelta
from uuid import uuid5

from rumen.db.connection import Connection
from rumen.db.sql import load_sql

_SQL = load_sql("engine/retention_queries")


async def prune(conn: Connection, what: str, age: timedelta, limit: int) -> int:
    """`what` names a statement in `retention_queries.sql`. Returns how many rows went."""
    cursor = await conn.execute(_SQL[what], {"age": age, "limit": limit})
    if what == "outcomes_of_deleted_rows" and (ids := [row["id"] for row in await cursor.fetchall()]):
        await conn.execute(
            _SQL["traces_of_deleted_rows"], {"ids": ids, "insights": [uuid5(each, "insight") for each in ids]}
        )
    return cursor.rowcount
