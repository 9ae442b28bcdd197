"""The counters of `/metrics`. Each rises in the transaction of what it counts, so nothing is counted twice."""

import math
from collections.abc import Sequence
from uuid import UUID

from rumen.db.connection import Connection, fetch
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context

_SQL = load_sql("features/delivery/tallies")

DELAY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, math.inf)

Tallies = dict[str, dict[str, float]]
"""By name, then by label."""


async def note_commits(ctx: Context, commits: Sequence[tuple[UUID, int]]) -> None:
    """Takes each memory with the time of its commit, in ms."""
    if commits:
        ids, times = map(list, zip(*commits, strict=True))
        async with ctx.store.transaction(durable=False, live=True) as conn:
            await conn.execute(_SQL["note_commits"], {"ids": ids, "ms": times})


async def count_events(conn: Connection, ids: Sequence[UUID]) -> None:
    await conn.execute(_SQL["count_events"], {"ids": list(ids), "bounds": list(DELAY_BOUNDS)})


async def merge(ctx: Context) -> None:
    async with ctx.store.transaction(durable=False) as conn:
        await conn.execute(_SQL["merge"])


async def read(conn: Connection) -> Tallies:
    found: Tallies = {}
    for row in await fetch(conn, _SQL["read"]):
        found.setdefault(row["name"], {})[row["label"]] = row["amount"]
    return found
