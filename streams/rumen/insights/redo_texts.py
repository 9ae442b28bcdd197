"""Plans other words for the insights that another model or prompt wrote."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Difference, Plan
from rumen.insights import patterns, publish, queries


async def select(conn: Connection, signals: Collection[UUID]) -> list[UUID]:
    return sorted(set((await patterns.containing(conn, signals)).values()))


async def plan(ctx: Context, ids: Sequence[UUID]) -> Plan:
    """Each insight keeps its text until the new one is there."""
    async with ctx.store.transaction() as conn:
        waiting = await patterns.waiting_for_model(conn, ids)
        written = [each for each in await patterns.read(conn, ids) if each.method == "model" and each.id not in waiting]
        subjects = await publish.unchanged(conn, await publish.subjects_of(ctx, conn, written))
        cached = await publish.cached_texts(conn, subjects)
        before = await queries.texts(conn, ids)
    after = {key: each.text for key, each in cached.items()}
    unwritten = [each for each in subjects if each.pattern.id not in after and not each.pattern.dismissed]
    outdated = {each.pattern.id for each in unwritten} | {key for key in after if after[key] != before.get(key)}

    async def commit(conn: Connection) -> None:
        found = await publish.unchanged(conn, await publish.subjects(ctx, conn, outdated))
        texts = await publish.cached_texts(conn, found)
        await publish.write(ctx, conn, [each for each in found if each.pattern.id in texts], texts)
        # Below every insight that has no text from a model yet.
        wanted = {each.pattern.id: 0.0 for each in found if each.pattern.id not in texts}
        await tasks.enqueue(conn, Lane(publish.PAID_PASS, live=False), wanted)

    differences = [
        Difference("synthesize", "changed", each.id, sorted(each.members), before.get(each.id), after.get(each.id))
        for each in written
        if each.id in outdated
    ]
    return Plan(differences, await publish.prompts_for(ctx, unwritten), commit if outdated else None)
