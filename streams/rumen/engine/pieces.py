"""Embeds long documents piece by piece, behind the stages, so that relate never waits for it."""

from collections.abc import Sequence
from uuid import UUID

from rumen.engine.paid.spending import LedgerMeter, embed_texts
from rumen.engine.plugin import Context, Deferred, Pass
from rumen.search import documents, generations, vectors
from rumen.text.excerpts import pieces

_BATCH = 16


async def _embed(ctx: Context, ids: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        wanted = await documents.read(conn, ids) if "local" in await generations.embedders(conn) else []
    for document in wanted:
        texts = {start: document.text[start:end] for start, end in pieces(document.text)}
        meter = LedgerMeter(ctx, "index", live=False, space=document.space)
        found = await embed_texts("local", list(texts.values()), meter)
        readable = {start: vector for start, vector in zip(texts, found, strict=True) if vector is not None}
        async with ctx.store.transaction(durable=False) as conn:
            await vectors.add_pieces(conn, document, readable)


# A new memory does not wait for a backfill.
PASS = Pass(deferred=[Deferred(vectors.PIECES, _embed, _BATCH, newest_first=True)])
