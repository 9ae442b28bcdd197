"""The record of an attachment, and the statements that end one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

import psycopg
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from rumen.db import migrate
from rumen.db.connection import Connection, connect, fetch_as, fetch_column
from rumen.db.pool import lock_derived
from rumen.db.sql import fill, load_sql, quoted
from rumen.errors import RumenError
from rumen.settings import EmbedderName, Settings

_SQL = load_sql("ops/attach/queries")

# A reader that was thrown off may take the slot again before it is dropped, and a half-made slot goes with it.
_TRIES_TO_DROP = 5


@dataclass(frozen=True)
class Installation:
    namespace: str | None
    since: datetime | None
    embedder: EmbedderName | None
    owns_store: bool


@asynccontextmanager
async def read_only(conn: Connection) -> AsyncIterator[None]:
    async with conn.transaction():
        await conn.execute(_SQL["read_only"])
        yield


async def installation(conn: Connection) -> Installation | None:
    if not await migrate.is_installed(conn):
        return None
    return (await fetch_as(conn, Installation, _SQL["installation"]))[0]


async def record(conn: Connection, namespace: str | None, since: datetime | None) -> None:
    """With no `since`, the earlier one stands."""
    await conn.execute(_SQL["record"], {"namespace": namespace, "since": since})


async def allow_heartbeats(conn: Connection, role: str) -> None:
    """`role` is quoted already."""
    await conn.execute(fill(_SQL["allow_heartbeats"], role=role))


async def slot_is_elsewhere(conn: Connection, name: str) -> bool:
    return bool(await fetch_column(conn, _SQL["slot_elsewhere"], {"name": name}))


async def unpublish(conn: Connection, name: str) -> None:
    async with conn.transaction():
        await conn.execute(load_sql("db/publication")["give_way"])
        await conn.execute(fill(load_sql("db/publication")["drop"], name=quoted(name)))


async def drop_slot(settings: Settings) -> None:
    """Ends its reader if it still has one."""
    async with connect(settings) as conn:
        try:
            return await _drop_slot(conn, settings.namespace)
        except psycopg.errors.InsufficientPrivilege:
            if not settings.replication_url:
                raise
    async with connect(settings.model_copy(update={"database_url": settings.replication_url})) as conn:
        return await _drop_slot(conn, settings.namespace)


@retry(retry=retry_if_exception_type(RumenError), stop=stop_after_attempt(_TRIES_TO_DROP), reraise=True)
async def _drop_slot(conn: Connection, name: str) -> None:
    try:
        await conn.execute(_SQL["drop_slot"], {"name": name})
    except (psycopg.errors.ObjectInUse, psycopg.errors.UndefinedObject):
        raise RumenError(f"Something keeps reading the slot {name}. Stop its Kafka Connect, then try again.") from None


async def purge(conn: Connection, own_rows: str, *, preview: bool) -> list[str]:
    """A preview changes the rows and rolls back, which counts exactly what a purge would."""
    lines: list[str] = []

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "INFO":
            lines.append(notice.message_primary or "")

    conn.add_notice_handler(note)
    try:
        async with conn.transaction(force_rollback=preview):
            await conn.execute(load_sql("db/publication")["give_way"])
            if preview:
                await lock_derived(conn, None)
            else:
                await conn.execute(_SQL["keep_workers_out"])
            await conn.execute(own_rows)
            lines += await fetch_column(conn, _SQL["changes"])
            if not preview:
                await conn.execute(_SQL["drop_tables"])
    except psycopg.errors.DependentObjectsStillExist as error:
        raise RumenError(
            f"Nothing was purged, because {error.diag.message_detail}. Drop that, then run `rumen detach --purge`."
        ) from None
    finally:
        conn.remove_notice_handler(note)
    return lines
