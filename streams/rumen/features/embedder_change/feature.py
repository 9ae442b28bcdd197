"""Changes the embedder: builds its vectors beside those in use, switches, and empties the old ones."""

from collections.abc import Sequence
from uuid import UUID

from rumen.db import queue
from rumen.engine.embed import embed, indexed_by
from rumen.engine.paid.spending import NoVectorsError
from rumen.engine.plugin import Context, Deferred, Pass
from rumen.insights.searchable import substance
from rumen.logs import logger
from rumen.search import calibration, documents, generations

log = logger("index")

_BATCH = 64


async def _build(ctx: Context, once: Sequence[UUID]) -> None:
    """Embeds one batch. A document whose commit the builder overtakes gets both vectors from `index`."""
    async with ctx.store.transaction() as conn:
        if (batch := await generations.next_batch(conn, _BATCH)) is None:
            return None
        if not batch.ids:
            log.info("switched", embedder=batch.embedder)
            await calibration.measure(conn, batch.embedder, afresh=True)
            return await generations.switch(conn, batch)
        wanted = [substance(each) for each in await documents.read(conn, batch.ids)]
    try:
        embedded = await embed(ctx, batch.embedder, wanted, live=False)
    except NoVectorsError as error:
        async with ctx.store.transaction() as conn:
            return await queue.park(conn, generations.BUILD, once, str(error))
    async with ctx.store.transaction() as conn:
        reworded = batch.ids if batch.embedder == "none" else embedded
        return await generations.advance(conn, batch, reworded, indexed_by(batch.embedder))


async def _retire(ctx: Context, _: Sequence[UUID]) -> None:
    async with ctx.store.transaction() as conn:
        await generations.empty_retired(conn)


PASS = Pass(deferred=[Deferred(generations.BUILD, _build), Deferred(generations.RETIRE, _retire)])
