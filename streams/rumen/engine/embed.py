"""Gives documents their vectors. Without one, a document is still found by its keywords."""

from collections.abc import Sequence
from uuid import UUID

from rumen.db import outcomes, queue
from rumen.db.outcomes import Outcome, Result, Row
from rumen.engine.paid.spending import LedgerMeter, NoVectorsError, embed_texts
from rumen.engine.plugin import Context
from rumen.logs import logger
from rumen.models.providers import NO_EMBEDDER_KEY
from rumen.search import documents, generations, vectors
from rumen.search.types import Document
from rumen.settings import HOSTED_EMBEDDERS, EmbedderName

log = logger("index")


def indexed_by(name: EmbedderName) -> str:
    return "by keywords only" if name == "none" else f"by keywords and {name} vector"


async def index(ctx: Context, ids: Sequence[UUID], feed: str, *, live: bool) -> bool:
    """Records an `index` outcome for each document. False if some had to be parked."""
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
        if result == "parked":
            await queue.park(conn, "index", {each.id for each in indexed} - embedded, reason)
    return result == "done"


async def embed(ctx: Context, name: EmbedderName, wanted: Sequence[Document], *, live: bool) -> set[UUID]:
    """Stores this embedder's vectors for the documents. Returns those that have one."""
    if name == "none":
        return set()
    embedder = ctx.embedders(name)
    if embedder is None:
        raise NoVectorsError(f"this index uses OpenAI's vectors, and {NO_EMBEDDER_KEY}")
    paid_for: set[UUID] = set()
    if name == "openai":
        async with ctx.store.transaction() as conn:
            await vectors.reuse_stored(conn, [each.id for each in wanted], embedder.name)
            paid_for = await vectors.present(conn, name, [each.id for each in wanted])
            missing = [each for each in wanted if each.id not in paid_for]
            # Nothing may go to the provider that was tagged or forgotten since it was extracted.
            wanted = await documents.current(conn, missing)
    if not wanted:
        return paid_for
    found = await embed_texts(name, [each.text for each in wanted], LedgerMeter(ctx, "index", live=live))
    readable = {each: vector for each, vector in zip(wanted, found, strict=True) if vector is not None}
    async with ctx.store.transaction(durable=name in HOSTED_EMBEDDERS, live=live) as conn:
        await vectors.add(conn, name, readable)
    return paid_for | {each.id for each in readable}


async def retry_parked(ctx: Context, ids: Sequence[UUID]) -> None:
    """Embeds what had to wait, and has it related again now that its meaning can be compared."""
    async with ctx.store.transaction() as conn:
        # A document may have been withdrawn during the request that parked it.
        await outcomes.clear(conn, set(ids) - (await documents.hashes(conn, ids)).keys(), "index")
        parked = [each for each in await outcomes.read(conn, ids) if each.stage == "index"]
    for feed in {each.feed for each in parked}:
        group = [each.id for each in parked if each.feed == feed]
        if await index(ctx, group, feed, live=False):
            async with ctx.store.transaction() as conn:
                await outcomes.clear(conn, group, "relate")
            await ctx.notifier.notify([Row(feed, row_id) for row_id in group], live=False)
