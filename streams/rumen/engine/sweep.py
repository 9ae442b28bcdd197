"""Compares the store with Rumen's records. It serves the first backfill and every kind of lost notice."""

from collections.abc import Iterable

from rumen.db import dead_letters, migrate, publication, workers
from rumen.db.connection import Connection
from rumen.db.outcomes import Row
from rumen.engine.plugin import Context, Duty, Feed, Pass
from rumen.logs import logger
from rumen.search import documents
from rumen.source import items, keys

log = logger()

NAME = "sweep"
WITHDRAW_FORGOTTEN = "withdraw forgotten"
_SECONDS_BETWEEN = 600


async def present(conn: Connection, feeds: Iterable[Feed]) -> list[Feed]:
    """Those whose table this store has. A mapped store has memories, and none of Mnestra's other tables."""
    if await migrate.is_mapped(conn):
        return [feed for feed in feeds if feed.name == items.FEED or feed.schema == "rumen"]
    by_table = {feed.table: feed for feed in feeds}
    return [by_table[table] for table in await publication.existing_tables(conn, by_table)]


async def outstanding(conn: Connection, feeds: Iterable[Feed], among: list[Row] | None = None) -> list[Row]:
    """The rows with work to be done, of these or of all. A dead letter waits for a person instead."""
    dead = {(letter.feed, letter.id) for letter in await dead_letters.read(conn)}
    rows: list[Row] = []
    for feed in await present(conn, feeds):
        ids = None if among is None else [row.id for row in among if row.feed == feed.name]
        if ids != []:
            rows += [Row(feed.name, key) for key in await feed.unfinished(conn, ids) if (feed.name, key) not in dead]
    return rows


async def _dead_and_changed(conn: Connection) -> list[Row]:
    """A dead letter's text must still leave the index once the row is forgotten or made private."""
    dead = [Row(letter.feed, letter.id) for letter in await dead_letters.read(conn) if letter.feed]
    indexed = await documents.read(conn, {row.id for row in dead})
    changed = {each.id for each in set(indexed).difference(await documents.current(conn, indexed))}
    return [row for row in dead if row.id in changed]


async def sweep(ctx: Context) -> None:
    # By itself, so that the router does not wait for a key until the sweep ends.
    async with ctx.store.transaction() as conn:
        await keys.note_all(conn)
    async with ctx.store.transaction() as conn:
        rows = await outstanding(conn, (feed for each in ctx.passes for feed in each.feeds))
        rows += await _dead_and_changed(conn)
        for each in ctx.passes:
            if each.on_sweep:
                await each.on_sweep(ctx, conn)
        if rows:
            await workers.make_due(conn, WITHDRAW_FORGOTTEN)
    await ctx.notifier.notify(rows, live=False)
    if rows:
        log.info("swept", rows=len(rows))


PASS = Pass(duties=[Duty(NAME, _SECONDS_BETWEEN, sweep)])
