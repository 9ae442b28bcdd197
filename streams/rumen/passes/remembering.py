"""Gives a remembered text the vector that an attached store needs in order to find it."""

from rumen.errors import RumenError
from rumen.settings import Settings
from rumen.store import vectors, workers
from rumen.store.adding import STORE_SPACE
from rumen.store.database import Connection
from rumen.text.records import Record
from rumen.text.redaction import redact

_REFUSAL = "Nothing was saved: this store finds a memory only by its OpenAI vector, and {} Use the store's own client."


async def with_vector(settings: Settings, conn: Connection, record: Record) -> Record:
    # Slow to import, and the embedded store never gets here.
    from rumen.passes.adding import HasToWaitError, command_context, store_vector

    excluded = {project for worker in await workers.running(conn) for project in worker.excluded_projects}
    if record.privacy_tags or record.project in {*excluded, *settings.exclude_projects}:
        raise RumenError(_REFUSAL.format("Rumen sends no private memory to OpenAI."))
    try:
        async with command_context(settings) as ctx:
            vector = await store_vector(ctx, redact(record.content), pass_name="remember")
    except HasToWaitError as error:
        raise RumenError(_REFUSAL.format(f"none can be had now. {error.cause}")) from None
    if vector is None:
        return record
    metadata = record.metadata | {"embedding_model": STORE_SPACE}
    return record.model_copy(update={"embedding": vectors.literal(vector), "metadata": metadata})
