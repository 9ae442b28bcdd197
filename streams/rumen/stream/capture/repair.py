"""Keeps changes flowing with no manual step. Repairs are idempotent, so one can safely be interrupted."""

from rumen.db import publication, workers
from rumen.db.connection import Connection, connect
from rumen.engine import sweep
from rumen.engine.plugin import Context, Duty
from rumen.errors import NotRunningError
from rumen.logs import logger
from rumen.registry import CAPTURED_TABLES, FEEDS
from rumen.settings import Settings
from rumen.source import installing, items
from rumen.stream.capture import repair_queries
from rumen.stream.capture.connector import Connector, State, configuration, included
from rumen.stream.capture.repair_queries import Idle
from rumen.stream.kafka.admin import create_topics

log = logger()

# Debezium reconnects by itself, and is left this long to do so.
_RECONNECT_SECONDS = 15


async def captured_keys(conn: Connection) -> dict[str, list[str]]:
    """The columns to publish, for each table that this store has."""
    feeds = await sweep.present(conn, FEEDS.values())
    keys = {feed.table: sorted({"id", feed.subject}) for feed in feeds} | {publication.HEARTBEAT_TABLE: ["id"]}
    if mapping := await installing.installed(conn):
        keys[publication.OWN_MEMORIES] = keys.pop(FEEDS[items.FEED].table)
        keys[mapping.table] = sorted(mapping.key)
    return keys


def repair_for(state: State, slot: publication.Slot | None, idle: Idle) -> str | None:
    """What to try on a slot that is not streaming: `install`, `restart`, `reset`, or nothing yet."""
    if state.name == "MISSING":
        return "install"
    if state.name == "PAUSED":
        return None
    # Only a reset that was cut short leaves the connector stopped.
    if state.name == "STOPPED" or (slot and slot.lost):
        return "reset"
    if state.name != "FAILED" and (idle.connected or idle.seconds < _RECONNECT_SECONDS):
        return None
    return "restart" if slot and not idle.repairs else "reset"


async def mend_capture(conn: Connection, settings: Settings) -> bool:
    """One check, and at most one repair. True if the slot is streaming."""
    name = settings.namespace
    slot = await publication.slot(conn, name)
    if slot and slot.streaming:
        async with conn.transaction():
            # Debezium may have made a new slot by itself. What came in between is known only to the store.
            if await repair_queries.note_streaming(conn, name):
                await workers.make_due(conn, sweep.NAME)
        return True
    connector = Connector(settings)
    state = await connector.state()
    # Only now, so that a task gets its time to start after Connect has been away.
    idle = await repair_queries.note_idle(conn, name)
    repair = repair_for(state, slot, idle)
    # `rumen detach` may have run while Connect was being asked.
    if not repair or not await publication.is_published(conn, name) or not await repair_queries.claim(conn):
        return False
    log.warning("repairing the connector", repair=repair, state=state.name, cause=state.cause)
    if repair == "install":
        await connector.install(configuration(settings, await captured_keys(conn)))
    elif repair == "restart":
        await connector.restart()
    else:
        await _reset(conn, connector, name)
    return False


async def _reset(conn: Connection, connector: Connector, name: str) -> None:
    """Has the connector resume from its slot's position, or from a new slot if that one is lost."""
    await connector.stop_and_forget_position()
    if (slot := await publication.slot(conn, name)) and slot.lost:
        await publication.drop_slot(conn, name)
    if await publication.is_published(conn, name):
        await connector.resume()


async def _capture_new_tables(conn: Connection, settings: Settings) -> None:
    keys = await captured_keys(conn)
    new = keys.keys() - (await publication.published(conn, settings.namespace)).keys()
    if mapped := await publication.mapped_table(conn):
        new.discard(mapped.name)
    if not new or not (new := new - set(await publication.unsafe_to_publish(conn, new))):
        return
    # The connector first: the publication is what says that this has been done.
    await Connector(settings).amend(included(keys))
    async with conn.transaction():
        for table in new:
            await publication.add_table(conn, settings.namespace, table, keys[table])
        await workers.make_due(conn, sweep.NAME)
    log.info("capturing", tables=",".join(new))


async def heal(settings: Settings) -> None:
    async with connect(settings) as conn:
        # With no publication the store is detached, and its slot and connector went on purpose.
        if not await publication.is_published(conn, settings.namespace):
            return
        if await create_topics(settings, CAPTURED_TABLES):
            log.warning("topics were missing; sweeping the store")
            await workers.make_due(conn, sweep.NAME)
        if await mend_capture(conn, settings):
            await _capture_new_tables(conn, settings)


async def _heal_in_turn(ctx: Context) -> None:
    try:
        await heal(ctx.settings)
    except NotRunningError as error:
        # Retrying here would pile up healers. The next turn comes soon.
        log.warning("cannot check capture", cause=str(error))


HEAL = Duty("heal", 5, _heal_in_turn)
