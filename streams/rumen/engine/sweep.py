"""Compares the store with Rumen's records. It serves the first backfill and every kind of lost notice.

A sweep that something has asked for goes through all the pages. One on the timer does only the next few.
"""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from functools import partial
from uuid import UUID

from rumen.db import dead_letters, migrate, publication, queue, workers
from rumen.db.connection import Connection, fetch, fetch_column
from rumen.db.outcomes import Row
from rumen.db.sql import load_sql
from rumen.engine import walks
from rumen.engine.plugin import Context, Duty, Feed, Pass, Walk
from rumen.logs import logger
from rumen.search import documents
from rumen.source import items, keys

log = logger()

NAME = "sweep"
SEND = "send swept"
_SQL = load_sql("engine/sweep")
_SECONDS_BETWEEN = 600
_PAGES_ON_THE_TIMER = 10
_ROWS_PER_SENDING = 2_048


async def present(conn: Connection, feeds: Iterable[Feed]) -> list[Feed]:
    """Those whose table this store has. A mapped store has memories, and none of Mnestra's other tables."""
    if await migrate.is_mapped(conn):
        return [feed for feed in feeds if feed.name == items.FEED or feed.schema == "rumen"]
    by_table = {feed.table: feed for feed in feeds}
    return [by_table[table] for table in await publication.existing_tables(conn, by_table)]


async def outstanding(conn: Connection, feeds: Iterable[Feed], among: list[Row] | None = None) -> list[Row]:
    """The rows with work to be done, of these or of all. A dead letter waits for a person instead."""
    rows: list[Row] = []
    for feed in await present(conn, feeds):
        if among is not None:
            ids = await _unfinished(conn, feed, [row.id for row in among if row.feed == feed.name])
        else:
            ranks: dict[UUID, Decimal] = {}
            for listing in _listings(feed):
                async for suspects in walks.suspects(conn, listing):
                    ranks |= {key: suspects[key] for key in await _unfinished(conn, feed, suspects) if key not in ranks}
            ids = sorted(ranks, key=ranks.__getitem__)
        rows += [Row(feed.name, key) for key in ids]
    return rows


def _listings(feed: Feed) -> list[str]:
    return list(feed.listings) or [f"SELECT {feed.subject} AS id FROM {feed.table}"]


async def _unfinished(conn: Connection, feed: Feed, among: Collection[UUID]) -> list[UUID]:
    if not among or not (ids := await feed.unfinished(conn, among)):
        return []
    dead = {letter.id for letter in await dead_letters.read(conn, ids) if letter.feed == feed.name}
    return [key for key in ids if key not in dead]


def withdrawal_of(feed: Feed) -> str:
    """The kind of queued work that withdraws this feed's forgotten rows."""
    return f"withdraw {feed.name}"


async def hasten_forgets(conn: Connection, feed: Feed, ids: Collection[UUID]) -> None:
    """Of these rows, has those withdrawn that are gone, edited or private, ahead of the bulk lane."""
    if ids and feed.forgotten:
        await queue.put(conn, withdrawal_of(feed), await feed.forgotten(conn, ids), "it was forgotten or edited")


async def _dead_and_changed(conn: Connection) -> list[Row]:
    """A dead letter's text must still leave the index once the row is forgotten or made private."""
    dead = [Row(letter.feed, letter.id) for letter in await dead_letters.read(conn) if letter.feed]
    indexed = await documents.read(conn, {row.id for row in dead})
    changed = {each.id for each in set(indexed).difference(await documents.current(conn, indexed))}
    return [row for row in dead if row.id in changed]


async def sweep(ctx: Context) -> None:
    """Notes the unfinished rows, for `send`."""
    async with ctx.store.transaction() as conn:
        for each in ctx.passes:
            if each.on_sweep:
                await each.on_sweep(ctx, conn)
    async with ctx.store.transaction() as conn:
        feeds = await present(conn, _feeds(ctx))
        steps = _steps(ctx, feeds)
        await conn.execute(_SQL["begin"], {"duty": NAME, "names": list(steps)})
    for name, step in steps.items():
        await walks.resume(ctx, name, step, _PAGES_ON_THE_TIMER)
    async with ctx.store.transaction() as conn:
        dead = await _dead_and_changed(conn)
        for feed in feeds:
            await hasten_forgets(conn, feed, [row.id for row in dead if row.feed == feed.name])
        await conn.execute(_SQL["end"], {"duty": NAME, "sender": SEND})
    await ctx.notifier.notify(dead, live=False)


def _feeds(ctx: Context) -> list[Feed]:
    return [feed for each in ctx.passes for feed in each.feeds]


def _steps(ctx: Context, feeds: Iterable[Feed]) -> dict[str, walks.Step]:
    async def note_keys(after: keys.Key | None) -> tuple[keys.Key | None, bool]:
        async with ctx.store.transaction() as conn:
            return await keys.note_page(conn, after), False

    every = [walk for each in ctx.passes for walk in each.walks]
    for feed in feeds:
        every += [Walk(f"{feed.name} {n}", sql, partial(_note, feed)) for n, sql in enumerate(_listings(feed))]
    return {keys.WALK: note_keys} | {walk.name: partial(walks.step_of, walk, ctx) for walk in every}


async def _note(feed: Feed, ctx: Context, suspects: Mapping[UUID, Decimal]) -> None:
    async with ctx.store.transaction() as conn:
        if ids := [row.id for row in await outstanding(conn, [feed], [Row(feed.name, key) for key in suspects])]:
            await conn.execute(_SQL["note"], {"feed": feed.name, "ids": ids, "ranks": [suspects[key] for key in ids]})
            await hasten_forgets(conn, feed, ids)


async def send_later(conn: Connection, rows: Collection[Row]) -> None:
    """For whoever leaves rows unfinished, and cannot send their notices after its commit."""
    for row in rows:
        await conn.execute(_SQL["note"], {"feed": row.feed, "ids": [row.id], "ranks": [0]})
    if rows:
        await workers.make_due(conn, SEND)


async def any_to_send(conn: Connection) -> bool:
    return bool((await fetch_column(conn, _SQL["any_noted"]))[0])


async def send(ctx: Context) -> None:
    """Sends the noted rows that are still unfinished, oldest first.

    A row that is noted again meanwhile lies behind the last one taken, and so waits for the next run.
    """
    sent = 0
    for feed in _feeds(ctx):
        last: Mapping[str, object] = {"rank": None, "id": None}
        while True:
            async with ctx.store.transaction(durable=False) as conn:
                if not (
                    taken := await fetch(conn, _SQL["take"], {**last, "feed": feed.name, "limit": _ROWS_PER_SENDING})
                ):
                    break
                rows = [Row(feed.name, each["id"]) for each in taken]
                unfinished = set(await outstanding(conn, [feed], rows))
                # Before the commit, so that the rows stay noted if the broker is away.
                await ctx.notifier.notify([row for row in rows if row in unfinished], live=False)
            last, sent = taken[-1], sent + len(unfinished)
    if sent:
        log.info("swept", rows=sent)


PASS = Pass(duties=[Duty(NAME, _SECONDS_BETWEEN, sweep)])
