"""Judges signals again under other thresholds or vectors, and moves their patterns to match."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from more_itertools import chunked, constrained_batches

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome
from rumen.db.pool import lock_derived
from rumen.engine import redo_queries
from rumen.engine.plugin import Context, Difference, Plan
from rumen.insights import patterns, publish, queries
from rumen.insights.grouping import Comparables, Decided, decide
from rumen.insights.regrouping import Move, Regrouping, Strengths
from rumen.insights.relate import rules_for
from rumen.insights.rules.groups import Groups
from rumen.insights.rules.judging import FOUNDERS, are_alike
from rumen.insights.rules.thresholds import thresholds_for
from rumen.insights.types import Pattern
from rumen.insights.withdraw import dissolve
from rumen.search import documents, vectors
from rumen.search.related import earlier
from rumen.settings import EmbedderName

_BATCH = 64
# Each transaction holds `lock_derived`, which live memories wait for.
_PATTERNS_PER_COMMIT = 8
# Live work may overtake part of a plan, which is then made again.
_ROUNDS = 3


@dataclass(frozen=True)
class Regrouped:
    rules: str
    moves: Sequence[Move]
    results: Mapping[UUID, Outcome]
    hashes: Mapping[UUID, str]
    """The version of each document that a decision rests on."""


async def plan(ctx: Context, ids: Sequence[UUID]) -> Plan:
    """Each move commits with its signals' rules, so after an interruption only the rest is planned."""
    first = await _regroup(ctx, ids)
    result = await _describe(ctx, first.moves)

    async def carry_out() -> None:
        planned, listed, result.differences = first, result.differences, []
        for _ in range(_ROUNDS):
            made = await apply(ctx, planned)
            touched = {key for move in made for key in move.before | move.after}
            result.differences += [each for each in listed if each.id in touched]
            if len(made) == len(planned.moves):
                return
            planned = await _regroup(ctx, ids)
            listed = (await _describe(ctx, planned.moves)).differences
        result.notes.append("Live work kept changing some insights. Run this again to finish them.")

    result.follow_up = carry_out
    return result


async def _regroup(ctx: Context, ids: Sequence[UUID]) -> Regrouped:
    async with ctx.store.transaction() as conn:
        embedder = await vectors.embedder_in_use(conn) or "none"
        today, _ = rules_for(ctx.settings, embedder)
        signals = await redo_queries.signals(conn)
        if not (stale := {each.id for each in signals if each.relate != today}.intersection(ids)):
            return Regrouped(today, [], {}, {})
        regrouping = Regrouping(await patterns.memberships(conn, await patterns.members(conn)), stale)
    thresholds = thresholds_for(embedder, ctx.settings.relate_lead)
    decided: list[Decided] = []
    for batch in chunked((each.id for each in signals if each.id in regrouping.signals), _BATCH):
        async with ctx.store.transaction() as conn:
            findings = await earlier(conn, embedder, batch)
            decided += await decide(conn, embedder, thresholds, findings, regrouping.groups, ctx.store.give_way)
    hashes = {key: version for each in decided for key, version in each.hashes.items()}
    results = {each.outcome.id: each.outcome for each in decided}
    hashes |= {key: each.hash for key, each in results.items()}
    moves = regrouping.moves(decided)
    if regrouping.dismissed:
        await _cover(ctx, embedder, moves, regrouping.dismissed)
    return Regrouped(today, moves, results, hashes)


async def _cover(
    ctx: Context, embedder: EmbedderName, moves: Sequence[Move], dismissed: Mapping[UUID, Strengths]
) -> None:
    """Finds the new patterns that are like a dismissed one, which was itself open while they were judged."""
    firsts = {key: list(group)[:FOUNDERS] for key, group in dismissed.items()}
    for batch in chunked(((move, key) for move in moves for key in move.founders), _BATCH):
        new = {key: list(move.after[key])[:FOUNDERS] for move, key in batch}
        async with ctx.store.transaction() as conn:
            notes = Comparables(conn, embedder)
            await notes.fetch({member for group in (*firsts.values(), *new.values()) for member in group})
        for move, key in batch:
            like = next((each for each in firsts if are_alike(notes.profiles, new[key], firsts[each])), None)
            move.founders[key] = replace(move.founders[key], like=like)
            # Lets live work run between comparisons.
            await asyncio.sleep(0)


async def _describe(ctx: Context, moves: Sequence[Move]) -> Plan:
    """The insights before and after these moves, and what the model would be asked."""
    opened = {key: group for move in moves for key, group in move.before.items()}
    moved = {key: group for move in moves for key, group in move.after.items()}
    covered = {key for move in moves for key, began in move.founders.items() if began.like}
    differences, unwritten = [], []
    for batch in chunked(moved | opened, _BATCH):
        async with ctx.store.transaction() as conn:
            before = await queries.texts(conn, batch)
            old = {each.id: each for each in await patterns.read(conn, batch)}
            coming = [await _moved(conn, key, moved[key], old.get(key)) for key in batch if key in moved]
            subjects = await publish.unchanged(conn, await publish.subjects_of(ctx, conn, list(filter(None, coming))))
            cached = await publish.cached_texts(conn, subjects)
            after = {each.id: each.text for each in await publish.drafts(conn, subjects, cached) if each.text}
            waiting = await patterns.waiting_for_model(conn, batch)
        same = {key for key in batch if opened.get(key, {}).keys() == moved.get(key, {}).keys()}
        settled = cached.keys() | (waiting & same) | covered
        unwritten += [each for each in subjects if publish.needs_model(each.pattern, settled)]
        differences += [
            Difference(
                "relate",
                "withdrawn" if key not in moved else "changed" if key in opened else "added",
                key,
                sorted(moved.get(key) or opened[key]),
                before.get(key),
                after.get(key),
            )
            for key in batch
            if key not in same or after.get(key) not in (None, before.get(key))
        ]
    return Plan(differences, await publish.prompts_for(ctx, unwritten))


async def _moved(conn: Connection, key: UUID, group: Strengths, old: Pattern | None) -> Pattern | None:
    members = await documents.read(conn, group)
    if len(members) < len(group):
        return None
    kept = old if old and group.keys() >= set(old.shown) else None
    return Pattern(
        id=key,
        signal_id=old.signal_id if old else members[-1].id,
        method=kept.method if kept else None,
        kind=old.kind if old else "lesson",
        dismissed=bool(old and old.dismissed),
        shown=kept.shown if kept else [],
        written_for=kept.written_for if kept else 0,
        members=[each.id for each in members],
        kinds=[each.kind for each in members],
        projects=[each.project for each in members],
        dates=[each.created_at for each in members],
        strengths=[group[each.id] for each in members],
    )


async def apply(ctx: Context, planned: Regrouped) -> list[Move]:
    """Returns the moves that were made. One that live work has overtaken stays stale, to be planned again."""
    made: list[Move] = []
    for moves in _commits(planned.moves):
        async with ctx.store.transaction() as conn:
            await lock_derived(conn, None)
            valid = await _still_valid(conn, moves, planned.hashes)
            for move in valid:
                await _move(ctx, conn, move)
            signals = [signal for move in valid for signal in move.signals]
            await outcomes.clear(conn, signals, "relate")
            await outcomes.record(conn, [planned.results[signal] for signal in signals])
            await redo_queries.judged(conn, signals, planned.rules, None)
            if changed := [key for move in valid for key in move.after]:
                await publish.surface(ctx, conn, changed, live=False)
        made += valid
    return made


def _commits(moves: Sequence[Move]) -> Iterator[Sequence[Move]]:
    return constrained_batches(moves, _PATTERNS_PER_COMMIT, _BATCH, lambda m: len(m.before | m.after), strict=False)


def _involved(move: Move) -> set[UUID]:
    return {*move.signals, *(member for group in move.after.values() for member in group)}


async def _still_valid(conn: Connection, moves: Sequence[Move], hashes: Mapping[UUID, str]) -> list[Move]:
    involved = {key for move in moves for key in _involved(move)}
    versions = await documents.hashes(conn, involved)
    now = Groups.of(
        await patterns.memberships(conn, await patterns.members(conn, [k for move in moves for k in move.before]))
    )
    homes = await patterns.containing(conn, involved)

    def is_valid(move: Move) -> bool:
        grouped = (member for group in move.after.values() for member in group)
        return (
            all(key in versions and versions[key] == hashes.get(key, versions[key]) for key in _involved(move))
            and all(now.members.get(key) == group for key, group in move.before.items())
            and all(member not in homes or homes[member] in move.before for member in grouped)
        )

    return [move for move in moves if is_valid(move)]


async def _move(ctx: Context, conn: Connection, move: Move) -> None:
    if not move.before and not move.after:
        return
    await patterns.remove_members(conn, move.before)
    await dissolve(ctx, conn, move.before.keys() - move.after.keys())
    for key, began in move.founders.items():
        await patterns.create(conn, key, began.founder, move.after[key], began.like)
    for key, group in move.after.items():
        await patterns.join(conn, key, group)
    await patterns.follow_members(conn, move.after)
