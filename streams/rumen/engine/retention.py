"""How long Rumen keeps its bookkeeping. `docs/replay.md` states the same."""

from datetime import timedelta

from rumen.engine import retention_queries
from rumen.engine.plugin import Context, Duty, Pass
from rumen.logs import logger

log = logger()

_DAYS_KEPT = {
    "idle_jobs": 7,
    "abandoned_jobs": 1,
    "doctrine_jobs": 90,
    # As long as the topics that may still name the row.
    "outcomes_of_deleted_rows": 30,
    "rules_of_removed_documents": 0,
    "rules_of_removed_results": 0,
    "marks_of_removed_documents": 0,
    "unused_terms": 0,
    "dead_letters": 30,
    "ledger_days": 400,
    "superseded_replies": 90,
}
_ROWS_PER_COMMIT = 1000
_SECONDS_BETWEEN = 6 * 3600


async def _prune(ctx: Context) -> None:
    for what, days in _DAYS_KEPT.items():
        removed = _ROWS_PER_COMMIT
        while removed >= _ROWS_PER_COMMIT:
            async with ctx.store.transaction(durable=False) as conn:
                removed = await retention_queries.prune(conn, what, timedelta(days), _ROWS_PER_COMMIT)
            if removed:
                log.info("pruned", what=what, rows=removed)


PASS = Pass(duties=[Duty("retention", _SECONDS_BETWEEN, _prune)])
