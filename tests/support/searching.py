"""Search as an API process has it: with a pool and a cache of its own."""

from contextlib import asynccontextmanager

from rumen.db.pool import open_store
from rumen.ops.search import open_recall


@asynccontextmanager
async def searching(bench):
    async with open_store(bench.ctx.settings) as store, open_recall(bench.ctx.settings, store) as recall:
        yield recall


async def found(recall, q, **options):
    return [hit.id for hit in await recall.search(q, **options)]


async def texts(recall, q, **options):
    return [hit.text for hit in await recall.search(q, **options)]
