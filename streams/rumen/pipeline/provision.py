"""Makes changes flow: the publication, the topics, the connector and its slot."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from rumen.errors import NotRunningError, RumenError
from rumen.logs import logger
from rumen.passes.registry import FEEDS
from rumen.pipeline.broker import create_topics
from rumen.pipeline.connector import Connector, configuration
from rumen.settings import Settings
from rumen.store import capture, schema, workers
from rumen.store.database import Connection, connect

log = logger()

Result = TypeVar("Result")

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.1


async def patiently(action: Callable[[], Awaitable[Result]], seconds: float = _PATIENCE_SECONDS) -> Result:
    """Gives a service that is still starting the time to answer."""
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        try:
            return await action()
        except NotRunningError:
            if asyncio.get_running_loop().time() > deadline:
                raise
        await asyncio.sleep(_POLL_SECONDS)


async def captured_keys(conn: Connection) -> dict[str, list[str]]:
    """The columns to publish, for each table that this store has."""
    feeds = {feed.table: feed for feed in FEEDS.values()}
    present = await capture.existing_tables(conn, feeds)
    return {table: sorted({"id", feeds[table].subject}) for table in present} | {capture.PULSE_TABLE: ["id"]}


async def migrate_store(settings: Settings, *, create_store: bool) -> list[str]:
    """Returns the migrations that were applied."""
    async with connect(settings) as conn:
        create_store = create_store or settings.outside_url("DATABASE_URL") is None
        if not create_store and not await schema.is_installed(conn):
            raise RumenError(
                "Rumen is not set up in the database that DATABASE_URL names, and has changed nothing there. "
                "Run `rumen attach` for a Mnestra store, or `rumen migrate --create-store` for an empty database."
            )
        return await schema.migrate(conn, create_store=create_store)


async def start_capture(settings: Settings) -> None:
    """Safe to repeat. Returns once the slot is streaming."""
    async with connect(settings) as conn:
        keys = await captured_keys(conn)
        await capture.publish(conn, settings.namespace, keys)
        await patiently(lambda: create_topics(settings))
        connector = Connector(settings)
        await patiently(lambda: connector.install(configuration(settings, keys)))
        await _await_streaming(conn, connector, settings.namespace)
        # Whatever was committed while there was no slot is known only to the store.
        await workers.make_due(conn, "sweep")


async def _await_streaming(conn: Connection, connector: Connector, name: str) -> None:
    healed = False

    async def check() -> None:
        nonlocal healed
        slot = await capture.slot(conn, name)
        if slot and slot.streaming:
            return
        if failure := await connector.failure():
            if healed:
                raise RumenError(f"Debezium cannot stream from the store: {failure}")
            healed = True
            await _heal(conn, connector, name)
        raise NotRunningError("Debezium has not started streaming. See Kafka Connect's log.")

    await patiently(check)


async def _heal(conn: Connection, connector: Connector, name: str) -> None:
    """Starts a failed connector afresh on a new slot. The sweep covers the gap."""
    log.warning("the connector has failed; starting it on a new slot")
    await connector.stop()

    async def forget() -> None:
        status = await connector.status()
        if status and (status["tasks"] or status["connector"]["state"] != "STOPPED"):
            raise NotRunningError("The connector does not stop. See Kafka Connect's log.")
        await connector.forget_position()

    await patiently(forget)
    await capture.drop_slot(conn, name)
    await connector.resume()


async def await_workers(settings: Settings, count: int) -> None:
    async with connect(settings) as conn:

        async def check() -> None:
            ready = sum(worker.ready for worker in await workers.running(conn))
            if ready < count:
                raise NotRunningError(f"Only {ready} of {count} workers are ready. See their logs.")

        await patiently(check)
