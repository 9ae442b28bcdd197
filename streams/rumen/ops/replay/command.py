"""A replay: reads the topics for the rows in scope, has the workers handle them again, and reports."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID, uuid4

from rumen.db import dead_letters, workers
from rumen.db.connection import Connection, connect
from rumen.db.migrate import require_schema
from rumen.db.pool import Store, open_store
from rumen.engine import redo_queries, rule_versions
from rumen.engine.paid import tasks
from rumen.engine.plugin import Context, Feed, Show
from rumen.engine.redo_queries import ReplayScope
from rumen.engine.sweep import outstanding, present
from rumen.errors import BadInputError, NotRunningError
from rumen.insights import shapes
from rumen.models.embedders import open_embedder
from rumen.models.gateway import missing_key_reason
from rumen.models.providers import can_embed
from rumen.ops.replay.redo import Replay, Report
from rumen.ops.wait import until_tasks_settled
from rumen.registry import FEEDS, PASSES, REDOS
from rumen.settings import Settings
from rumen.source.keys import note_all
from rumen.stream.kafka.history import open_outbox, read_history

_NO_WORKER = "No worker is running. Run `rumen up --detach --workers 1`, then this again."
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
    if request.only_pass and request.only_pass not in REDOS:
        raise BadInputError(f"--pass must be one of {', '.join(REDOS)}.")
    only = REDOS.get(request.only_pass or "")
    redos = [only] if only else [each for each in REDOS.values() if each.by_default]
    report = Report(request.dry_run)
    async with connect(settings) as conn:
        await require_schema(conn)
        rules = rule_versions.InForce(settings, [], writes=False, has_openai_key=False)
        if request.redo:
            rules = await _rules_in_force(conn, settings, request, report)
        elif not request.dry_run and not await workers.running(conn):
            raise NotRunningError(_NO_WORKER)
        async with open_store(settings) as store, open_outbox(settings) as notifier:
            if request.redo:
                await _while_workers_run(store, _until_templates_known(conn))
            feeds = await present(conn, (feed for feed in FEEDS.values() if not only or feed.name in only.feeds))
            if not request.dry_run:
                await note_all(conn)
            rows = await _survey(settings, conn, feeds, request.scope, report, show)
            # With no writer and no paid embedder, this process cannot spend.
            embedders = cache(lambda name: open_embedder(name, settings) if name.startswith("local") else None)
            ctx = Context(rules.settings, store.deriving(), notifier, PASSES, None, embedders, uuid4())
            work = Replay(ctx, rules, redos if request.redo else [], rows, request.scope == ReplayScope(), report, show)
            if request.dry_run:
                await work.run()
            else:
                await _while_workers_run(store, work.run())
                await _while_workers_run(store, _until_written(conn, report, show))
        if failed := await dead_letters.failures(conn):
            report.notes.append(f"{len(failed):,} have failed, which a replay leaves alone. See `rumen failed`.")
    return report


async def _rules_in_force(
    conn: Connection, own: Settings, request: ReplayRequest, report: Report
) -> rule_versions.InForce:
    for _ in range(round(_ANNOUNCE_SECONDS / _POLL_SECONDS)):
        if all(announced := await redo_queries.workers_rules(conn)):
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
    settings: Settings, conn: Connection, feeds: Sequence[Feed], scope: ReplayScope, report: Report, show: Show
) -> dict[str, list[UUID]]:
    """Each feed's rows to replay: those that its topic names, and the store's where the topic falls short."""
    histories = await read_history(settings, conn, feeds, scope, show)
    unfinished = await outstanding(conn, feeds)
    dead = {(letter.feed, letter.id) for letter in await dead_letters.read(conn)}
    rows = {}
    for feed in feeds:
        history = histories[feed.name]
        stored = await redo_queries.subjects(conn, feed.table, feed.subject, scope)
        ours = {each.id for each in stored if each.in_project}
        unannounced = {each.id for each in stored if each.in_project and each.in_time} - history.ids
        covered = (ours & history.ids) | unannounced
        if history.cut_short or unannounced:
            report.swept = True
            report.notes.append(
                f"The topic of {feed.name} does not reach back far enough, so the rows were taken from the store."
            )
        # An expired notice may have been an edit to a row of any age. A deleted row is never out of scope.
        left_out = {each.id for each in stored} - (ours if history.cut_short else covered)
        gaps = [row.id for row in unfinished if row.feed == feed.name and row.id not in left_out]
        rows[feed.name] = [key for key in dict.fromkeys([*gaps, *sorted(covered)]) if (feed.name, key) not in dead]
        report.notices += history.notices
        report.gaps += len(gaps)
    return rows


async def _until_templates_known(conn: Connection) -> None:
    """Just after an upgrade the workers are still counting them."""
    while await shapes.any_unshaped(conn):
        await asyncio.sleep(_POLL_SECONDS)


async def _until_written(conn: Connection, report: Report, show: Show) -> None:
    if report.gaps or report.differences or report.calls:
        keys = set(await tasks.unsettled(conn))
        await until_tasks_settled(conn, keys, lambda left: show("Waiting for the model", len(keys) - left, len(keys)))


async def _while_workers_run(store: Store, awaited: Awaitable[None]) -> None:
    task = asyncio.ensure_future(awaited)
    seconds_left = _WITHOUT_WORKERS_SECONDS
    try:
        while not (await asyncio.wait([task], timeout=1))[0]:
            async with store.transaction() as conn:
                seconds_left = _WITHOUT_WORKERS_SECONDS if await workers.running(conn) else seconds_left - 1
            if seconds_left < 0:
                raise NotRunningError(_NO_WORKER)
        task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])
