"""Copies model-written insights into the store, where its own clients recall them."""

from collections.abc import Collection, Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING
from uuid import UUID, uuid5

from more_itertools import map_reduce

from rumen.db import migrate, outcomes, queue
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome, Result
from rumen.db.pool import lock_derived
from rumen.db.savepoints import REFUSED, rehearsed, tentatively
from rumen.db.sql import load_sql
from rumen.engine.add_memory import HasToWaitError, add_memory, store_vectors
from rumen.engine.plugin import Ability, Context, Deferred, Feed, Pass
from rumen.insights import borrowing_queries, copies
from rumen.insights.copies import FEED, Due
from rumen.search import documents
from rumen.text.ids import short_id

if TYPE_CHECKING:
    from rumen.db.literals import Vector

STAGE = "writeback"
# Clients merge a new memory into any close neighbour of its project, so copies have a project to themselves.
PROJECT = "rumen-insights"
# Allowed at every schema level, and given no extra weight by the store's search.
_SOURCE_TYPE = "fact"
_RETRY_SECONDS = 15


async def _handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    async with ctx.store.transaction() as conn:
        due = [each for each in await copies.due(conn, ids) if not await _still_refused(conn, each)]
        standing = [(each.space, each.text) for each in due if each.text and await _sources_stand(conn, each)]
    if not due:
        return
    vectors: dict[str, dict[str, Vector | None]] = {}
    waits: dict[str, str] = {}
    for space, texts in map_reduce(standing, itemgetter(0), itemgetter(1)).items():
        try:
            found = await store_vectors(ctx, texts, space=space, pass_name=STAGE, live=live)
            vectors[space] = dict(zip(texts, found, strict=True))
        except HasToWaitError as error:
            waits[space] = str(error)

    async with ctx.store.transaction() as conn:
        await lock_derived(conn, None)
        for each in await copies.due(conn, [each.id for each in due]):
            own = vectors.get(each.space, {})
            if each.text and not (each.text in own and await _sources_stand(conn, each)):
                await _park(conn, [each.id], waits.get(each.space, "a source has just changed"))
            elif refusal := await tentatively(conn, partial(_replace, conn, each, own.get(each.text or ""))):
                await _park(conn, [each.id], refusal)


async def _still_refused(conn: Connection, insight: Due) -> bool:
    """Found out before a vector is paid for again."""
    if not (insight.text and insight.parked and insight.parked.startswith(REFUSED)):
        return False
    if refusal := await rehearsed(conn, partial(_replace, conn, insight, None)):
        await queue.park(conn, STAGE, [insight.id], refusal, _RETRY_SECONDS)
    return refusal is not None


async def _sources_stand(conn: Connection, insight: Due) -> bool:
    shown = await documents.read(conn, insight.shown)
    return len(await documents.current(conn, shown)) == len(insight.shown)


async def _replace(conn: Connection, insight: Due, vector: "Vector | None") -> None:
    if await copies.take_back(conn, [insight.id]):
        await _tell(conn, [insight.id], "skipped", "a client has changed its memory, so Rumen leaves that alone")
    elif insight.text is None:
        await _tell(conn, [insight.id], "done", "its memory was taken back")
    else:
        memory_id = await add_memory(
            conn,
            id=uuid5(insight.id, insight.text),
            content=insight.text,
            space=insight.space,
            project=PROJECT,
            source_type=_SOURCE_TYPE,
            metadata={"rumen_insight_id": str(insight.id), "source_memory_ids": list(map(str, insight.shown))},
            vector=vector,
        )
        await copies.record(conn, insight.id, insight.text, memory_id)
        await borrowing_queries.note_copy(conn, insight.id, insight.text, insight.shown)
        reason = f"written as the memory {short_id(memory_id)}" if memory_id else "the store holds this text already"
        await _tell(conn, [insight.id], "done", reason)


async def _park(conn: Connection, ids: Collection[UUID], reason: str) -> None:
    await _tell(conn, ids, "parked", reason)
    await queue.park(conn, STAGE, ids, reason, _RETRY_SECONDS)


async def _tell(conn: Connection, ids: Collection[UUID], result: Result, reason: str) -> None:
    # A `done` outcome would not give way to a later one.
    await outcomes.clear(conn, ids, STAGE)
    await outcomes.record(conn, [Outcome(each, STAGE, FEED, "", result, reason) for each in ids])


async def _unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return [each.id for each in await copies.due(conn, ids, parked_too=False)]


async def _announce(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    if "insights" in (ctx.settings.writes or ()) and not await migrate.is_mapped(conn):
        await queue.drop(conn, STAGE, ids)
        await copies.announce(conn, ids)


async def _withdraw(_: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    """Whatever RUMEN_WRITES says by now: a copy is Rumen's own row, and holds its sources' words."""
    if copied := await copies.copied(conn, ids):
        await outcomes.clear(conn, copied, STAGE)
        if refusal := await tentatively(conn, partial(copies.take_back, conn, copied)):
            await _park(conn, copied, refusal)


_WRITE = "write model-written insights back as memories that clients recall"
PASS = Pass(
    feeds=[Feed(FEED, _handle, _unfinished, schema="rumen", listings=copies.LISTINGS)],
    deferred=[Deferred(STAGE, lambda ctx, ids: _handle(ctx, ids, live=False))],
    on_surfaced=_announce,
    on_withdrawn=_withdraw,
    abilities=[Ability("insights", {}, _WRITE, embedded=False, purge=load_sql("insights/copies")["purge"])],
)
