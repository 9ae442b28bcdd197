"""Follows a mapped table: turns its notices into ids, and keeps it in the publication whenever that is safe."""

from collections.abc import Sequence

from rumen.db import publication, workers
from rumen.db.connection import Connection
from rumen.engine import sweep
from rumen.engine.plugin import Context
from rumen.logs import logger
from rumen.source import installing, keys
from rumen.stream.kafka.notices import Change, KeyedChange

log = logger()


async def identify(ctx: Context, notices: Sequence[KeyedChange]) -> list[Change]:
    """Call it once their commits are visible. A row that came and went unseen needs no change."""
    async with ctx.store.transaction(live=True) as conn:
        if not (mapping := await installing.installed(conn)):
            return []
        named = [(notice, key) for notice in notices for key in notice.keys(mapping.key)]
        row_keys = [key for _, key in named]
        if deleted := [(key, notice.source.committed_ms) for notice, key in named if notice.op == "d"]:
            await keys.note_deleted(conn, *zip(*deleted, strict=True))
        displaced = await keys.note(conn, row_keys)
        ids = await keys.ids_of(conn, row_keys)
        if installing.follows_the_clock(mapping):
            await keys.await_expiry(conn, set(filter(None, ids)))
    changes = [Change(op="d", source=notices[0].source, after={"id": each}) for each in displaced]
    return changes + [
        Change(op=notice.op, source=notice.source, after={"id": row_id})
        for (notice, _), row_id in zip(named, ids, strict=True)
        if row_id
    ]


async def keep_published(conn: Connection, name: str, mapped: publication.MappedTable) -> None:
    """Inside a transaction. A table leaves a publication when it is dropped, and nothing says so."""
    if not (tables := await publication.published(conn, name)):
        return
    is_in = mapped.name in tables
    if is_in and mapped.obstacle:
        await publication.drop_table(conn, name, mapped.name)
        log.warning("no longer capturing", table=mapped.name, cause=mapped.obstacle)
    elif not is_in and not mapped.obstacle:
        await publication.add_table(conn, name, mapped.name, ())
        await workers.make_due(conn, sweep.NAME)
        log.info("capturing", tables=mapped.name)
    elif is_in:
        # A table that gave up its name to this one. Nothing watches its key, so its updates could come to fail.
        for former in (each for each in tables if each != mapped.name and not each.startswith("rumen.")):
            await publication.drop_table(conn, name, former)
