"""Decides which memories are signals, redacts them and puts their text in the index."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.db import outcomes, workers
from rumen.db.outcomes import Outcome, Row
from rumen.db.pool import lock_derived, lock_rows
from rumen.engine import sweep
from rumen.engine.plugin import Context
from rumen.insights import patterns, publish, routine
from rumen.insights.withdraw import withdraw
from rumen.logs import logger
from rumen.search import documents
from rumen.search.entries import entry_for
from rumen.search.types import Document, Entry
from rumen.source import items, sessions
from rumen.source.items import Item
from rumen.text import reasons
from rumen.text.ids import short_id
from rumen.text.noise import noise_reason
from rumen.text.redaction import is_blank_after_redaction, redact, safe_name

log = logger("extract")

_CLOSED = {
    "forgotten": "forgotten",
    "superseded": "superseded by a newer memory",
    "inactive": "not active",
    "expired": "expired: its `live` is not true",
    "unreadable": "cannot be read",
    "tagged": "private: it has a privacy tag",
    "excluded": reasons.EXCLUDED,
    "early": reasons.EARLY,
}
_OWN_OUTPUT = ("insight", "rumen_insight")
# Source types that search finds, under these kinds, but that are never signals.
_DERIVED_KINDS = {"doctrine": "doctrine", "consolidation_summary": "summary"}
# Past this much text in a batch, reading it on the event loop would hold up live work.
_THREAD_CHARACTERS = 10_000


def judge(item: Item) -> Entry | str:
    """The entry to index, or the reason to skip the memory."""
    if item.state != "open":
        return ": ".join(filter(None, (_CLOSED[item.state], item.problem)))
    if item.from_rumen or item.source_type in _OWN_OUTPUT:
        return "Rumen's own output"
    if item.source_type == "pre_compact_snapshot":
        return "noise: a rolling snapshot of a session"
    if item.content is None:
        return reasons.TOO_LARGE
    text = redact(item.content)
    if is_blank_after_redaction(text):
        return "private: nothing is left after redaction" if text != item.content else "noise: blank, or no words"
    return noise_reason(text) or entry_for(
        Document(
            id=item.id,
            kind=_DERIVED_KINDS.get(item.source_type, "memory"),
            hash=item.hash,
            project=safe_name(item.project),
            created_at=item.created_at,
            text=text,
            category=item.category and safe_name(item.category),
            source_type=item.source_type,
            session=item.session,
            space=item.space,
        )
    )


async def extract(ctx: Context, ids: Sequence[UUID], *, live: bool) -> set[UUID]:
    """Replaces whatever came from earlier versions of these memories. Returns those that go no further."""
    async with ctx.store.transaction(live=live) as conn:
        # Reading under the lock means that an older version can never be written over a newer one.
        await lock_rows(conn, ids)
        last = [each for each in await outcomes.read(conn, ids) if each.stage == "extract"]
        handled = {each.id: each.hash for each in last}
        rows = await items.read(conn, ids)
        spaces = {each.id: each.space for each in last} | {item.id: item.space for item in rows}
        hashes = dict.fromkeys(ids, items.GONE) | {item.id: item.hash for item in rows}
        changed = {row_id: version for row_id, version in hashes.items() if handled.get(row_id) != version}
        verdicts = await _judge_all([item for item in rows if item.id in changed])

        entries = [verdict for verdict in verdicts.values() if isinstance(verdict, Entry)]
        if live and (local := ctx.embedders("local")):
            # Embedding takes longer than the rest of this transaction, and needs nothing from it.
            local.expect([each.document.text for each in entries])
        learned = await routine.learn(conn, [each.document for each in entries if each.document.kind == "memory"])
        change = await documents.replace(conn, changed, [_shaped(each, learned) for each in entries])
        await documents.await_vectors(conn, [each.document.id for each in entries if each.document.kind != "memory"])
        again = await withdraw(ctx, conn, list({*change.removed, *learned.misjudged}), change.spaces)
        if learned.misjudged:
            again += await outcomes.clear(conn, learned.misjudged, "relate")
        if any(item.state not in ("open", "early") for item in rows if item.id in changed):
            # It may be a session's summary, even if it was never indexed, and then the session holds the same words.
            await workers.make_due(conn, sessions.FIND_EXPOSED)
        if stale := [row_id for row_id in changed if row_id in handled]:
            await outcomes.clear(conn, stale)
        results = [
            replace(
                _outcome(row_id, version, verdicts.get(row_id, "deleted"), change.originals), space=spaces.get(row_id)
            )
            for row_id, version in changed.items()
        ]
        # A copy whose original went in the meantime has no outcome yet, and comes round again.
        undecided = change.copies - change.originals.keys()
        await outcomes.record(conn, [result for result in results if result.id not in undecided])
        await documents.count_terms(conn, change)

    again += [Row(items.FEED, row_id) for row_id in undecided]
    try:
        await ctx.notifier.notify(again, live=False)
    except Exception:
        # A second try finds nothing changed, and would not send these.
        async with ctx.store.transaction() as conn:
            await workers.make_due(conn, sweep.NAME)
        raise
    if learned.shortened:
        await _quote_again(ctx, learned.shortened, change.spaces, live=live)
    skipped = {result.id for result in results if result.outcome == "skipped"} | undecided
    log.info("extracted", kept=len(results) - len(skipped), skipped=len(skipped), withdrawn=len(change.removed))
    return skipped


async def _quote_again(ctx: Context, members: Sequence[UUID], spaces: Collection[str], *, live: bool) -> None:
    """In a transaction of its own: it reads the new counts, and nothing may be locked after those."""
    async with ctx.store.transaction(live=live) as conn:
        if homes := await patterns.containing(conn, members):
            await lock_derived(conn, spaces)
            await publish.quote_again(ctx, conn, set(homes.values()))


def _shaped(entry: Entry, learned: routine.Learned) -> Entry:
    key = entry.document.id
    return replace(entry, shapes=learned.shapes.get(key, frozenset()), routine=key in learned.routine)


async def _judge_all(rows: Sequence[Item]) -> dict[UUID, Entry | str]:
    def run() -> dict[UUID, Entry | str]:
        return {item.id: judge(item) for item in rows}

    if sum(len(item.content or "") for item in rows) > _THREAD_CHARACTERS:
        return await asyncio.to_thread(run)
    return run()


def _outcome(row_id: UUID, version: str, verdict: Entry | str, originals: Mapping[UUID, UUID]) -> Outcome:
    if original := originals.get(row_id):
        verdict = f"noise: a copy of {short_id(original)}"
    if isinstance(verdict, str):
        return Outcome(row_id, "extract", items.FEED, version, "skipped", verdict, original)
    kept = verdict.document
    if kept.kind != "memory":
        return Outcome(row_id, "extract", items.FEED, version, "skipped", "Rumen's own output")
    reason = f"kept in project {kept.project}" + (f", category {kept.category}" if kept.category else "")
    return Outcome(row_id, "extract", items.FEED, version, "done", reason)
