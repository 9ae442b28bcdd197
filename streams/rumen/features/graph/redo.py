"""Has passages read again that another model or prompt read."""

from collections.abc import Collection, Sequence
from functools import partial
from uuid import UUID

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.engine import redo_queries
from rumen.engine.paid import replies
from rumen.engine.paid.calls import reply_key
from rumen.engine.plugin import Context, Difference, Plan, Redo
from rumen.features.graph import episodes, observations, prompt, reading
from rumen.source import items

_SQL = load_sql("features/graph/redo")


async def _select(conn: Connection, owners: Collection[UUID]) -> list[UUID]:
    return await fetch_column(conn, _SQL["of_owners"], {"ids": list(owners)})


async def _plan(ctx: Context, ids: Sequence[UUID]) -> Plan:
    today = reply_key(ctx, prompt.VERSION, [])
    async with ctx.store.transaction() as conn:
        values = {"ids": list(ids), "memories_too": ctx.settings.graph_memories}
        read = {each.id: each for each in await fetch_as(conn, redo_queries.Answered, _SQL["answered"], values)}
        passages = await observations.read_passages(conn, read)
        keys = {each.id: reading.passage_key(ctx, each) for each in passages}
        cached = await replies.read(conn, keys.values())
        outdated = [each for each in passages if read[each.id].is_outdated(today, cached=keys[each.id] in cached)]
        shown = await reading.show(ctx, conn, outdated)
    if not shown:
        return Plan()

    async def commit(conn: Connection) -> None:
        planned = [each.passage for each in shown]
        same = [each for each in await observations.read_passages(conn, read) if each in planned]
        await reading.queue(ctx, conn, same, live=False)
        await redo_queries.asked_again(conn, [each.id for each in same], today)

    return Plan(
        [Difference("graph", "changed", each.passage.id, each.passage.sources) for each in shown],
        [prompt.prompt_for(each.lines) for each in shown if each.reply_key not in cached],
        commit,
        partial(reading.embed_facts, ctx, [each.passage.id for each in shown if each.reply_key in cached], live=False),
    )


REDO = Redo(reading.NAME, [episodes.FEED, items.FEED], _plan, _select)
