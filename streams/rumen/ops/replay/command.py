"""A replay: fills the gaps that the topics and the store show, then derives again if asked to."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from uuid import UUID, uuid4

from rumen.db import dead_letters, workers
from rumen.db.connection import Connection, connect
from rumen.db.migrate import require_schema
from rumen.db.outcomes import Row
from rumen.db.pool import open_store
from rumen.engine import redo_queries as redo
from rumen.engine import rule_versions
from rumen.engine.paid import tasks
from rumen.engine.plugin import Context, Feed, Show
from rumen.engine.redo_queries import ReplayScope
from rumen.engine.sweep import outstanding, present
from rumen.errors import BadInputError, NotRunningError
from rumen.models.embedders import open_embedder
from rumen.models.gateway import missing_key_reason
from rumen.models.providers import can_embed
from rumen.ops.replay.redo import Redo, Report
from rumen.ops.wait import until_rows_handled, until_tasks_settled
from rumen.registry import FEEDS, PASSES
from rumen.settings import Settings
from rumen.stream.kafka.history import open_outbox, read_history

_SIGNALS = ("memory_items", "memory_sessions")
FEEDS_OF_PASS = {
    "extract": _SIGNALS,
    "index": (*_SIGNALS, "episodes"),
    "relate": _SIGNALS,
    "synthesize": _SIGNALS,
    "questions": _SIGNALS,
    "links": ("memory_items",),
    "doctrine": ("memory_items",),
    "graph": ("episodes", "memory_items"),
    "promote": ("memory_inbox",),
    "reinforce": ("memory_recall_log",),
}
# Boosts decay by the hour, so working them out again would always change some.
USUAL_PASSES = tuple(name for name in FEEDS_OF_PASS if name != "reinforce")

_NO_WORKER = (
    "No worker is running. Run `rumen up --detach --workers 1`, then this again: "
    "a replay goes on from where it stopped."
)
# Long enough for a worker to be started again.
_WITHOUT_WORKERS_SECONDS = 15
_ANNOUNCE_SECONDS = 30
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class ReplayRequest:
    scope: ReplayScope
    only_pass: str | None = None
    redo: bool = False
    dry_run: bool = False


async def replay(settings: Settings, request: ReplayRequest, show: Show) -> Report:
    if request.only_pass and request.only_pass not in FEEDS_OF_PASS:
        raise BadInputError(f"--pass must be one of {', '.join(FEEDS_OF_PASS)}.")
    report = Report(request.dry_run)
    async with connect(settings) as conn:
        await require_schema(conn)
        in_force = await _rules_in_force(conn, settings, request, report) if request.redo else None
        async with open_store(settings) as store, open_outbox(settings) as notifier:
            # With no writer and no paid embedder, this process cannot spend.
            embedders = cache(lambda name: open_embedder(name, settings) if name == "local" else None)
            ctx = Context(settings, store, notifier, PASSES, None, embedders, uuid4())
            watch = partial(_watch, ctx, conn, show)
            within, gaps = await _survey(ctx, conn, request, report, show)
            if gaps and not request.dry_run:
                await notifier.notify(gaps, live=False)
                await watch(gaps)
            if in_force:
                passes = [request.only_pass] if request.only_pass else USUAL_PASSES
                await Redo(
                    replace(ctx, settings=in_force.settings), in_force, passes, within, report, show, watch
                ).run()
        if failed := await dead_letters.failures(conn):
            report.notes.append(f"{len(failed):,} have failed, which a replay leaves alone. See `rumen failed`.")
    return report


async def _rules_in_force(
    conn: Connection, own: Settings, request: ReplayRequest, report: Report
) -> rule_versions.InForce:
    for _ in range(round(_ANNOUNCE_SECONDS / _POLL_SECONDS)):
        if all(announced := await redo.workers_rules(conn)):
            break
        await asyncio.sleep(_POLL_SECONDS)
    known = [each for each in announced if each]
    if not known:
        if not request.dry_run:
            raise NotRunningError(_NO_WORKER)
        report.notes.append("No worker is running, so this goes by the command's own settings.")
        return rule_versions.InForce(own, [], missing_key_reason(own) is None, can_embed(own))
    in_force = rule_versions.in_force(own, PASSES, known)
    if in_force.conflicts:
        advice = f"{'; '.join(in_force.conflicts)}. Restart the workers with the new settings before the real run."
        if not request.dry_run:
            raise BadInputError(f"Nothing was changed: {advice}")
        report.notes.append(f"This is a preview: {advice}")
    return in_force


async def _survey(
    ctx: Context, conn: Connection, request: ReplayRequest, report: Report, show: Show
) -> tuple[set[UUID] | None, list[Row]]:
    """The rows that the request covers, or None for all; and those among them that have work outstanding."""
    scope = request.scope
    feeds = await _feeds(conn, request.only_pass)
    histories = await read_history(ctx.settings, feeds, scope, show)
    unfinished = await outstanding(conn, feeds)
    within: set[UUID] = set()
    gaps: list[Row] = []
    for feed in feeds:
        history = histories[feed.name]
        stored = await redo.subjects(conn, feed.table, feed.subject, scope)
        ours = [each for each in stored if each.in_project]
        covered = {each.id for each in ours if each.in_time or each.id in history.ids}
        within |= covered
        if history.cut_short or not covered <= history.ids:
            report.swept = True
            report.notes.append(
                f"The topic of {feed.name} does not reach back far enough, so the store was swept instead."
            )
        # An expired notice may have been an edit to a row of any age. A deleted row is never out of scope.
        left_out = {each.id for each in stored} - ({each.id for each in ours} if history.cut_short else covered)
        gaps += [row for row in unfinished if row.feed == feed.name and row.id not in left_out]
        report.notices += history.notices
    report.gaps = len(gaps)
    return None if scope == ReplayScope() else within, gaps


async def _feeds(conn: Connection, only_pass: str | None) -> Sequence[Feed]:
    return await present(
        conn, (feed for feed in FEEDS.values() if not only_pass or feed.name in FEEDS_OF_PASS[only_pass])
    )


async def _until_handled(conn: Connection, rows: Sequence[Row], show: Show) -> None:
    """These rows and the model's queue. Unlike `rumen wait`, it does not wait for gaps that nobody has sent."""
    await until_rows_handled(conn, rows, lambda left: show("Handling", len(rows) - left, len(rows)))
    keys = set(await tasks.unsettled(conn))
    await until_tasks_settled(conn, keys, lambda left: show("Waiting for the model", len(keys) - left, len(keys)))


async def _watch(ctx: Context, conn: Connection, show: Show, awaited: Awaitable[None] | Sequence[Row]) -> None:
    task = asyncio.ensure_future(awaited if isinstance(awaited, Awaitable) else _until_handled(conn, awaited, show))
    patience = 0
    try:
        while not (await asyncio.wait([task], timeout=1))[0]:
            async with ctx.store.transaction() as other:
                patience = _WITHOUT_WORKERS_SECONDS if await workers.running(other) else patience - 1
            if patience < 0:
                raise NotRunningError(_NO_WORKER)
        task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])
