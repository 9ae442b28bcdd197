"""Plans for the passes that do not make insights: links, doctrine, the graph and boosts."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from uuid import UUID

from rumen.db import queue
from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.engine import redo_queries
from rumen.engine.embed import index as give_vectors
from rumen.engine.paid import replies, tasks
from rumen.engine.paid.calls import reply_key
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Show
from rumen.features.doctrine import feature as doctrine
from rumen.features.doctrine import prompt as doctrine_prompt
from rumen.features.graph import episodes, facts, observations, reading
from rumen.features.graph import prompt as graph_prompt
from rumen.features.graph.observations import Passage
from rumen.features.links import feature as links
from rumen.features.links import queries as link_table
from rumen.features.reinforce import queries as boosts
from rumen.features.reinforce.rules import Use, boost_for
from rumen.insights.relate import rules_for
from rumen.models.prompts import Prompt
from rumen.ops.replay.redo_relate import Index, findings, in_batches
from rumen.search import documents
from rumen.search.ranking import Ranked
from rumen.source import items

Action = Literal["added", "changed", "withdrawn"]


@dataclass(frozen=True)
class Difference:
    stage: str
    action: Action
    id: UUID
    sources: Sequence[UUID] = ()
    before: str | None = None
    """An insight's present text."""
    after: str | None = None
    """Its coming text. Where the model has yet to write that, this is the extractive one."""


@dataclass
class Plan:
    differences: list[Difference] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    """One for each call that no cached reply spares."""
    commits: list[Callable[[Connection], Awaitable[None]]] = field(default_factory=list)
    """Each gets a transaction of its own, under `lock_derived`."""
    afterwards: list[Callable[[], Awaitable[object]]] = field(default_factory=list)


Within = Collection[UUID] | None


def _covers(within: Within, *ids: UUID) -> bool:
    return within is None or any(each in within for each in ids)


async def plan_links(ctx: Context, index: Index, within: Within, show: Show) -> Plan:
    settings, plan = ctx.settings, Plan()
    _, today = rules_for(settings, index.embedder)
    async with ctx.store.transaction() as conn:
        signals = await redo_queries.signals(conn)
    stale = [s.id for s in signals if s.feed == items.FEED and s.links != today and _covers(within, s.id)]

    async def commit(close: dict[UUID, list[Ranked]], hashes: dict[UUID, str], conn: Connection) -> None:
        now = await documents.hashes(conn, hashes)
        # One that has changed since is left for the workers, or for the next redo.
        close = {
            k: hits for k, hits in close.items() if all(now.get(i) == hashes[i] for i in (k, *(h.id for h in hits)))
        }
        linked = await redo_queries.links_back(conn, close)
        for signal, hits in close.items():
            if unwanted := linked.get(signal, set()) - {hit.id for hit in hits}:
                await redo_queries.unlink(conn, signal, unwanted)
                await link_table.mark(conn, [signal, *unwanted])
        await links.link(ctx, conn, index.embedder, close)
        await redo_queries.judged(conn, close, None, today)

    async for batch in findings(index, stale, "Linking", show):
        async with ctx.store.transaction() as conn:
            linked = await redo_queries.links_back(conn, [each.signal.id for each in batch])
        close, hashes = {}, {}
        for found in batch:
            key = found.signal.id
            hits = [hit for hit in found.citable if links.is_close(hit, index.embedder, settings.link_threshold)]
            close[key] = hits[: settings.links_per_memory]
            wanted, had = {hit.id for hit in close[key]}, linked.get(key, set())
            hashes.update({key: found.signal.hash} | {other: found.neighbours[other].hash for other in wanted})
            plan.differences += [Difference("links", "added", key, [other]) for other in sorted(wanted - had)]
            plan.differences += [Difference("links", "withdrawn", key, [other]) for other in sorted(had - wanted)]
        plan.commits.append(partial(commit, close, hashes))
    return plan


async def plan_doctrine(ctx: Context, _: Index, within: Within, show: Show) -> Plan:
    plan, unjudged = Plan(), []
    today = reply_key(ctx, doctrine_prompt.VERSION, [])
    async with ctx.store.transaction() as conn:
        drafts = [each for each in await redo_queries.drafts(conn) if _covers(within, *each.sources)]
    for batch in in_batches(drafts, "Reading drafts", show):
        async with ctx.store.transaction() as conn:
            for draft in batch:
                shown = await documents.read(conn, draft.sources)
                cached = await replies.read(conn, [reply_key(ctx, doctrine_prompt.VERSION, shown)])
                if draft.is_outdated(today, cached=bool(cached)):
                    plan.differences.append(Difference("doctrine", "changed", draft.id, draft.sources))
                    unjudged += [] if cached else [shown]
    per_call = doctrine.PASS.paid[0].per_call
    plan.prompts = [doctrine_prompt.prompt_for(unjudged[n : n + per_call]) for n in range(0, len(unjudged), per_call)]

    async def commit(conn: Connection) -> None:
        # Drafting looks in the cache itself, and leaves alone what a person has decided meanwhile.
        ids = [each.id for each in plan.differences]
        await tasks.enqueue(conn, Lane(doctrine_prompt.PAID_PASS, live=False), dict.fromkeys(ids, 0.0))
        await redo_queries.asked_again(conn, ids, today)

    plan.commits += [commit] if plan.differences else []
    return plan


async def plan_graph(ctx: Context, _: Index, within: Within, show: Show) -> Plan:
    plan = Plan()
    today = reply_key(ctx, graph_prompt.VERSION, [])
    async with ctx.store.transaction() as conn:
        read = {
            each.id: each for each in await redo_queries.read_passages(conn, memories_too=ctx.settings.graph_memories)
        }

    async def commit(passage: Passage, conn: Connection) -> None:
        if await observations.read_passages(conn, [passage.id]) == [passage]:
            await reading.queue(ctx, conn, [passage], live=False)
            await redo_queries.asked_again(conn, [passage.id], today)

    async def embed_facts(passage: Passage) -> None:
        async with ctx.store.transaction() as conn:
            new_facts = await facts.unembedded(conn, passage.sources)
        if new_facts:
            await give_vectors(ctx, new_facts, episodes.FEED, live=False)

    for batch in in_batches(list(read), "Reading passages", show):
        async with ctx.store.transaction() as conn:
            passages = [each for each in await observations.read_passages(conn, batch) if _covers(within, each.owner)]
            keys = {each.id: reading.passage_key(ctx, each) for each in passages}
            cached = await replies.read(conn, keys.values())
            outdated = [each for each in passages if read[each.id].is_outdated(today, cached=keys[each.id] in cached)]
            for shown in await reading.show(ctx, conn, outdated):
                plan.differences.append(Difference("graph", "changed", shown.passage.id, shown.passage.sources))
                plan.commits.append(partial(commit, shown.passage))
                if shown.reply_key in cached:
                    plan.afterwards.append(partial(embed_facts, shown.passage))
                else:
                    plan.prompts.append(graph_prompt.prompt_for(shown.lines))
    return plan


async def plan_boosts(ctx: Context, _: Index, within: Within, show: Show) -> Plan:
    settings, plan = ctx.settings, Plan()
    async with ctx.store.transaction() as conn:
        known = {key: boost for key, boost in (await redo_queries.boosts(conn)).items() if _covers(within, key)}
    for batch in in_batches(list(known), "Counting recalls", show):
        async with ctx.store.transaction() as conn:
            days = settings.reinforce_window_days
            rows = await boosts.read(conn, batch, window_days=days, rest_seconds=0, writing=False)
        moved = [
            row.id
            for row in rows
            if boost_for(Use(row.recall_count, row.recent, row.recent_cited, row.idle_days), settings) != known[row.id]
        ]
        plan.differences += [Difference("reinforce", "changed", key) for key in moved]
        plan.commits.append(partial(queue.put, kind=boosts.QUEUED, ids=moved, reason="the settings have changed"))
    return plan


PLANNERS = {"links": plan_links, "doctrine": plan_doctrine, "graph": plan_graph, "reinforce": plan_boosts}


async def apply(ctx: Context, plan: Plan, step: str, show: Show) -> None:
    for done, commit in enumerate(plan.commits, 1):
        async with ctx.store.transaction() as conn:
            await lock_derived(conn)
            await commit(conn)
        show(step, done, len(plan.commits))
    for action in plan.afterwards:
        await action()
