"""Makes changes flow: the publication, the topics, the connector and its slot."""

from rumen.db import migrate, publication, queue, workers
from rumen.db.connection import connect
from rumen.engine import sweep
from rumen.engine.paid import ledger
from rumen.errors import NotRunningError, RumenError
from rumen.registry import CAPTURED_TABLES
from rumen.settings import Settings
from rumen.stream.capture import repair_queries
from rumen.stream.capture.connector import Connector, configuration
from rumen.stream.capture.logins import check_logins
from rumen.stream.capture.repair import captured_keys, mend_capture
from rumen.stream.kafka.admin import create_topics
from rumen.stream.retry import retry_for

# A restart and a reset. A third repair shows that the second has had its time.
_REPAIRS_BEFORE_GIVING_UP = 3


async def migrate_store(settings: Settings, *, create_store: bool) -> list[str]:
    """Returns the migrations that were applied."""
    async with connect(settings, long_work=True) as conn:
        create_store = create_store or settings.outside_url("DATABASE_URL") is None
        if not create_store and not await migrate.is_installed(conn):
            raise RumenError(
                "Rumen is not set up in the database that DATABASE_URL names, and has changed nothing there. "
                "Run `rumen attach` if it holds memories, or `rumen migrate --create-store` for an empty database."
            )
        return await migrate.migrate(conn, create_store=create_store)


async def start_capture(settings: Settings) -> None:
    """Safe to repeat. Returns once the slot is streaming."""
    await check_logins(settings)
    connector = Connector(settings)
    async with connect(settings) as conn:

        async def check() -> None:
            failure = await connector.failure()
            if await mend_capture(conn, settings):
                return
            if (
                failure
                and (await repair_queries.note_idle(conn, settings.namespace)).repairs >= _REPAIRS_BEFORE_GIVING_UP
            ):
                raise RumenError(f"Debezium cannot stream from the store ({failure}). `rumen doctor` gives the fix.")
            raise NotRunningError("Debezium has not started streaming. See Kafka Connect's log.")

        keys = await captured_keys(conn)
        await publication.publish(conn, settings.namespace, keys)
        await retry_for(lambda: create_topics(settings, CAPTURED_TABLES))
        await retry_for(lambda: connector.install(configuration(settings, keys)))
        await repair_queries.start_afresh(conn)
        await retry_for(check)
        # Until Debezium's first own heartbeat, the last one from before a stop would make capture look stalled.
        await publication.heartbeat(conn)
        # Whatever was committed to a table that was not published is known only to the store.
        await workers.make_due(conn, sweep.NAME)


async def retry_refusals(settings: Settings) -> None:
    """Whoever runs `rumen up` may have added credit, which changes no setting and so restarts no worker."""
    async with connect(settings) as conn:
        await ledger.end_refusals(conn)
        await queue.wake_parked(conn)


async def await_workers(settings: Settings, count: int) -> None:
    async with connect(settings) as conn:

        async def check() -> None:
            ready = sum(worker.ready for worker in await workers.running(conn))
            if ready < count:
                raise NotRunningError(f"Only {ready} of {count} workers are ready. See their logs.")

        await retry_for(check)
