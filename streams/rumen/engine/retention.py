"""Deletes the bookkeeping that has outlived its use. `docs/privacy.md` gives the periods."""

import re
from functools import partial

from rumen.db.connection import fetch_column
from rumen.db.sql import load_sql
from rumen.engine import walks
from rumen.engine.plugin import Context, Duty, Pass
from rumen.logs import logger

log = logger()

_SQL = load_sql("engine/retention")
_ROWS_PER_COMMIT = 1000
_SECONDS_BETWEEN = 6 * 3600
# A run reads at most 80 MB of a table, and the next goes on from there.
_BLOCKS_PER_STRETCH, _STRETCHES = 500, 20
_BLOCKS = "SELECT pg_relation_size(%(table)s) / current_setting('block_size')::integer"


async def _prune(ctx: Context) -> None:
    # The engine's go first, since a feature's rows may wait for an outcome to go.
    for what, statement in [*_SQL.items(), *(rule for each in ctx.passes for rule in each.retention.items())]:
        if "%(first)s" in statement:
            await walks.resume(ctx, what, partial(_delete_in_stretch, ctx, what, statement), _STRETCHES)
        else:
            await _delete(ctx, what, statement)


async def _delete_in_stretch(ctx: Context, what: str, statement: str, first: int | None) -> tuple[int | None, bool]:
    end = (first or 0) + _BLOCKS_PER_STRETCH
    await _delete(ctx, what, statement, first=f"({first or 0},0)", end=f"({end},0)")
    async with ctx.store.transaction() as conn:
        [blocks] = await fetch_column(conn, _BLOCKS, {"table": re.findall(r"DELETE FROM (\S+)", statement)[0]})
    return end if end < blocks else None, False


async def _delete(ctx: Context, what: str, statement: str, **stretch: str) -> None:
    removed = _ROWS_PER_COMMIT
    while removed >= _ROWS_PER_COMMIT:
        async with ctx.store.transaction(durable=False) as conn:
            cursor = await conn.execute(statement, {"limit": _ROWS_PER_COMMIT, **stretch})
            if cursor.description and (ids := [row["id"] for row in await cursor.fetchall() if row["expired"]]):
                for each in ctx.passes:
                    if each.on_expired:
                        await each.on_expired(conn, ids)
        if removed := cursor.rowcount:
            log.info("pruned", what=what, rows=removed)


PASS = Pass(duties=[Duty("retention", _SECONDS_BETWEEN, _prune)])
