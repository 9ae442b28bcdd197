"""Answers what happened to a row, and what relate sees for it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from more_itertools import chunked

from rumen.db import dead_letters, outcomes, queue
from rumen.db.connection import Connection
from rumen.db.outcomes import Result, Row
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Task
from rumen.engine.sweep import outstanding
from rumen.features.doctrine import links
from rumen.insights import patterns
from rumen.insights.types import Pattern
from rumen.registry import FEEDS
from rumen.search import documents, vectors
from rumen.search.ranking import Ranked
from rumen.search.related import earlier
from rumen.source import items
from rumen.source.ids import visible_ids
from rumen.text.ids import short_id

_TOP = 5
_BATCH = 64
_OUTDATED = "it or a source has changed, and it is hidden until a worker withdraws it"
_LINK_STEPS: dict[str, tuple[Result, str]] = {
    "written": ("done", "linked to {}"),
    "pending": ("parked", "would link to {}; that needs `links` in RUMEN_WRITES, and a store that accepts it"),
    "related": ("skipped", "the store has its own link to {}"),
    "removed": ("skipped", "someone removed the link to {}"),
    "opposed": ("skipped", "no link to {}: they disagree"),
}


@dataclass(frozen=True)
class Step:
    id: UUID
    stage: str
    outcome: Result
    reason: str


async def trails(conn: Connection, ids: Sequence[UUID]) -> list[Step]:
    """In the order of the ids, then of the stages. An id that is unknown, or another space's, has no step."""
    ids = await visible_ids(conn, ids)
    steps = [Step(each.id, each.stage, each.outcome, each.reason) for each in await outcomes.read(conn, ids)]
    for (row_id, fate), others in (await links.fates(conn, ids)).items():
        result, words = _LINK_STEPS[fate]
        named = ", ".join(short_id(other) for other in others[:_TOP]) + (" and more" if others[_TOP:] else "")
        steps.append(Step(row_id, "links", result, words.format(named)))
    told = {(step.id, step.stage) for step in steps if step.outcome == "parked"}
    queued = [each for each in await queue.read(conn, ids) if (each.id, each.kind) not in told]
    steps += [Step(each.id, each.kind, "parked", each.reason) for each in queued]
    homes = await patterns.containing(conn, ids)
    found = {pattern.id: pattern for pattern in await patterns.read(conn, {*homes.values(), *ids})}
    waiting = {task.key: task for task in await tasks.read(conn, {*found, *ids})}
    for row_id in dict.fromkeys(ids):
        if pattern := found.get(homes.get(row_id, row_id)):
            steps = [_as_member(step) if step.id == row_id else step for step in steps]
            steps += _insight_steps(row_id, pattern, waiting.get(pattern.id))
        elif task := waiting.get(row_id):
            steps = [step for step in steps if (step.id, step.stage) != (row_id, task.pass_name)]
            steps.append(_task_step(row_id, task))
    # The steps of an earlier version name its project and category.
    outdated = await documents.outdated(conn, ids)
    steps = [step for step in steps if step.id not in outdated]
    steps += [Step(each, "withdraw", "parked", _OUTDATED) for each in outdated]
    steps += [Step(each.id, each.stage, "failed", each.reason) for each in await dead_letters.read(conn, ids)]
    stored = list(await items.hashes(conn, ids))
    for row in await outstanding(conn, FEEDS.values(), [Row(items.FEED, row_id) for row_id in stored]):
        steps.append(Step(row.id, "route", "parked", "on its way to a worker; see `rumen status`"))
    position = {row_id: index for index, row_id in enumerate(ids)}
    return sorted(steps, key=lambda step: position[step.id])


def _as_member(step: Step) -> Step:
    if (step.stage, step.outcome) != ("relate", "skipped"):
        return step
    return Step(step.id, "relate", "done", f"another memory has since connected to it; when it landed, {step.reason}")


def _task_step(row_id: UUID, task: Task) -> Step:
    reason = task.reason if task.state in ("parked", "failed") else "waiting for the model"
    return Step(row_id, task.pass_name, "failed" if task.state == "failed" else "parked", reason)


def _insight_steps(row_id: UUID, pattern: Pattern, task: Task | None) -> list[Step]:
    if task:
        steps = [_task_step(row_id, task)]
    elif pattern.method == "model":
        steps = [Step(row_id, "synthesize", "done", "written by the model")]
    else:
        steps = [
            Step(row_id, "synthesize", "skipped", "its insight is dismissed, or like one that is")
        ] * pattern.dismissed
    if pattern.method:
        is_first = row_id in pattern.members[:1]
        verb = "created" if row_id in (pattern.signal_id, pattern.id) else "cited by" if is_first else "strengthened"
        steps.append(Step(row_id, "surface", "done", f"{verb} the {pattern.method} insight {short_id(pattern.id)}"))
    return steps


async def top_related(conn: Connection, ids: Sequence[UUID]) -> AsyncIterator[tuple[UUID, Sequence[Ranked]]]:
    """A copy is answered for by its original, which comes first."""
    embedder = await vectors.embedder_in_use(conn) or "none"
    for batch in chunked(ids, _BATCH):
        async with conn.transaction():
            own = await visible_ids(conn, batch)
            originals = {each.id: each.about for each in await outcomes.read(conn, own) if each.about}
            findings = await earlier(conn, embedder, {originals.get(each, each) for each in own})
        hits = {finding.signal.id: finding.hits for finding in findings}
        named = {*originals.values(), *hits, *(hit.id for each in hits.values() for hit in each)}
        outdated = await documents.outdated(conn, named)
        for memory_id in batch:
            original = originals.get(memory_id)
            twin = [Ranked(original, None if embedder == "none" else 1.0, 1.0, 1.0)] if original else []
            signal = original or memory_id
            ranked = [] if signal in outdated else [*twin, *hits.get(signal, ())]
            yield memory_id, [hit for hit in ranked if hit.id not in outdated][:_TOP]
