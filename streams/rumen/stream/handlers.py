"""What the routing and working agents do with a batch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from uuid import UUID

from rumen.db import dead_letters, publication
from rumen.db.dead_letters import Letter
from rumen.db.outcomes import Row
from rumen.db.pool import PAST_A_LIMIT, TIME_OUTS
from rumen.engine import replay, replay_steps, sweep
from rumen.engine.paid import ledger
from rumen.engine.plugin import Context, Feed
from rumen.engine.replay_steps import FEED_STAGE, StepResult
from rumen.features.delivery import tallies
from rumen.logs import describe, logger
from rumen.registry import FEEDS
from rumen.source import items
from rumen.source.ids import spaces_of
from rumen.spaces import DEFAULT_SPACE
from rumen.stream.capture.mapped_table import identify
from rumen.stream.kafka.notices import Change, KeyedChange, Work
from rumen.stream.kafka.producer import ROWS_PER_RECORD, KafkaNotifier
from rumen.stream.retry import TRANSIENT
from rumen.stream.router import Router

log = logger()

_VISIBILITY_POLL_SECONDS = 0.02
_GATHER_SECONDS = 0.04
_WELL_FILLED = 8 * ROWS_PER_RECORD


async def route(
    ctx: Context, notifier: KafkaNotifier, feed: Feed, router: Router, notices: Sequence[Change | KeyedChange]
) -> None:
    await _until_visible(ctx, {notice.source.transaction for notice in notices if notice.source.transaction})
    changes = [each for each in notices if isinstance(each, Change)]
    if keyed := [each for each in notices if isinstance(each, KeyedChange)]:
        changes += await identify(ctx, keyed)
    lanes = await router.are_live(changes, partial(_contested_spaces, ctx, feed))
    for live in (True, False):
        chosen = [change for change, is_live in zip(changes, lanes, strict=True) if is_live == live]
        if rows := [Row(feed.name, row_id) for change in chosen if (row_id := change.subject(feed.subject))]:
            await notifier.notify(rows, live=live, since_ms=chosen[0].source.committed_ms)
    if feed.name == items.FEED:
        # After the notices, so that no insight waits for it.
        written = [change for change, live in zip(changes, lanes, strict=True) if live and change.op != "d"]
        commits = [(row_id, each.source.committed_ms) for each in written if (row_id := each.subject(feed.subject))]
        await tallies.note_commits(ctx, commits)
    bulk = [change for change, live in zip(changes, lanes, strict=True) if not live]
    await _hasten_forgets(ctx, feed, bulk)
    if 0 < len(bulk) < _WELL_FILLED:
        # The rest of a burst gathers meanwhile. Fuller records make fewer queries and fuller model calls.
        await asyncio.sleep(_GATHER_SECONDS)


async def _contested_spaces(ctx: Context, feed: Feed, changes: Sequence[Change]) -> list[str | None]:
    ids = [change.subject(feed.subject) for change in changes]
    async with ctx.store.transaction(live=True) as conn:
        known = await spaces_of(conn, set(filter(None, ids)))
        spaces = [known.get(row_id, DEFAULT_SPACE) if row_id else DEFAULT_SPACE for row_id in ids]
        shares = await ledger.shares(conn, set(spaces))
    return [space if shares[space].contested else None for space in spaces]


async def _hasten_forgets(ctx: Context, feed: Feed, bulk: Sequence[Change]) -> None:
    """A notice does not say what changed, so this takes one query. A backfill's inserts need none."""
    ids = {row_id for change in bulk if change.op in ("u", "d") and (row_id := change.subject(feed.subject))}
    if ids and feed.forgotten:
        async with ctx.store.transaction() as conn:
            await sweep.hasten_forgets(conn, feed, ids)


async def _until_visible(ctx: Context, transactions: set[int]) -> None:
    """Under synchronous replication a notice can outrun its commit, and the row would look unchanged."""
    while True:
        async with ctx.store.transaction(live=True) as conn:
            if await publication.all_visible(conn, transactions):
                return
        await asyncio.sleep(_VISIBILITY_POLL_SECONDS)


async def work(ctx: Context, notices: Sequence[Work], *, live: bool) -> None:
    by_feed: dict[str, dict[UUID, None]] = {}
    for notice in notices:
        if notice.step:
            await _replay(ctx, notice.step, notice.ids)
        else:
            by_feed.setdefault(notice.feed, {}).update(dict.fromkeys(notice.ids))
    for name, ids in by_feed.items():
        await handle_rows(ctx, name, list(ids), live=live)


async def _replay(ctx: Context, step_id: UUID, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        if not (step := await replay_steps.unfinished(conn, step_id)):
            return
    result = StepResult()
    if step.stage == FEED_STAGE:
        await handle_rows(ctx, step.name, ids, live=False)
    else:
        try:
            result = await replay.redo(ctx, step.name, ids)
        except Exception as error:
            if isinstance(error, TRANSIENT) and not isinstance(error, (PAST_A_LIMIT, *TIME_OUTS)):
                raise
            # The results stay as they were, so this is no dead letter. The command reports it.
            result = StepResult(error=describe(error))
            log.error("redo failed", redo=step.name, error=result.error)
    await replay.finish(ctx, step, result)


async def handle_rows(
    ctx: Context,
    feed: str,
    ids: Sequence[UUID],
    *,
    live: bool,
    handle: Callable[[Context, Sequence[UUID], bool], Awaitable[None]] | None = None,
) -> None:
    """Narrows a failure down to its row, which becomes a dead letter and holds up no other."""
    try:
        await (handle or FEEDS[feed].handle)(ctx, ids, live)
    except Exception as error:
        due_to_rows = isinstance(error, PAST_A_LIMIT) or (isinstance(error, TIME_OUTS) and len(ids) > 1)
        if isinstance(error, TRANSIENT) and not due_to_rows:
            raise
        if len(ids) > 1:
            await handle_rows(ctx, feed, ids[: len(ids) // 2], live=live, handle=handle)
            await handle_rows(ctx, feed, ids[len(ids) // 2 :], live=live, handle=handle)
        elif ids:
            async with ctx.store.transaction() as conn:
                await dead_letters.add(conn, Letter(ids[0], feed, "handle", describe(error)))
            log.error("dead letter", id=ids[0], error=describe(error))
    else:
        async with ctx.store.transaction(live=live) as conn:
            await dead_letters.remove(conn, feed, ids)
