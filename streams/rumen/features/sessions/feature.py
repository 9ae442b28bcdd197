"""An ended session is a signal once it has gone quiet. It is never a match for another signal."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.db import outcomes, queue
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome, Row
from rumen.db.pool import lock_rows
from rumen.engine.embed import index
from rumen.engine.plugin import Ability, Context, Deferred, Duty, Feed, Pass
from rumen.insights.relate import relate
from rumen.insights.withdraw import withdraw
from rumen.logs import logger
from rumen.search import documents
from rumen.search.entries import copy_key, entry_for
from rumen.search.types import Document, Entry
from rumen.source import sessions
from rumen.source.items import GONE
from rumen.source.sessions import FEED, Session
from rumen.spaces import DEFAULT_SPACE
from rumen.text import reasons
from rumen.text.redaction import is_blank_after_redaction, redact, safe_name
from rumen.text.transcripts import substance

log = logger("extract")

_CLOSED = {
    "excluded": reasons.EXCLUDED,
    "hidden": "private: the memory that holds its summary is forgotten, tagged or in an excluded project",
    "running": "it has not ended",
    "early": reasons.EARLY,
    "short": "it has fewer than three messages",
    "blank": "it has no summary",
}
_MOST_LIVE = 16
# The handlers of memories make that duty due, and the sweep finds what they cannot see.
_SECONDS_BETWEEN = 86_400


def judge(session: Session) -> Entry | str:
    """The entry to index, or the reason to skip the session."""
    if session.state != "open":
        return _CLOSED[session.state]
    if session.summary is None:
        return reasons.TOO_LARGE
    summary = redact(session.summary)
    if is_blank_after_redaction(summary):
        return "private: nothing is left after redaction" if session.summary.strip() else "noise: blank"
    if not (text := substance(summary)):
        return "noise: no message says anything"
    project = safe_name(session.project)
    document = Document(
        session.id,
        sessions.KIND,
        session.hash,
        project,
        session.ended_at,
        text,
        session=session.session_id,
        space=DEFAULT_SPACE,
    )
    # Keyed by the whole summary, as the memory that copies it is.
    return replace(entry_for(document), copy_key=copy_key(summary))


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    """Takes each session on from the last stage that has an outcome for its present version."""
    await _extract(ctx, ids)
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        known = await outcomes.read(conn, ids)
        await sessions.finish(conn, {o.id: o.hash for o in known if o.stage == "stamp" and o.outcome != "done"})
        reached = {(each.id, each.stage, each.hash) for each in known}
        kept = await documents.hashes(conn, ids)
        unrelated = [each for each, version in kept.items() if (each, "relate", version) not in reached]
        if unindexed := [each for each in unrelated if (each, "index", kept[each]) not in reached]:
            await sessions.reuse_stored_vectors(conn, unindexed)
    if unindexed:
        await index(ctx, unindexed, FEED, live=live)
    if unrelated:
        await relate(ctx, unrelated, live=live)


async def _extract(ctx: Context, ids: Sequence[UUID]) -> None:
    """A changed session loses what was derived from it at once, and is read again when it has gone quiet."""
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        last = {each.id: each for each in await outcomes.read(conn, ids) if each.stage == "extract"}
        rows = {row.id: row for row in await sessions.read(conn, ids, ctx.settings.session_quiet_seconds)}
        due = {each: rows.get(each) for each in ids if _is_due(rows.get(each), last.get(each))}
        await _wait_for_quiet(conn, rows, [each for key, each in last.items() if key not in due])
        if not due:
            return
        ready = [row for row in due.values() if row and (row.quiet or row.state != "open")]
        verdicts = await asyncio.to_thread(lambda: {row.id: judge(row) for row in ready})

        change = await documents.replace(conn, due, [each for each in verdicts.values() if isinstance(each, Entry)])
        again = await withdraw(ctx, conn, change.removed, [DEFAULT_SPACE])
        await outcomes.clear(conn, due)
        recorded = [_outcome(ctx, each, row, verdicts) for each, row in due.items()]
        await outcomes.record(conn, recorded)
        await _wait_for_quiet(conn, rows, recorded)
        nothing_to_relate = (row for row in ready if row.state == "open" and isinstance(verdicts[row.id], str))
        await sessions.finish(conn, {row.id: row.hash for row in nothing_to_relate})
        await documents.count_terms(conn, change)
    await ctx.notifier.notify(again, live=False)
    log.info("extracted sessions", read=len(ready), waiting=len(due) - len(ready), withdrawn=len(change.removed))


async def _wait_for_quiet(conn: Connection, rows: Mapping[UUID, Session], extracted: Sequence[Outcome]) -> None:
    for each in extracted:
        if each.outcome == "parked":
            await queue.park(conn, "extract", [each.id], each.reason, rows[each.id].quiet_at)


def _is_due(session: Session | None, last: Outcome | None) -> bool:
    if last is None or last.hash != (session.hash if session else GONE):
        return True
    if session is None or last.outcome == "skipped":
        return False
    return session.state == "hidden" or (last.outcome == "parked" and session.quiet)


def _outcome(ctx: Context, row_id: UUID, session: Session | None, verdicts: Mapping[UUID, Entry | str]) -> Outcome:
    if session is None:
        return Outcome(row_id, "extract", FEED, GONE, "skipped", "deleted")
    verdict = verdicts.get(row_id)
    if verdict is None:
        reason = f"waiting until the session has not changed for {ctx.settings.session_quiet_seconds:g} s"
        return Outcome(row_id, "extract", FEED, session.hash, "parked", reason)
    if isinstance(verdict, str):
        return Outcome(row_id, "extract", FEED, session.hash, "skipped", verdict)
    return Outcome(row_id, "extract", FEED, session.hash, "done", f"kept in project {verdict.document.project}")


async def _resume(ctx: Context, ids: Sequence[UUID]) -> None:
    await handle(ctx, ids, live=len(ids) <= _MOST_LIVE)


async def _wake_exposed(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        ids = await sessions.exposed(conn)
    await ctx.notifier.notify([Row(FEED, each) for each in ids], live=True)


PASS = Pass(
    feeds=[Feed(FEED, handle, sessions.unfinished, listings=sessions.LISTINGS, forgotten=sessions.forgotten)],
    deferred=[Deferred("extract", _resume), Deferred("stamp", _resume, needs="stamp")],
    duties=[Duty(sessions.FIND_EXPOSED, _SECONDS_BETWEEN, _wake_exposed)],
    abilities=[
        Ability("sessions", {"memory_sessions": "001"}),
        Ability("stamp", {"memory_sessions.rumen_processed_at": "018"}, "mark sessions as read"),
    ],
)
