"""Judges signals again under other thresholds or vectors, and moves their patterns to match."""

from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome
from rumen.db.pool import lock_derived
from rumen.engine import redo_queries
from rumen.engine.plugin import Context, Show
from rumen.insights import patterns
from rumen.insights.grouping import Decided, decide
from rumen.insights.publish import surface
from rumen.insights.relate import rules_for
from rumen.insights.rules.groups import Groups
from rumen.insights.rules.thresholds import thresholds_for
from rumen.insights.withdraw import dissolve
from rumen.ops.replay.regrouping import Move, Regrouping
from rumen.search import documents
from rumen.search.related import Finding, earlier
from rumen.settings import EmbedderName

Item = TypeVar("Item")

_BATCH = 64
# Each transaction holds `lock_derived`, which live memories wait for.
_PATTERNS_PER_COMMIT = 8


@dataclass(frozen=True)
class Index:
    """The vectors to judge by, and how to reach them."""

    embedder: EmbedderName
    transaction: Callable[[], AbstractAsyncContextManager[Connection]]


@dataclass(frozen=True)
class Regrouped:
    rules: str
    moves: Sequence[Move] = ()
    results: Mapping[UUID, Outcome] = field(default_factory=dict)
    hashes: Mapping[UUID, str] = field(default_factory=dict)
    """The version of each document that a decision rests on."""


def in_batches(items: Sequence[Item], step: str, show: Show) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), _BATCH):
        show(step, start, len(items))
        yield items[start : start + _BATCH]
        show(step, min(start + _BATCH, len(items)), len(items))


async def findings(index: Index, ids: Sequence[UUID], step: str, show: Show) -> AsyncIterator[list[Finding]]:
    for batch in in_batches(ids, step, show):
        async with index.transaction() as conn:
            found = await earlier(conn, index.embedder, batch)
        yield found


async def plan(ctx: Context, index: Index, within: Collection[UUID] | None, show: Show) -> Regrouped:
    today, _ = rules_for(ctx.settings, index.embedder)
    async with ctx.store.transaction() as conn:
        signals = await redo_queries.signals(conn)
        stale = {each.id for each in signals if each.relate != today and (within is None or each.id in within)}
        if not stale:
            return Regrouped(today)
        regrouping = Regrouping(await patterns.memberships(conn, await redo_queries.members(conn)), stale)
    thresholds = thresholds_for(index.embedder, ctx.settings.relate_lead)
    decided: list[Decided] = []
    async for batch in findings(
        index, [each.id for each in signals if each.id in regrouping.signals], "Relating", show
    ):
        async with index.transaction() as conn:
            decided += await decide(conn, index.embedder, thresholds, batch, regrouping.groups)
    hashes = {key: version for each in decided for key, version in each.hashes.items()}
    results = {each.outcome.id: each.outcome for each in decided}
    return Regrouped(
        today, regrouping.moves(decided), results, hashes | {key: each.hash for key, each in results.items()}
    )


async def apply(ctx: Context, planned: Regrouped, show: Show) -> list[Move]:
    """Returns the moves that were made. One that live work has overtaken stays stale, to be planned again."""
    made: list[Move] = []
    done = 0
    for moves in _commits(planned.moves):
        async with ctx.store.transaction() as conn:
            await lock_derived(conn)
            valid = await _still_valid(conn, moves, planned.hashes)
            for move in valid:
                await _move(ctx, conn, move)
            signals = [signal for move in valid for signal in move.signals]
            await outcomes.clear(conn, signals, "relate")
            await outcomes.record(conn, [planned.results[signal] for signal in signals])
            await redo_queries.judged(conn, signals, planned.rules, None)
            if changed := [key for move in valid for key in move.after]:
                await surface(ctx, conn, changed, live=False)
        made += valid
        done += len(moves)
        show("Regrouping", done, len(planned.moves))
    return made


def _commits(moves: Sequence[Move]) -> Iterator[list[Move]]:
    batch: list[Move] = []
    for move in moves:
        batch.append(move)
        if len(batch) == _BATCH or sum(len(each.before | each.after) for each in batch) >= _PATTERNS_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch


def _involved(move: Move) -> set[UUID]:
    return {*move.signals, *(member for group in move.after.values() for member in group)}


async def _still_valid(conn: Connection, moves: Sequence[Move], hashes: Mapping[UUID, str]) -> list[Move]:
    involved = {key for move in moves for key in _involved(move)}
    versions = await documents.hashes(conn, involved)
    now = Groups.of(
        await patterns.memberships(conn, await redo_queries.members(conn, [k for move in moves for k in move.before]))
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
