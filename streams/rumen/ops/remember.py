"""Gives a remembered text the vector that an attached store needs in order to find it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from rumen.db import migrate, workers
from rumen.db.connection import Connection
from rumen.db.literals import literal
from rumen.errors import RumenError
from rumen.settings import Settings
from rumen.source import memories
from rumen.source.adding import STORE_SPACE
from rumen.text.records import Record
from rumen.text.redaction import redact

if TYPE_CHECKING:
    from rumen.db.pool import Store

Transaction = Callable[[], AbstractAsyncContextManager[Connection]]

_REFUSAL = "Nothing was saved: this store finds a memory only by its OpenAI vector, and {} Use the store's own client."


async def remember(
    settings: Settings, transaction: Transaction, text: str, store: "Store | None" = None, **fields: Any
) -> memories.Remembered:
    """Holds no transaction while OpenAI is asked."""
    async with transaction() as conn:
        if not await migrate.needs_vectors(conn):
            return await memories.remember(conn, text, **fields)
        *_, record = await memories.new_record(conn, text, **fields)
        excluded = {project for worker in await workers.running(conn) for project in worker.excluded_projects}
    record = await _with_vector(settings, store, record, excluded)
    async with transaction() as conn:
        return await memories.remember(conn, text, completed=record, **fields)


async def _with_vector(settings: Settings, store: "Store | None", record: Record, excluded: set[str]) -> Record:
    # Slow to import, and the embedded store never gets here.
    from rumen.engine.add_memory import HasToWaitError, command_context, store_vector

    if record.privacy_tags or record.project in {*excluded, *settings.exclude_projects}:
        raise RumenError(_REFUSAL.format("Rumen sends no private memory to OpenAI."))
    try:
        async with command_context(settings, store) as ctx:
            vector = await store_vector(ctx, redact(record.content), space=record.space, pass_name="remember")
    except HasToWaitError as error:
        raise RumenError(_REFUSAL.format(f"none can be had now. {error.cause}")) from None
    if vector is None:
        return record
    metadata = record.metadata | {"embedding_model": STORE_SPACE}
    return record.model_copy(update={"embedding": literal(vector), "metadata": metadata})
