"""Deletes the bookkeeping that has outlived its use. `docs/privacy.md` gives the periods."""

from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Duty, Pass
from rumen.logs import logger

log = logger()

_SQL = load_sql("engine/retention")
_ROWS_PER_COMMIT = 1000
_SECONDS_BETWEEN = 6 * 3600


async def _prune(ctx: Context) -> None:
    # The engine's go first, since a feature's rows may wait for an outcome to go.
    for what, statement in [*_SQL.items(), *(rule for each in ctx.passes for rule in each.retention.items())]:
        removed = _ROWS_PER_COMMIT
        while removed >= _ROWS_PER_COMMIT:
            async with ctx.store.transaction(durable=False) as conn:
                cursor = await conn.execute(statement, {"limit": _ROWS_PER_COMMIT})
                if cursor.description and (ids := [row["id"] for row in await cursor.fetchall() if row["expired"]]):
                    for each in ctx.passes:
                        if each.on_expired:
                            await each.on_expired(conn, ids)
            if removed := cursor.rowcount:
                log.info("pruned", what=what, rows=removed)


PASS = Pass(duties=[Duty("retention", _SECONDS_BETWEEN, _prune)])
