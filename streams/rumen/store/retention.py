"""Deletes bookkeeping that has outlived its use."""

from datetime import timedelta

from rumen.store.database import Connection, queries

_SQL = queries("retention")


async def prune(conn: Connection, what: str, age: timedelta, limit: int) -> int:
    """`what` names a statement in `sql/retention.sql`. Returns how many rows went."""
    return (await conn.execute(_SQL[what], {"age": age, "limit": limit})).rowcount
