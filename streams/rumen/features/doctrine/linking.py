"""Links close memories as relate finds them, and passes the links on to the store where that is allowed."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from uuid import UUID

from rumen.db import migrate, queue, workers
from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.db.savepoints import tentatively
from rumen.embedder_names import is_hosted
from rumen.engine import redo_queries, walks
from rumen.engine.plugin import Context, Deferred, Difference, Duty, Plan, Redo, Walk
from rumen.features.doctrine import links
from rumen.features.doctrine.types import Link
from rumen.insights.relate import rules_for
from rumen.search import documents, vectors
from rumen.search.calibration import scale_of
from rumen.search.ranking import Ranked
from rumen.search.related import earlier
from rumen.search.scale import Scale
from rumen.settings import EmbedderName
from rumen.source import items
from rumen.text import disagreement

# An embedder gives as much to any two texts of one trade, so they must share rare words too.
_LEAST_COSINE, _LEAST_KEYWORD = 0.5, 0.35
_KEYWORD_ALONE = 0.4
# Another embedder may know one lesson in quite different words, or in another language.
_COSINE_ALONE = 0.85


def is_close(hit: Ranked, embedder: EmbedderName, least_cosine: float | None = None) -> bool:
    if hit.similarity is None:
        # A server's missing vector is only late, and the pair is judged when it comes.
        return not is_hosted(embedder) and hit.keyword >= _KEYWORD_ALONE
    if least_cosine is not None:
        return hit.similarity >= least_cosine
    if embedder != "local" and hit.similarity >= _COSINE_ALONE:
        return True
    return hit.similarity >= _LEAST_COSINE and hit.keyword >= _LEAST_KEYWORD


def _closest(ctx: Context, embedder: EmbedderName, scale: Scale, hits: Sequence[Ranked]) -> list[Ranked]:
    # The user's threshold is a cosine of the embedder's own.
    close = [hit for hit in hits if is_close(hit, embedder, scale.maybe(ctx.settings.link_threshold))]
    return close[: ctx.settings.links_per_memory]


async def link(ctx: Context, conn: Connection, embedder: EmbedderName, found: Mapping[UUID, Sequence[Ranked]]) -> None:
    weights: dict[tuple[UUID, UUID], float] = {}
    scale = await scale_of(conn, embedder)
    for signal, hits in found.items():
        for hit in _closest(ctx, embedder, scale, hits):
            weights[min(signal, hit.id), max(signal, hit.id)] = min(max(hit.similarity or hit.score, 0.0), 1.0)
    if not weights:
        return
    ends = {end for pair in weights for end in pair}
    texts = await links.openings(conn, ends, disagreement.STANCE_TYPES, disagreement.NOTE_CHARACTERS)
    made = [
        Link(
            low,
            high,
            weight,
            low in texts and high in texts and bool(disagreement.disagreement(texts[low], texts[high])),
        )
        for (low, high), weight in weights.items()
    ]
    marked, to_offer = await links.add(conn, made)
    ctx.announce_links(conn, marked)
    if to_offer and not await migrate.is_mapped(conn):
        await _offer(conn, to_offer)


async def _plan_redo(ctx: Context, ids: Sequence[UUID]) -> Plan:
    """Links again the memories that were linked under other thresholds or vectors."""
    async with ctx.store.transaction() as conn:
        embedder = await vectors.embedder_in_use(conn) or "none"
        _, today = rules_for(ctx.settings, embedder)
        stale = [each.id for each in await redo_queries.signals(conn, ids) if each.links != today]
        findings = await earlier(conn, embedder, stale)
        linked, scale = await links.links_back(conn, stale), await scale_of(conn, embedder)
    close = {found.signal.id: _closest(ctx, embedder, scale, found.citable) for found in findings}
    hashes = {each.id: each.hash for found in findings for each in found.neighbours.values()}
    hashes |= {found.signal.id: found.signal.hash for found in findings}
    differences = []
    for key, hits in close.items():
        wanted, had = {hit.id for hit in hits}, linked.get(key, set())
        differences += [Difference("links", "added", key, [other]) for other in sorted(wanted - had)]
        differences += [Difference("links", "withdrawn", key, [other]) for other in sorted(had - wanted)]

    async def commit(conn: Connection) -> None:
        now = await documents.hashes(conn, hashes)
        # One that has changed since is left for its own notice, or for the next redo.
        same = {
            k: hits for k, hits in close.items() if all(now.get(i) == hashes[i] for i in (k, *(h.id for h in hits)))
        }
        for signal, others in (await links.links_back(conn, same)).items():
            if unwanted := others - {hit.id for hit in same[signal]}:
                await links.unlink(conn, signal, unwanted)
                ctx.announce_links(conn, await links.mark(conn, [signal, *unwanted]))
        await link(ctx, conn, embedder, same)
        await redo_queries.judged(conn, same, None, today)

    return Plan(differences, commit=commit if close else None)


async def _offer(conn: Connection, ids: Sequence[UUID]) -> None:
    if "links" not in await workers.allowed_writes(conn):
        await queue.park(conn, "links", ids, "would write its links; add `links` to RUMEN_WRITES to allow it")
    elif refusal := await tentatively(conn, partial(links.offer, conn, ids)):
        await queue.park(conn, "links", ids, refusal)


async def _delete_edges(conn: Connection) -> None:
    """Whatever RUMEN_WRITES says by now: they are Rumen's own rows."""
    if await links.any_condemned(conn) and (refusal := await tentatively(conn, partial(links.delete_edges, conn))):
        await queue.park(conn, "edges", queue.ONCE, refusal)


async def _offer_again(ctx: Context, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await lock_derived(conn, None)
        await _offer(conn, ids)


async def _delete_again(ctx: Context, _: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await lock_derived(conn, None)
        await _delete_edges(conn)


async def _mirror_page(ctx: Context, ids: Collection[UUID]) -> bool:
    async with ctx.store.transaction() as conn:
        changed = await links.mirror_owners(conn, ids)
        ctx.announce_links(conn, changed)
    return bool(changed)


async def _mirror(ctx: Context) -> None:
    async with ctx.store.transaction() as conn:
        if not await links.has_owners(conn):
            return
    for name, listing in links.LISTINGS.items():
        await walks.advance(Walk(name, listing, _mirror_page), ctx)


async def unlink(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    ctx.announce_links(conn, await links.drop(conn, ids))
    await _delete_edges(conn)


DEFERRED = [Deferred("links", _offer_again, needs="links"), Deferred("edges", _delete_again)]
MIRROR = Duty("mirror links", 120, _mirror)
REDO = Redo("links", [items.FEED], _plan_redo)
