"""Attaches Rumen to an outside store, lets go of it for a while, and detaches it."""

import re
import secrets
import socket
from contextlib import suppress
from datetime import datetime

import psutil

from rumen.db import migrate, publication, workers
from rumen.db.connection import connect
from rumen.engine import sweep
from rumen.errors import RumenError
from rumen.ops.attach import queries
from rumen.ops.attach.doctor import Facts
from rumen.registry import CAPTURED_TABLES, PASSES
from rumen.settings import Settings
from rumen.source import installing
from rumen.stream.capture.connector import Connector
from rumen.stream.capture.repair import captured_keys
from rumen.stream.kafka.admin import admin_client
from rumen.stream.kafka.topics import Topics
from rumen.stream.retry import retry_for

_GENERATED = re.compile(r"rumen_(?P<database>\d+)_[0-9a-f]{8}")
_CONNECTOR_SECONDS = 10
_LOCK_SECONDS = 30


def choose_namespace(asked: str | None, recorded: str | None, database_oid: int) -> str:
    """A name that a person chose stands. Otherwise each store gets its own, and so does a copy of a store."""
    if asked and not _GENERATED.fullmatch(asked):
        return asked
    if recorded and ((made := _GENERATED.fullmatch(recorded)) is None or int(made["database"]) == database_oid):
        return recorded
    return f"rumen_{database_oid}_{secrets.token_hex(4)}"


async def attach(settings: Settings, facts: Facts, since: datetime | None) -> None:
    """Adds the tables and the publication, all or nothing. The slot comes with `start_capture`."""
    earlier = facts.installation and facts.installation.namespace
    async with connect(settings, long_work=True) as conn:
        if await queries.slot_is_elsewhere(conn, settings.namespace):
            raise RumenError(
                f"Another database on this server has a slot named {settings.namespace}. "
                "Unset RUMEN_NAMESPACE, or choose another name."
            )
        async with conn.transaction():
            await installing.install(conn, facts.mapped.mapping if facts.mapped else None)
            if earlier and earlier != settings.namespace:
                await queries.unpublish(conn, earlier)
            await queries.record(conn, None, since)
            await publication.publish(conn, settings.namespace, await captured_keys(conn))
            await queries.record(conn, settings.namespace, since)
            await queries.allow_heartbeats(conn, facts.replication_role)
            await workers.make_due(conn, sweep.NAME)
    if earlier and earlier != settings.namespace:
        await _stop_capture(settings.model_copy(update={"namespace": earlier}))


async def release(settings: Settings) -> None:
    """Gives up the slot until the next `start_capture`, unless workers elsewhere still use it."""
    async with connect(settings) as conn:
        if not await migrate.is_installed(conn):
            return
        here = socket.gethostname()
        others = [each for each in await workers.running(conn) if each.host != here or psutil.pid_exists(each.pid)]
    if not (others and settings.outside_url("RUMEN_CONNECT_URL")):
        await _stop_capture(settings)


async def detach(settings: Settings) -> bool:
    """Drops the publication, the connector and the slot. False if Connect could not be asked."""
    async with connect(settings) as conn:
        # First, or a worker would take the missing connector for a fault and put it back.
        await queries.unpublish(conn, settings.namespace)
    return await _stop_capture(settings)


def own_rows(*, mapped: bool = False) -> str:
    """The statements that take Rumen's rows out of `public`. deploy/purge.sql has them, for a machine that is gone."""
    return "".join(
        each.purge + "".join(ability.purge for ability in each.abilities if not mapped) for each in reversed(PASSES)
    )


async def purge(settings: Settings, *, preview: bool = False) -> list[str]:
    """Removes what Rumen added to a detached store, or only counts it. Returns a line for each kind of thing."""

    async def attempt() -> list[str]:
        async with connect(settings, long_work=True) as conn:
            return await queries.purge(conn, own_rows(mapped=await migrate.is_mapped(conn)), preview=preview)

    removed = await retry_for(attempt, _LOCK_SECONDS)
    if not preview:
        # The topics hold only ids, and expire by themselves where the broker is away or refuses.
        with suppress(RumenError):
            async with admin_client(settings) as admin:
                await admin.delete_topics([topic.name for topic in Topics(settings.namespace).all(CAPTURED_TABLES)])
    return removed


async def _stop_capture(settings: Settings) -> bool:
    try:
        await _remove(Connector(settings))
        removed = True
    except RumenError:
        removed = False
    await queries.drop_slot(settings)
    return removed


async def _remove(connector: Connector) -> None:
    """Connect keeps a deleted connector's position, which would not fit the next slot."""
    if await connector.status() is None:
        return
    try:
        await connector.stop_and_forget_position()
    finally:
        await retry_for(connector.delete, _CONNECTOR_SECONDS)
