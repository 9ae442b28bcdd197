"""Keeps each memory's `recall_boost` in step with its recalls and citations, and lets it decay."""

from collections.abc import Collection, Sequence
from uuid import UUID

from more_itertools import chunked

from rumen.db import migrate, outcomes, queue, workers
from rumen.db.outcomes import Outcome, Result
from rumen.db.pool import lock_rows
from rumen.db.sql import load_sql
from rumen.engine import walks
from rumen.engine.plugin import Ability, Context, Deferred, Duty, Feed, Pass, Walk
from rumen.features.reinforce import queries, redo
from rumen.features.reinforce.queries import FEED, QUEUED, Telemetry
from rumen.features.reinforce.rules import Use, boost_for
from rumen.logs import logger

log = logger("reinforce")

_STAGE = "reinforce"
# During a burst a memory's row is written at most this often.
_REST_SECONDS = 2
_DECAY_SECONDS = 86_400
_BATCH = 64
_NO_COLUMN = "this store has no recall_boost, which Mnestra's migration 032 adds"


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    """Takes the ids of memories. It recounts, so a notice that comes late or twice changes nothing."""
    settings = ctx.settings
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        allowed = "reinforce" in await workers.allowed_writes(conn)
        writing = allowed and not settings.reinforce_dry_run
        rows = await queries.read(
            conn, ids, window_days=settings.reinforce_window_days, rest_seconds=_REST_SECONDS, writing=writing
        )
        unboostable = dict.fromkeys(ids, "no memory has this id")
        for row in rows:
            if row.stored is None:
                unboostable[row.id] = _NO_COLUMN
            else:
                del unboostable[row.id]
        stale = [row for row in rows if row.stale and row.id not in unboostable]
        wanted = {
            row.id: boost_for(Use(row.recall_count, row.recent, row.recent_cited, row.idle_days), settings)
            for row in stale
        }
        changing = [row for row in stale if writing and wanted[row.id] != row.stored]
        ready = [row for row in changing if live or row.only_cited or not row.just_written]
        written = await queries.write(conn, {row.id: wanted[row.id] for row in ready})
        waiting = {row.id for row in changing} - written
        handled = [row for row in stale if row.id not in waiting]

        boosted = {row.id for row in handled if wanted[row.id] > 1}
        await queue.put(conn, QUEUED, waiting, "its row is locked, or has just been written", _REST_SECONDS)
        await queue.put(conn, QUEUED, boosted, "its boost decays once a day", _DECAY_SECONDS)
        await queue.drop(conn, QUEUED, {*unboostable, *wanted} - waiting - boosted)
        await queries.forget(conn, unboostable)
        await queries.record(conn, handled, wanted, written, allowed=allowed)
        await outcomes.record(
            conn,
            [_outcome(row, wanted[row.id], allowed=allowed, writing=writing) for row in handled]
            + [Outcome(each, _STAGE, FEED, "", "skipped", reason) for each, reason in unboostable.items()],
        )
    if handled:
        log.info("reinforced", memories=len(handled), written=len(written))


def _outcome(row: Telemetry, boost: float, *, allowed: bool, writing: bool) -> Outcome:
    facts = f"{boost:.3f} ({row.recent} recent recalls, {row.recent_cited} cited)"
    result: Result
    if writing or boost == row.stored:
        result, reason = "done", f"recall_boost is {facts}"
    elif allowed:
        result, reason = "skipped", f"dry run: would set recall_boost to {facts}"
    else:
        result, reason = "parked", f"would set recall_boost to {facts}; add `reinforce` to RUMEN_WRITES to allow it"
    return Outcome(row.id, _STAGE, FEED, f"{result} {facts}", result, reason)


async def _handle_all(ctx: Context, ids: Sequence[UUID]) -> None:
    for batch in chunked(ids, _BATCH):
        await handle(ctx, batch, live=False)


async def _handle_changed(ctx: Context, among: Collection[UUID]) -> bool:
    async with ctx.store.transaction() as conn:
        writing = "reinforce" in await workers.allowed_writes(conn) and not ctx.settings.reinforce_dry_run
        ids = await queries.changed_unannounced(conn, among, writing=writing)
    await _handle_all(ctx, ids)
    return bool(ids)


async def _handle_unannounced(ctx: Context) -> None:
    """Counters and boosts can change with nothing in the log, as on an import, and a dry run can end."""
    async with ctx.store.transaction() as conn:
        if await migrate.is_mapped(conn):
            return
    await walks.advance(Walk("unannounced boosts", queries.ITEMS, _handle_changed), ctx)


_NEEDS = {"memory_recall_log": "027", "memory_items.recall_boost": "032"}
_PURGE = load_sql("features/reinforce/queries")["purge"]
PASS = Pass(
    feeds=[Feed(FEED, handle, queries.unfinished, subject="memory_id", listings=[queries.ITEMS, queries.LOG])],
    deferred=[Deferred(QUEUED, _handle_all)],
    duties=[Duty("unannounced boosts", 15, _handle_unannounced)],
    abilities=[Ability("reinforce", _NEEDS, "set recall_boost from how memories are recalled", purge=_PURGE)],
    redos=[redo.REDO],
)
