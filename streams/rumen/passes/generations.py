"""Changes the embedder: builds its vectors beside those in use, switches, and empties the old ones."""

from rumen.logs import logger
from rumen.passes.context import Context, Duty, Pass
from rumen.passes.derived import substance
from rumen.passes.index import NoVectorsError, embed, indexed_by
from rumen.store import documents, generations

log = logger("index")

NAME = "next generation"
_BATCH = 64


async def _build(ctx: Context) -> None:
    """A document whose commit the builder overtakes gets both vectors from `index`."""
    while True:
        async with ctx.store.transaction() as conn:
            batch = await generations.claim(conn, ctx.worker_id, _BATCH)
            if batch is None:
                return await generations.empty_retired(conn)
            if not batch.ids:
                await generations.switch(conn, ctx.worker_id, batch.embedder)
                log.info("switched", embedder=batch.embedder)
                return None
            wanted = [substance(each) for each in await documents.read(conn, batch.ids)]
        try:
            embedded = await embed(ctx, batch.embedder, wanted, live=False)
        except NoVectorsError as error:
            async with ctx.store.transaction() as conn:
                return await generations.block(conn, str(error))
        async with ctx.store.transaction() as conn:
            reworded = batch.ids if batch.embedder == "none" else embedded
            await generations.advance(conn, ctx.worker_id, batch, reworded, indexed_by(batch.embedder))


PASS = Pass(duties=[Duty(NAME, 5, _build)])
