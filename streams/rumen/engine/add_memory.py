"""The one way for Rumen to add a memory: `store_vector` outside a transaction, then `add_memory` inside one."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext

from rumen.db import migrate
from rumen.db.literals import Vector
from rumen.db.pool import Store, open_store
from rumen.engine.paid.spending import LedgerMeter, NoVectorsError, embed_texts
from rumen.engine.plugin import Context, outside_worker
from rumen.errors import RumenError
from rumen.search import vectors
from rumen.settings import Settings
from rumen.source.adding import add_memory

__all__ = ["HasToWaitError", "add_memory", "command_context", "openai_vectors", "store_vector", "store_vectors"]


class HasToWaitError(RumenError):
    """An attached store's search cannot find a row with no vector, and none can be had now."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"This store finds a memory only by its OpenAI vector, so it has to wait: {cause}")
        self.cause = cause


async def store_vector(ctx: Context, text: str, *, space: str, pass_name: str) -> "Vector | None":
    """The vector to store with this redacted text. None only on a store that needs none."""
    return (await store_vectors(ctx, [text], space=space, pass_name=pass_name))[0]


async def store_vectors(
    ctx: Context, texts: Sequence[str], *, space: str, pass_name: str, live: bool = True
) -> list["Vector | None"]:
    async with ctx.store.transaction() as conn:
        needed = await migrate.needs_vectors(conn)
        wanted = needed or await vectors.embedder_in_use(conn) == "openai"
    try:
        if wanted:
            return await openai_vectors(texts, LedgerMeter(ctx, pass_name, live, space=space))
    except HasToWaitError:
        if needed:
            raise
    return [None] * len(texts)


async def openai_vectors(texts: Sequence[str], meter: LedgerMeter) -> list["Vector | None"]:
    try:
        found = await embed_texts("openai", texts, meter)
    except NoVectorsError as error:
        raise HasToWaitError(str(error)) from error
    if any(vector is None for vector in found):
        raise HasToWaitError("the provider gave no usable vector.")
    return found


@asynccontextmanager
async def command_context(settings: Settings, store: Store | None = None) -> AsyncIterator[Context]:
    """What `store_vector` needs, for a command that runs outside a worker."""
    from rumen.models.embedders import open_embedder

    openai = open_embedder("openai", settings)
    try:
        async with nullcontext(store) if store else open_store(settings) as opened:
            yield outside_worker(settings, opened, lambda name: openai if name == "openai" else None)
    finally:
        if openai:
            await openai.close()
