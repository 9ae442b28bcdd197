"""Has drafts written again that another model or prompt wrote."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.db.connection import Connection, fetch, fetch_as
from rumen.db.sql import load_sql
from rumen.engine import redo_queries
from rumen.engine.paid import replies, tasks
from rumen.engine.paid.calls import reply_key
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Difference, Plan, Redo
from rumen.features.doctrine import prompt
from rumen.features.doctrine.draft import PER_CALL
from rumen.search import documents
from rumen.source import items
from rumen.source.ids import spaces_of
from rumen.spaces import batches_apart

_SQL = load_sql("features/doctrine/redo")


async def _select(conn: Connection, memories: Collection[UUID]) -> list[UUID]:
    wanted = set(memories)
    return [row["id"] for row in await fetch(conn, _SQL["sources"]) if not wanted.isdisjoint(row["sources"])]


async def _plan(ctx: Context, ids: Sequence[UUID]) -> Plan:
    today = reply_key(ctx, prompt.VERSION, [])
    differences, unjudged = [], []
    async with ctx.store.transaction() as conn:
        for draft in await fetch_as(conn, redo_queries.Answered, _SQL["drafts"], {"ids": list(ids)}):
            shown = await documents.read(conn, draft.sources)
            cached = await replies.read(conn, [reply_key(ctx, prompt.VERSION, shown)])
            if draft.is_outdated(today, cached=bool(cached)):
                differences.append(Difference("doctrine", "changed", draft.id, draft.sources))
                unjudged += [shown] if shown and not cached else []

    async def commit(conn: Connection) -> None:
        # Drafting looks in the cache itself, and leaves alone what a person has decided meanwhile.
        outdated = list(await spaces_of(conn, [each.id for each in differences]))
        await tasks.enqueue(conn, Lane(prompt.PAID_PASS, live=False), dict.fromkeys(outdated, 0.0))
        await redo_queries.asked_again(conn, outdated, today)

    prompts = [prompt.prompt_for(each) for each in batches_apart(unjudged, lambda shown: shown[0].space, PER_CALL)]
    return Plan(differences, prompts, commit if differences else None)


REDO = Redo("doctrine", [items.FEED], _plan, _select)
