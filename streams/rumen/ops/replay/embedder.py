"""What another embedder would cost, and its vectors for a dry run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from more_itertools import chunked

from rumen.db.connection import server_of
from rumen.db.pool import open_session
from rumen.embedder_names import is_hosted
from rumen.engine import redo_queries
from rumen.engine.embed import embed
from rumen.engine.plugin import Context, Show
from rumen.errors import BadInputError
from rumen.models.openai_embedder import OpenAIEmbedder
from rumen.search import calibration, documents, vectors
from rumen.settings import EmbedderName

_BATCH = 64


async def to_pay_for(ctx: Context, embedder: EmbedderName) -> list[int]:
    """The length of each document that has no free way to a vector from this embedder."""
    if not is_hosted(embedder):
        return []
    async with ctx.store.transaction() as conn:
        ids = await redo_queries.document_ids(conn)
        has_table = embedder in await vectors.with_tables(conn)
    lengths: list[int] = []
    for batch in chunked(ids, _BATCH):
        async with ctx.store.transaction() as conn:
            free = await vectors.present(conn, embedder, batch) if has_table else set()
            if embedder == "openai":
                free |= await vectors.reusable(conn, batch, OpenAIEmbedder.name)
            lengths += [len(each.text) for each in await documents.read(conn, set(batch) - free)]
    return lengths


@asynccontextmanager
async def trial(ctx: Context, embedder: EmbedderName, show: Show) -> AsyncIterator[Context]:
    """A context whose index has this embedder's vectors, in a temporary table that many short transactions fill."""
    async with open_session(ctx.settings) as store:
        async with store.transaction() as conn:
            if not (await server_of(conn)).is_direct:
                raise BadInputError(
                    "A dry run with another embedder keeps a temporary table, which a pooler would lose. "
                    "Run it with DATABASE_URL set to the store's direct address."
                )
            await vectors.make_trial(conn, embedder)
            ids = [each.id for each in await redo_queries.signals(conn)]
            if embedder not in calibration.AS_TUNED:
                ids = list(dict.fromkeys([*ids, *await calibration.sample_ids(conn)]))
        ctx = replace(ctx, store=store)
        with vectors.on_trial(embedder):
            for number, batch in enumerate(chunked(ids, _BATCH)):
                show("Embedding", number * _BATCH, len(ids))
                async with store.transaction() as conn:
                    wanted = await documents.read(conn, batch)
                    if embedder == "openai":
                        await vectors.reuse_stored(conn, batch, OpenAIEmbedder.name)
                if embedder.startswith("local"):
                    await embed(ctx, embedder, wanted, live=False)
            async with store.transaction() as conn:
                await calibration.measure(conn, embedder, afresh=True)
            yield ctx
