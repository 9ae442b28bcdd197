"""Scans clusters for doctrine, and keeps the registry's members in step. Slow to import."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.engine.paid import tasks
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context
from rumen.features.doctrine import links, queries, rules
from rumen.features.doctrine.draft import add_candidate, qualifies
from rumen.features.doctrine.prompt import PAID_PASS
from rumen.features.doctrine.queries import SPLIT, Job, RegistryRow
from rumen.features.doctrine.types import LEAST_MEMBERS, Link, Member
from rumen.logs import logger
from rumen.models.vectors import Vector
from rumen.search import documents, vectors
from rumen.search.calibration import scale_of
from rumen.search.scale import Scale
from rumen.settings import EmbedderName
from rumen.spaces import batches_apart

log = logger("doctrine")

# The least mean cosine over a group's pairs. With no vectors it is that of their term weights.
_COHESION, _COHESION_OF_TERMS = 0.5, 0.3
# From this cosine on, two OpenAI centroids stand for one doctrine.
_SAME = 0.9
# Links can chain through most of a large store. A cohesive group lies within a few of them.
_MOST_REACHED, _MORE_PER_MEMORY = 2_000, 10


@dataclass(frozen=True)
class _Region:
    """A window's memories and those that their links lead to, nearest first."""

    embedder: EmbedderName
    scale: Scale
    reached: set[UUID]
    is_whole: bool
    """False if it stops short of where the links end."""
    members: Sequence[Member]
    links: Collection[Link]
    marks: Collection[int]

    @cached_property
    def opponents(self) -> Mapping[UUID, set[UUID]]:
        found: dict[UUID, set[UUID]] = {}
        for link in self.links:
            if link.opposed:
                found.setdefault(link.low, set()).add(link.high)
                found.setdefault(link.high, set()).add(link.low)
        return found

    def opposes(self, member: UUID, others: Collection[UUID]) -> bool:
        return not self.opponents.get(member, set()).isdisjoint(others)


async def scan(ctx: Context, memories: Collection[UUID]) -> None:
    """One job for the clusters of these memories. With none, it asks for the drafts that any space is due."""
    async with ctx.store.transaction() as conn:
        region = await _explore(ctx, conn, memories)
        spaces = await queries.spaces_around(conn, region.reached) if memories else None
    points, found = await asyncio.to_thread(_cluster, region)

    async with ctx.store.transaction() as conn:
        await lock_derived(conn, spaces)
        # After a rebalance, another worker may have scanned them since.
        if region.marks and not await links.clear_marks(conn, region.marks):
            return
        job = Job(
            pool_size=len(region.members),
            edge_count=len(region.links),
            components_scanned=found.component_sizes.total(),
            clusters_split=found.split,
            component_histogram=dict(found.component_sizes),
        )
        await _register(conn, region, points, found.groups, job)
        asked = await _ask_for_drafts(ctx, conn, spaces, job)
        await queries.record_job(conn, job, asked)
    if asked and ctx.writer:
        await ctx.notifier.wake_gate()
    log.info("scanned", memories=job.pool_size, new=job.candidates_drafted, grown=job.candidates_reinforced)


async def _explore(ctx: Context, conn: Connection, start: Collection[UUID]) -> _Region:
    reached: set[UUID] = set()
    found: set[Link] = set()
    marks: list[int] = []
    frontier, changed = set(start), list[UUID]()
    while frontier and len(reached) < _MOST_REACHED + _MORE_PER_MEMORY * len(start):
        reached |= frontier
        changed = await links.mirror_owners(conn, frontier)
        # Read before the links, so that a link made meanwhile keeps its mark.
        marks += await links.marks(conn, frontier)
        around = await links.around(conn, frontier)
        found.update(around)
        frontier = {*changed, *(end for link in around if not link.opposed for end in (link.low, link.high))} - reached
    # These have just been marked, and are out of this scan's reach.
    ctx.announce_links(conn, frontier.intersection(changed))
    embedder = await vectors.embedder_in_use(conn) or "none"
    members = await queries.members(conn, embedder, reached)
    return _Region(embedder, await scale_of(conn, embedder), reached, not frontier, members, found, marks)


def _cluster(region: _Region) -> tuple[dict[UUID, Vector], rules.Clustering]:
    points = {member.id: rules.vector_of(member) for member in region.members}
    least = _COHESION_OF_TERMS if region.embedder == "none" else region.scale.back(_COHESION)
    return points, rules.cluster(points, region.links, least)


async def _register(
    conn: Connection, region: _Region, points: Mapping[UUID, Vector], groups: Sequence[Sequence[UUID]], job: Job
) -> None:
    # A member may have been edited or withdrawn since it was read.
    now = await documents.hashes(conn, [member for group in groups for member in group])
    current = {member.id: member for member in region.members if now.get(member.id) == member.hash}
    await _prune(conn, region, region.reached - current.keys())
    for group in groups:
        members = sorted((current[key] for key in group if key in current), key=lambda each: (each.created_at, each.id))
        if qualifies(members):
            job.clusters_qualified += 1
            await _place(conn, region, points, members, job)


async def _prune(conn: Connection, region: _Region, ungrouped: set[UUID]) -> None:
    """A candidate lasts only as long as its cluster."""
    for row in await queries.lock(conn, members=ungrouped.union(region.opponents)):
        if not row.disposable or not (region.is_whole or region.reached.issuperset(row.members)):
            continue
        kept = [member for member in row.members if member not in ungrouped]
        if len(kept) < LEAST_MEMBERS or any(region.opposes(member, kept) for member in kept):
            await queries.remove(conn, row.id)
        elif kept != row.members:
            await queries.set_members(conn, row.id, kept)


async def _place(
    conn: Connection, region: _Region, points: Mapping[UUID, Vector], members: Sequence[Member], job: Job
) -> None:
    """Gives the group's new members to the rows that stand for it, or makes one. With none it writes nothing."""
    space, group = members[0].space, [each.id for each in members]
    # The parts of a split that Rumen did not make were never registered.
    rows = [row for row in await queries.lock(conn, members=group) if row.own or row.rejection_reason != SPLIT]
    known = {member for row in rows for member in row.members}
    new = [member for member in group if member not in known]
    if not new:
        return
    homes = [row for row in rows if row.rejection_reason != SPLIT and _stands_for(row, group)]
    if not homes and region.embedder == "openai":
        same = await queries.nearest(conn, space, rules.centroid(points, group), region.scale.back(_SAME))
        homes = await queries.lock(conn, ids=same)
    if not homes and len(new) > 1:
        await add_candidate(conn, space, group)
        job.candidates_drafted += 1
    for position, row in enumerate(homes):
        joining = [
            member
            for member in new
            if not region.opposes(member, row.members)
            and (len(homes) == 1 or rules.closest(points, member, [each.members for each in homes]) == position)
        ]
        if joining:
            await queries.set_members(conn, row.id, [*row.members, *joining], grew=True)
            job.candidates_reinforced += 1


def _stands_for(row: RegistryRow, group: Collection[UUID]) -> bool:
    return len(set(row.members).intersection(group)) >= min(2, len(row.members))


async def _ask_for_drafts(ctx: Context, conn: Connection, spaces: Collection[str] | None, job: Job) -> list[UUID]:
    """The cap is for each space. Drafts that an earlier scan asked for, and that still wait, count against it."""
    asking: dict[UUID, float] = {}
    for undrafted in batches_apart(await queries.undrafted(conn, spaces), lambda each: each.space):
        unasked = [each for each in undrafted if not each.asked]
        room = max(0, ctx.settings.doctrine_max_llm_calls - (len(undrafted) - len(unasked)))
        asking |= {each.id: each.merit for each in unasked[:room]}
        if len(unasked) > room:
            job.note = "llm_budget_exhausted_this_scan"
    parked = ctx.why_no_writer
    if parked:
        job.note = "no_api_key_phase_b_skipped"
    if asking:
        await tasks.enqueue(conn, Lane(PAID_PASS, live=False), asking, parked=parked)
    return list(asking)
