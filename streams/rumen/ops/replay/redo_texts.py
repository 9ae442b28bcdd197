"""Which insights need other words, and what the model would be paid for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.engine import redo_queries
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Show
from rumen.insights import patterns, publish, routine, synthesize
from rumen.insights import prompt as insight_prompt
from rumen.insights import queries as insights
from rumen.insights.patterns import Pattern
from rumen.insights.publish import Subject
from rumen.models.prompts import Prompt
from rumen.ops.replay.redo_relate import in_batches
from rumen.ops.replay.regrouping import Move, Strengths
from rumen.search import documents


@dataclass
class Texts:
    before: dict[UUID, str] = field(default_factory=dict)
    after: dict[UUID, str] = field(default_factory=dict)
    """Of each insight that the redo touches, as far as it is known without a call."""
    outdated: list[Subject] = field(default_factory=list)
    """Written by another model or prompt. Each keeps its text until the new one is there."""
    prompts: list[Prompt] = field(default_factory=list)
    """All that the model will be asked, since no cached reply fits."""


async def plan(ctx: Context, moves: Sequence[Move], within: Collection[UUID] | None, *, rewrite: bool) -> Texts:
    """For the patterns as they will be after these moves."""
    texts = Texts()
    opened = {key: group for move in moves for key, group in move.before.items()}
    async with ctx.store.transaction() as conn:
        waiting = await redo_queries.waiting_patterns(conn)
    moved = {key: group for move in moves for key, group in move.after.items()}
    standing = [key for key, waits in waiting.items() if rewrite and not waits and key not in opened]
    unwritten: list[Subject] = []
    for batch in in_batches(list(dict.fromkeys([*moved, *opened, *standing])), "", lambda *_: None):
        async with ctx.store.transaction() as conn:
            texts.before |= {each.id: each.text for each in await insights.newest(conn, ids=batch)}
            old = {each.id: each for each in await patterns.read(conn, batch)}
            coming = [await _moved(conn, key, moved[key], old.get(key)) for key in batch if key in moved]
            coming += [each for key, each in old.items() if key not in opened and each.method == "model"]
            subjects = await publish.unchanged(conn, await publish.subjects_of(ctx, conn, list(filter(None, coming))))
            cached = await publish.cached_texts(conn, subjects)
            texts.after |= {each.id: each.text for each in await publish.drafts(conn, subjects, cached) if each.text}
        for each in subjects:
            pattern, reply = each.pattern, cached.get(each.pattern.id)
            if pattern.id in moved and publish.outgrown(pattern):
                is_asked = waiting.get(pattern.id) and opened[pattern.id].keys() == moved[pattern.id].keys()
                unwritten += [each] if publish.needs_model(pattern, cached) and not is_asked else []
            elif rewrite and _touches(pattern, within) and (not reply or reply.text != texts.before.get(pattern.id)):
                texts.outdated += [each] if reply or not pattern.dismissed else []
                unwritten += [] if reply or pattern.dismissed else [each]
    texts.prompts = await _prompts(ctx, unwritten)
    return texts


def _touches(pattern: Pattern, within: Collection[UUID] | None) -> bool:
    return within is None or any(member in within for member in pattern.members)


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


async def _prompts(ctx: Context, unwritten: Sequence[Subject]) -> list[Prompt]:
    per_call, prompts = synthesize.PASS.paid[0].per_call, []
    for start in range(0, len(unwritten), per_call):
        groups = [each.shown for each in unwritten[start : start + per_call]]
        async with ctx.store.transaction() as conn:
            own = await routine.own_words(conn, [source for group in groups for source in group])
        prompts.append(insight_prompt.prompt_for(groups, own))
    return prompts


async def apply(ctx: Context, outdated: Sequence[Subject], show: Show) -> None:
    for batch in in_batches(outdated, "Rewriting", show):
        async with ctx.store.transaction() as conn:
            await lock_derived(conn)
            found = await publish.subjects(ctx, conn, [each.pattern.id for each in batch])
            texts = await publish.cached_texts(conn, found)
            await publish.write(ctx, conn, [each for each in found if each.pattern.id in texts], texts)
            # Below every insight that has no text from a model yet.
            wanted = {each.pattern.id: 0.0 for each in found if each.pattern.id not in texts}
            await tasks.enqueue(conn, Lane(publish.PAID_PASS, live=False), wanted)
