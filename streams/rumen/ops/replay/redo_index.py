"""What reading the memories again, or another embedder, would change in the index."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, nullcontext
from uuid import UUID

from rumen.db import outcomes
from rumen.db.outcomes import Row
from rumen.db.pool import lock_rows
from rumen.engine import redo_queries
from rumen.engine.paid.spending import LedgerMeter
from rumen.engine.plugin import Context, Show
from rumen.features.memories.extract import judge
from rumen.models.openai_embedder import OpenAIEmbedder
from rumen.ops.replay.redo_relate import Index, in_batches
from rumen.search import documents, vectors
from rumen.search.documents import Entry
from rumen.settings import EmbedderName
from rumen.source import items


async def misread(ctx: Context, within: Collection[UUID] | None, show: Show) -> list[UUID]:
    """The memories that today's redaction and noise rules read differently."""
    async with ctx.store.transaction() as conn:
        ids = [key for key in await redo_queries.extracted(conn) if within is None or key in within]
    found = []
    for batch in in_batches(ids, "Reading", show):
        async with ctx.store.transaction() as conn:
            rows = await items.read(conn, batch)
            kept = {each.id: each for each in await documents.read(conn, batch)}
            last = {each.id: each for each in await outcomes.read(conn, batch) if each.stage == "extract"}
        for item in rows:
            outcome = last.get(item.id)
            # A row that has changed is a gap, and a copy goes the way of its original.
            if outcome and outcome.hash == item.hash and not outcome.about:
                verdict = judge(item)
                if (verdict.document if isinstance(verdict, Entry) else None) != kept.get(item.id):
                    found.append(item.id)
    return found


async def read_again(ctx: Context, ids: Sequence[UUID], show: Show) -> None:
    """The workers then treat each as they treat an edit."""
    for batch in in_batches(ids, "Sending", show):
        async with ctx.store.transaction() as conn:
            await lock_rows(conn, batch)
            await outcomes.clear(conn, batch)
        await ctx.notifier.notify([Row(items.FEED, key) for key in batch], live=False)


async def to_pay_for(ctx: Context, embedder: EmbedderName, show: Show) -> list[int]:
    """The length of each document that has no free way to a vector from this embedder."""
    if embedder != "openai":
        return []
    async with ctx.store.transaction() as conn:
        ids = await redo_queries.document_ids(conn)
    lengths: list[int] = []
    for batch in in_batches(ids, "Pricing", show):
        async with ctx.store.transaction() as conn:
            free = await vectors.present(conn, embedder, batch) | await vectors.reusable(
                conn, batch, OpenAIEmbedder.name
            )
            lengths += [len(each.text) for each in await documents.read(conn, set(batch) - free)]
    return lengths


@asynccontextmanager
async def trial(ctx: Context, embedder: EmbedderName, show: Show) -> AsyncIterator[Index]:
    """The vectors that this embedder would give, as far as they are free, kept only until the block ends."""
    local = ctx.embedders(embedder) if embedder == "local" else None
    if local:
        await local.warm()
    async with ctx.store.transaction() as conn, vectors.trial(conn, embedder):
        for batch in in_batches([each.id for each in await redo_queries.signals(conn)], "Embedding", show):
            if local:
                wanted = await documents.read(conn, batch)
                meter = LedgerMeter(ctx, "index", live=False)
                found = zip(wanted, await local.embed([each.text for each in wanted], meter, urgent=False), strict=True)
                await vectors.add(conn, embedder, {each: vector for each, vector in found if vector is not None})
            elif embedder == "openai":
                await vectors.reuse_stored(conn, batch, OpenAIEmbedder.name)
        yield Index(embedder, lambda: nullcontext(conn))
