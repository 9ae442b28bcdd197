"""Gives documents their vectors. Without one, a document is still found by its keywords."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from more_itertools import chunked

from rumen.db import outcomes, queue
from rumen.db.outcomes import Outcome, Result, Row
from rumen.embedder_names import BUILT_IN, is_hosted
from rumen.engine.paid.spending import LedgerMeter, NoVectorsError, embed_texts
from rumen.engine.plugin import Context
from rumen.logs import logger
from rumen.models.providers import NO_EMBEDDER_KEY
from rumen.search import calibration, documents, generations, vectors
from rumen.search.scale import PROBES
from rumen.search.types import Document
from rumen.settings import EmbedderName
from rumen.spaces import batches_apart

log = logger("index")

_REQUESTS_AT_ONCE = 8


def indexed_by(name: EmbedderName) -> str:
    return "by keywords only" if name == "none" else f"by keywords and {name} vector"


async def index(ctx: Context, ids: Sequence[UUID], feed: str, *, live: bool) -> set[UUID]:
    """Records an `index` outcome for each document. Returns those that had to be parked."""
    async with ctx.store.transaction(live=live) as conn:
        name, coming = await generations.embedders(conn)
        indexed = await documents.read(conn, ids)
    result: Result
    try:
        embedded = await embed(ctx, name, indexed, live=live)
        result, reason = "done", indexed_by("none")
    except NoVectorsError as error:
        async with ctx.store.transaction() as conn:
            embedded = await vectors.present(conn, name, ids)
        result, reason = "parked", f"by keywords only for now: {error}"
        log.warning("parked", documents=len(indexed) - len(embedded), reason=str(error))
    if coming:
        try:
            await embed(ctx, coming, indexed, live=live)
        except NoVectorsError as error:
            # The builder may be past these. Being parked gets them their vectors, before the switch or after.
            embedded, result, reason = set(), "parked", f"without its {coming} vector for now: {error}"
    async with ctx.store.transaction(durable=False, live=live) as conn:
        await outcomes.record(
            conn,
            [
                Outcome(each.id, "index", feed, each.hash, "done", indexed_by(name))
                if each.id in embedded
                else Outcome(each.id, "index", feed, each.hash, result, reason)
                for each in indexed
            ],
        )
        if parked := {each.id for each in indexed if result == "parked"} - embedded:
            await queue.park(conn, "index", parked, reason)
        await calibration.measure(conn, name)
    return parked


async def embed(ctx: Context, name: EmbedderName, wanted: Sequence[Document], *, live: bool) -> set[UUID]:
    """Stores this embedder's vectors for the documents. Returns those that have one.

    If one space has to wait, the others still get their vectors before `NoVectorsError` is raised.
    """
    if name == "none":
        return set()
    embedder = ctx.embedders(name)
    if embedder is None:
        whose = "OpenAI" if name == "openai" else name
        raise NoVectorsError(f"this index uses {whose}'s vectors, and {NO_EMBEDDER_KEY}")
    if wanted:
        await probe(name, LedgerMeter(ctx, "index", live=live, space=wanted[0].space))
    if not is_hosted(name):
        return await _request(ctx, name, wanted, live=live)
    if name == "openai":
        async with ctx.store.transaction() as conn:
            await vectors.reuse_stored(conn, [each.id for each in wanted], embedder.name)
    return await _request_missing(ctx, name, wanted, live=live)


async def _request_missing(ctx: Context, name: EmbedderName, wanted: Sequence[Document], *, live: bool) -> set[UUID]:
    async with ctx.store.transaction() as conn:
        embedded = await vectors.present(conn, name, [each.id for each in wanted])
    errors: list[BaseException] = []
    batches = batches_apart((each for each in wanted if each.id not in embedded), lambda each: each.space)
    for some in chunked(batches, _REQUESTS_AT_ONCE):
        requests = (_request(ctx, name, batch, live=live) for batch in some)
        for result in await asyncio.gather(*requests, return_exceptions=True):
            if isinstance(result, NoVectorsError):
                errors.append(result)
            elif isinstance(result, BaseException):
                raise result
            else:
                embedded |= result
    if errors:
        raise errors[0]
    return embedded


async def probe(name: EmbedderName, meter: LedgerMeter) -> None:
    """Gives an embedder its first scale. It comes before any of its vectors, so that none is compared without one."""
    if name in BUILT_IN:
        return
    async with meter.ctx.store.transaction(live=meter.live) as conn:
        if not await calibration.needs_probes(conn, name):
            return
    found = [each for each in await embed_texts(name, PROBES, meter) if each is not None]
    if len(found) < len(PROBES):
        raise NoVectorsError(f"{name} gives no usable vector for plain text. Check RUMEN_EMBEDDER.")
    async with meter.ctx.store.transaction(live=meter.live) as conn:
        await calibration.note_probes(conn, name, found)


async def _request(ctx: Context, name: EmbedderName, wanted: Sequence[Document], *, live: bool) -> set[UUID]:
    if is_hosted(name):
        async with ctx.store.transaction() as conn:
            # Nothing may go to the provider that was tagged or forgotten since it was extracted.
            wanted = await documents.current(conn, wanted)
    if not wanted:
        return set()
    meter = LedgerMeter(ctx, "index", live=live, space=wanted[0].space)
    found = await embed_texts(name, [each.text for each in wanted], meter)
    readable = {each: vector for each, vector in zip(wanted, found, strict=True) if vector is not None}
    async with ctx.store.transaction(durable=is_hosted(name), live=live) as conn:
        await vectors.add(conn, name, readable)
    return {each.id for each in readable}


async def retry_parked(ctx: Context, ids: Sequence[UUID]) -> None:
    """Embeds what had to wait, and has it related again now that its meaning can be compared."""
    async with ctx.store.transaction() as conn:
        # A document may have been withdrawn during the request that parked it.
        await outcomes.clear(conn, set(ids) - (await documents.hashes(conn, ids)).keys(), "index")
        parked = [each for each in await outcomes.read(conn, ids) if each.stage == "index"]
    for feed in {each.feed for each in parked}:
        group = [each.id for each in parked if each.feed == feed]
        waiting = await index(ctx, group, feed, live=False)
        if group := [each for each in group if each not in waiting]:
            async with ctx.store.transaction() as conn:
                await outcomes.clear(conn, group, "relate")
            await ctx.notifier.notify([Row(feed, row_id) for row_id in group], live=False)
