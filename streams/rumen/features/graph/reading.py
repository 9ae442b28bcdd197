"""Queues passages for the model, has it read them, and takes back what they said."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from more_itertools import chunked
from pydantic import TypeAdapter

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome
from rumen.db.pool import lock_derived
from rumen.engine import walks
from rumen.engine.embed import index
from rumen.engine.paid import replies, tasks
from rumen.engine.paid.calls import reply_key
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Call, Context, Input, PaidWork, Walk
from rumen.features.graph import episodes, facts, lessons, observations, prompt
from rumen.features.graph.observations import UNNAMED, Graph, Observed, Passage
from rumen.features.graph.passages import Line, split
from rumen.features.graph.reconciling import reconcile
from rumen.features.graph.reflection import reflect
from rumen.logs import logger
from rumen.search import documents
from rumen.search.types import Document
from rumen.source import items

log = logger("graph")

NAME = "graph"
# Among insights, whose priority is their confidence. What was sent for the graph comes before memories.
_PRIORITY = {episodes.FEED: 0.5, items.FEED: 0.1}
_MEMORIES_AT_ONCE = 64
_OBSERVED = TypeAdapter(Observed)


@dataclass(frozen=True)
class _Shown:
    passage: Passage
    documents: Sequence[Document]
    lines: Sequence[Line]
    reply_key: str

    @property
    def graph(self) -> Graph:
        return Graph(self.documents[0].space, self.documents[0].project)


async def queue(ctx: Context, conn: Connection, passages: Sequence[Passage], *, live: bool) -> bool:
    """Under `lock_derived`. True if the gate has new work."""
    if not passages:
        return False
    await observations.add_passages(conn, passages)
    keys = {passage.id: passage_key(ctx, passage) for passage in passages}
    cached = await replies.read(conn, keys.values())
    for shown in await show(ctx, conn, [each for each in passages if keys[each.id] in cached]):
        await _apply(conn, shown, _OBSERVED.validate_python(cached[shown.reply_key]))
    unread = {each.id: _PRIORITY[each.feed] for each in passages if keys[each.id] not in cached}
    parked = ctx.why_no_writer
    await tasks.enqueue(conn, Lane(NAME, live and not parked), unread, parked=parked)
    await _record_progress(conn, {each.owner for each in passages}, parked)
    return bool(unread and ctx.writer)


def passage_key(ctx: Context, passage: Passage) -> str:
    # The last passage of an episode gains sources as the episode grows.
    return reply_key(ctx, f"{prompt.VERSION}:{passage.id}:{passage.hash}:{len(passage.sources)}", [])


async def show(ctx: Context, conn: Connection, passages: Sequence[Passage]) -> list[_Shown]:
    """Leaves out those with a source that has been forgotten, edited or made private."""
    shown = []
    for passage in passages:
        sources = await documents.current(conn, await documents.read(conn, passage.sources))
        if len(sources) < len(set(passage.sources)):
            continue
        whole = {each.id: Line(each.id, each.created_at, "", each.text) for each in sources}
        for turn in await episodes.read_turns(conn, whole):
            text = whole[turn.id].text.removeprefix(f"{turn.speaker}: ")
            whole[turn.id] = Line(turn.id, turn.at, turn.speaker, text, turn.position)
        lines = [
            replace(whole[source], text=whole[source].text[start:end], start=start)
            for source, start, end in zip(passage.sources, passage.starts, passage.ends, strict=True)
        ]
        shown.append(_Shown(passage, sources, lines, passage_key(ctx, passage)))
    return shown


async def _load(call: Call, conn: Connection) -> dict[UUID, Input[_Shown] | None]:
    # Only this space is locked, so the rest is left to `catch_up`.
    await _drop_unwanted(call.ctx, conn, call.keys)
    unread = [each for each in await observations.read_passages(conn, call.keys) if not each.read]
    shown = {
        each.passage.id: Input(each, each.documents, each.reply_key) for each in await show(call.ctx, conn, unread)
    }
    return {each.id: shown.get(each.id) for each in unread}


async def _ask(call: Call, asked: Mapping[UUID, _Shown]) -> dict[UUID, Observed]:
    [(key, shown)] = asked.items()
    [reply] = await call.ask(prompt.prompt_for(shown.lines), prompt.GraphReply)
    # What the reflection drops is not even cached.
    observed = await asyncio.to_thread(reflect, reply, shown.lines)
    log.info("read", offered=len(reply.facts), claims=len(observed.claims))
    return {key: observed}


async def _commit(
    call: Call, conn: Connection, asked: Mapping[UUID, _Shown], answers: Mapping[UUID, Observed]
) -> list[UUID]:
    same = [each.id for each in await observations.read_passages(conn, answers) if each == asked[each.id].passage]
    for key in same:
        await _apply(conn, asked[key], answers[key])
        await _record_progress(conn, [asked[key].passage.owner])
    return same


async def embed_facts(ctx: Context, keys: Collection[UUID], *, live: bool) -> None:
    async with ctx.store.transaction() as conn:
        sources = [source for each in await observations.read_passages(conn, keys) for source in each.sources]
        new_facts = await facts.unembedded(conn, sources)
    if new_facts:
        await index(ctx, new_facts, episodes.FEED, live=live)


async def _follow_up(call: Call, keys: Collection[UUID]) -> None:
    await lessons.send_new(call.ctx, keys, live=call.live)
    await embed_facts(call.ctx, keys, live=call.live)


PAID_WORK = PaidWork(NAME, 1, _load, _ask, _commit, cached_as=_OBSERVED, follow_up=_follow_up)


async def _apply(conn: Connection, shown: _Shown, observed: Observed) -> None:
    touched = await observations.clear(conn, [shown.passage.id])
    await observations.record(conn, shown.passage.id, shown.graph, observed)
    await lessons.replace(conn, [shown.passage.id], observed.lessons)
    touched.setdefault(shown.graph, set()).update(mention.key for mention in observed.mentions)
    touched[shown.graph].update(UNNAMED for claim in observed.claims if claim.reaches_others)
    await reconcile(conn, touched)


async def _record_progress(conn: Connection, owners: Collection[UUID], parked: str = "") -> None:
    await outcomes.record(
        conn,
        [
            Outcome(each.owner, NAME, each.feed, each.hash, "parked", parked or "waiting for the model")
            if each.unread
            else Outcome(
                each.owner, NAME, each.feed, each.hash, "done", f"entities: {each.entities}, claims: {each.claims}"
            )
            for each in await observations.readings(conn, owners)
        ],
    )


async def on_withdrawn(ctx: Context, conn: Connection, gone: Sequence[UUID]) -> None:
    await _remove(conn, await observations.passages_of(conn, gone))


async def _remove(conn: Connection, passage_ids: Collection[UUID]) -> None:
    if passage_ids:
        touched = await observations.clear(conn, passage_ids)
        await lessons.replace(conn, passage_ids)
        await observations.remove_passages(conn, passage_ids)
        await tasks.cancel(conn, NAME, passage_ids)
        await outcomes.clear(conn, passage_ids, NAME)
        await reconcile(conn, touched)


async def _drop_unwanted(ctx: Context, conn: Connection, among: Collection[UUID] | None = None) -> None:
    """Once the setting is off no memory is sent. A partly read one starts afresh, from the cache, if it comes back."""
    if not ctx.settings.graph_memories:
        await _remove(conn, await observations.passages_of_unread(conn, items.FEED, among))


async def on_related(ctx: Context, conn: Connection, embedder: str, found: Mapping[UUID, object]) -> None:
    if ctx.settings.graph_memories:
        await _queue_memories(ctx, conn, found)


async def _queue_memories(ctx: Context, conn: Connection, among: Collection[UUID]) -> None:
    ids = await observations.memories_without_passage(conn, among)
    passages = [
        passage
        for each in await documents.read(conn, ids)
        for passage in split(each.id, items.FEED, each.hash, [Line(each.id, each.created_at, "", each.text)])
    ]
    await queue(ctx, conn, passages, live=False)


async def _queue_page(ctx: Context, ids: Collection[UUID]) -> bool:
    for batch in chunked(ids, _MEMORIES_AT_ONCE):
        async with ctx.store.transaction() as conn:
            await lock_derived(conn, None)
            await _queue_memories(ctx, conn, batch)
    return True


async def catch_up(ctx: Context) -> None:
    """Follows a change of RUMEN_GRAPH_MEMORIES."""
    if ctx.settings.graph_memories:
        await walks.advance(Walk("graph memories", observations.MEMORIES, _queue_page), ctx)
        return
    async with ctx.store.transaction() as conn:
        if await observations.passages_of_unread(conn, items.FEED):
            await lock_derived(conn, None)
            await _drop_unwanted(ctx, conn)
