"""Finds the memories that a signal belongs with, and groups them into patterns."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from more_itertools import constrained_batches

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.engine import redo_queries
from rumen.engine.plugin import Context
from rumen.insights import patterns
from rumen.insights.grouping import Decided, decide
from rumen.insights.publish import surface
from rumen.insights.rules.groups import Groups, first_id
from rumen.insights.rules.judging import FOUNDERS, VERSION
from rumen.insights.rules.thresholds import Thresholds, might_stand_out, thresholds_for
from rumen.insights.withdraw import dissolve
from rumen.logs import logger
from rumen.search import documents, vectors
from rumen.search.calibration import AS_TUNED
from rumen.search.neighbours import Neighbour, overtook
from rumen.search.related import Finding, earlier, later
from rumen.settings import EmbedderName, Settings
from rumen.source import sessions

log = logger("relate")

_OVERTAKEN = "what it belongs with has just been changed or withdrawn"
_PLACED_AT_ONCE = 16


async def relate(ctx: Context, ids: Sequence[UUID], *, live: bool) -> None:
    async with ctx.store.transaction(live=live) as conn:
        embedder = await vectors.embedder_in_use(conn) or "none"
        thresholds = thresholds_for(embedder, ctx.settings.relate_lead)
        findings, ahead = await _search(conn, embedder, ids, thresholds)
        around = [found.with_more(ahead.get(found.signal.id, ())) for found in findings]
        involved = {key for found in around for key in (found.signal.id, *found.neighbours, *found.summaries)}
        groups = Groups.of(await patterns.memberships(conn, involved, FOUNDERS))
        decided = await decide(conn, embedder, thresholds, around, groups, None if live else ctx.store.give_way)

    insights, queued = 0, False
    # Bulk commits queue in the worker, so that a live one finds at most one of them ahead of it at the lock.
    transaction = ctx.store.transaction if live else ctx.store.transaction_in_turn
    for some, their_decisions in _in_parts(findings, decided, ids):
        async with transaction(live=live) as conn:
            await lock_derived(conn, {found.signal.space for found in some})
            changed = await _commit(ctx, conn, embedder, some, their_decisions)
            await redo_queries.judged(conn, [found.signal.id for found in some], *rules_for(ctx.settings, embedder))
            queued |= await surface(ctx, conn, changed, live=live) if changed else False
        insights += len(changed)
    if queued:
        await ctx.notifier.wake_gate()
    log.info("related", signals=len(findings), insights=insights)


def _in_parts(
    findings: Sequence[Finding], decided: Sequence[Decided], batch: Sequence[UUID]
) -> list[tuple[Sequence[Finding], Sequence[Decided]]]:
    """One for each commit, so that a live memory does not wait for the lock behind a whole batch of insights."""
    if sum(bool(each.strengths) for each in decided) <= _PLACED_AT_ONCE:
        return [(findings, decided)]
    # Those that overtook the batch go first. After a crash, only its unfinished rows would lead back to them.
    pairs = sorted(zip(findings, decided, strict=True), key=lambda pair: pair[0].signal.id in batch)
    parts = constrained_batches(pairs, _PLACED_AT_ONCE, get_len=lambda pair: bool(pair[1].strengths))
    return [([found for found, _ in part], [each for _, each in part]) for part in parts]


def rules_for(settings: Settings, embedder: EmbedderName) -> tuple[str, str]:
    """Names the rules that insights and links are made by, so that a redo can tell what is out of date."""
    return (
        f"{VERSION} {embedder} {thresholds_for(embedder, settings.relate_lead)}",
        f"{VERSION} {embedder} {settings.link_threshold} {settings.links_per_memory}"
        + " scaled" * (embedder not in AS_TUNED),
    )


async def _search(
    conn: Connection, embedder: EmbedderName, ids: Sequence[UUID], thresholds: Thresholds
) -> tuple[list[Finding], dict[UUID, list[Neighbour]]]:
    """Each signal's earlier neighbours, and the later ones that were indexed ahead of it."""
    findings = await earlier(conn, embedder, ids)
    ahead = await later(conn, embedder, findings)
    # A close one was related without seeing these, so it is related again.
    close = {
        each.id for found in ahead.values() for each in found if might_stand_out(each.cosine, each.keyword, thresholds)
    }
    if close and (overtakers := await overtook(conn, close, ids)):
        findings += await earlier(conn, embedder, overtakers)
    return findings, ahead


async def _commit(
    ctx: Context, conn: Connection, embedder: EmbedderName, findings: Sequence[Finding], decided: Sequence[Decided]
) -> set[UUID]:
    """Leaves out whatever has changed since the search. Returns the patterns that gained members."""
    involved = {key for each in decided for key in (each.outcome.id, *each.hashes)}
    involved.update(key for found in findings for key in found.neighbours)
    now = await documents.versions(conn, involved)

    def is_current(key: UUID, version: str) -> bool:
        return now.get(key) == (version, False)

    decided = [
        _among(each, {key for key, version in each.hashes.items() if is_current(key, version)})
        for each in decided
        if now.get(each.outcome.id, ("",))[0] == each.outcome.hash
    ]
    changed = await _place(ctx, conn, [each for each in decided if each.strengths])
    results = {each.outcome.id: each.outcome for each in decided}
    await outcomes.record(conn, list(results.values()))
    await sessions.finish(conn, {key: each.hash for key, each in results.items() if each.feed == sessions.FEED})
    of_memories = {
        found.signal.id: [hit for hit in found.citable if is_current(hit.id, found.neighbours[hit.id].hash)]
        for found in findings
        if found.signal.kind != sessions.KIND and is_current(found.signal.id, found.signal.hash)
    }
    for each in ctx.passes:
        if each.on_related:
            await each.on_related(ctx, conn, embedder, of_memories)
    return changed


def _among(decided: Decided, current: set[UUID]) -> Decided:
    strengths = {key: strength for key, strength in decided.strengths.items() if key in current}
    if len(strengths) == len(decided.strengths):
        return decided
    signal = decided.outcome.id
    if len(strengths) < 2 or signal not in strengths:
        return replace(decided, outcome=replace(decided.outcome, outcome="skipped", reason=_OVERTAKEN), strengths={})
    founder = decided.founder if decided.founder in strengths else signal
    return replace(decided, strengths=strengths, founder=founder)


async def _place(ctx: Context, conn: Connection, decided: Sequence[Decided]) -> set[UUID]:
    if not decided:
        return set()
    # Other handlers may have changed these patterns since they were read.
    groups = Groups.of(await patterns.memberships(conn, {key for each in decided for key in each.strengths}))
    changed = set()
    for each in decided:
        strengths, new_id = each.strengths, first_id(each.founder)
        if groups.homes.keys().isdisjoint(strengths):
            while not await patterns.create(conn, new_id, each.founder, strengths, each.like):
                new_id = first_id(new_id)
        placed = groups.unite(strengths, each.founder, new_id)
        if placed.absorbed:
            await patterns.move_members(conn, placed.absorbed, placed.pattern_id)
            await dissolve(ctx, conn, placed.absorbed)
        if placed.joining:
            await patterns.join(conn, placed.pattern_id, placed.joining)
        if placed.joining or placed.absorbed:
            changed.add(placed.pattern_id)
    return changed & groups.members.keys()
